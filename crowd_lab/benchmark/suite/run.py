"""Bringing a run's folder up to date."""

import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

from crowd_env.errors import InputError
from crowd_env.locking import sole_writer
from crowd_lab.benchmark.evaluation.policy_specs import AGENT, names_folder, policy_spec
from crowd_lab.benchmark.evaluation.settings import split_options
from crowd_lab.benchmark.suite.cells import Suite
from crowd_lab.benchmark.suite.learners import training_of
from crowd_lab.benchmark.suite.pieces import CEILING, Piece, task_of
from crowd_lab.benchmark.suite.store import Run, check_folder
from crowd_lab.benchmark.suite.workers import workers
from crowd_lab.reporting.terminal import notes, progress
from crowd_policies.table import MisfitError


def _local_modules() -> set[Path]:
    """The files of the loaded modules that lie under the current folder and are the user's."""
    ours = {"crowd_env", "crowd_policies", "crowd_agents", "crowd_lab", "__main__", "__mp_main__"}
    files = (
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ours
    )
    paths = {Path(file) for file in files if isinstance(file, str) and file.endswith(".py")}
    installed = {Path(sys.prefix), Path(sys.base_prefix)}
    return {own for own in paths if Path.cwd() in own.parents and not installed & {*own.parents}}


def _sources(policy: str) -> list[Path]:
    """The user's files that make a loaded policy: modules, or the weights in a folder."""
    if names_folder(policy):
        return sorted(Path(policy).glob("agent.safetensors"))
    module, colon, _ = split_options(policy)[0].partition(":")
    file = getattr(sys.modules.get(module.removesuffix(".py")), "__file__", None)
    return sorted({Path(file), *_local_modules()}) if colon and file else []


def _hash(files: list[Path]) -> str:
    content = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(content).hexdigest()[:16] if files else ""


def _importable_here(files: Iterable[Path]) -> list[str]:
    """The modules and packages of the current folder that `files` belong to."""
    inside = (file.relative_to(Path.cwd()) for file in files if Path.cwd() in file.parents)
    return sorted({file.parts[0].removesuffix(".py") for file in inside} & sys.modules.keys())


def _check_options(policy: str, suite: Suite) -> None:
    """Build the policy for a cell that it fits. An error in a user's own code is that cell's."""
    spec = policy_spec(policy)
    for cell in suite.chosen(quick=True):
        try:
            spec.build(task_of(cell).problem)
        except (Exception, SystemExit) as error:
            if isinstance(error, InputError) and not isinstance(error, MisfitError):
                raise
        else:
            return


def _missing(run: Run) -> list[Piece]:
    """The pieces to compute. Their data sets are loaded, so that a download fails before play."""
    pieces = [
        piece
        for cell in run.cells
        for policy in dict.fromkeys([CEILING, cell.floor, *run.policies])
        for piece in run.pieces_of(cell, policy)
    ]
    missing = [p for p in pieces if (run.load(p) or {"status": "failed"})["status"] == "failed"]
    if stored := len(pieces) - len(missing):
        notes.print(f"{stored:,} of {len(pieces):,} pieces are in {run.folder}.")
    for piece in missing:
        task_of(run.suite.cells[piece.cell])
    return missing


def default_policies(suite: Suite, quick: bool) -> list[str]:
    policies = list(suite.quick_policies if quick else suite.policies)
    if AGENT in policies and not importlib.util.find_spec("sb3_contrib"):
        notes.print("The shipped agents are left out, since the agents extra is not installed.")
        policies.remove(AGENT)
    return policies


@contextmanager
def completed(
    wanted: Run, jobs: int, scheduler: str | None, steps: int | None = None
) -> Iterator[Run]:
    """Compute the pieces that are missing, damaged or failed, and store each as it comes.

    The folder stays locked inside the `with` block, for the report to be written.
    """
    check_folder(wanted)
    with ExitStack() as lock:
        with redirect_stdout(sys.stderr):  # a user's policy may print
            for policy in wanted.policies:  # this also loads the modules that a factory imports
                _check_options(policy, wanted.suite)
            sources = {policy: _sources(policy) for policy in wanted.policies}
            hashes = {policy: _hash(files) for policy, files in sources.items()}
            run = replace(wanted, policies=hashes, training=training_of(list(hashes), steps))
            modules = _importable_here(file for files in sources.values() for file in files)
            with workers(run.suite.version, jobs, scheduler, modules) as compute:
                lock.enter_context(sole_writer(run.folder, "crowd suite"))
                check_folder(run)  # another command may have filled it since the first check
                missing = _missing(run)
                run.begin()
                with progress("Playing", len(missing)) as advance:
                    for piece, outcome in compute(missing):
                        run.save(piece, outcome)
                        advance(1)
        yield run
