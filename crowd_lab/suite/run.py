"""Bringing a run's folder up to date."""

import hashlib
import sys
from pathlib import Path

import crowd_policies
from crowd_lab.contenders import contender, names_folder
from crowd_lab.options import split_options
from crowd_lab.suite import store
from crowd_lab.suite.pieces import dataset
from crowd_lab.suite.workers import workers
from crowd_lab.terminal import notes, progress


def _sources(policy: str) -> list[Path]:
    """The user's files that make the policy: a module, or the weights in a folder."""
    contender(policy)
    if names_folder(policy):
        return sorted(Path(policy).glob("agent.safetensors"))
    module, colon, _ = split_options(policy)[0].partition(":")
    file = getattr(sys.modules.get(module.removesuffix(".py")), "__file__", None)
    return [Path(file)] if colon and file else []


def _hash(files: list[Path]) -> str:
    content = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(content).hexdigest()[:16] if files else ""


def complete(
    folder: Path, policies: list[str], quick: bool, jobs: int, scheduler: str | None
) -> store.Run:
    """Compute the pieces that are missing, damaged or failed, and store each as it comes."""
    policies = policies or (["uniform", "okg"] if quick else crowd_policies.names())
    sources = {policy: _sources(policy) for policy in policies}
    run = store.Run(folder, quick, {policy: _hash(files) for policy, files in sources.items()})
    store.check_folder(run)
    pieces = run.pieces()
    wanted = [p for p in pieces if (run.load(p) or {"status": "failed"})["status"] == "failed"]
    if len(wanted) < len(pieces):
        notes.print(f"{len(pieces) - len(wanted):,} of {len(pieces):,} pieces are in {folder}.")
    for cell in run.cells:  # a download that fails should do so now
        if "dataset" in cell.arguments and any(piece.cell == cell.name for piece in wanted):
            dataset(cell.arguments["dataset"])
    local = {file for files in sources.values() for file in files if file.parent == Path.cwd()}
    with (
        workers(jobs, scheduler, sorted(local)) as compute,
        progress("Playing", len(wanted)) as tick,
    ):
        store.begin(run)
        for piece, outcome in compute(wanted):
            run.save(piece, outcome)
            tick(1)
    return run
