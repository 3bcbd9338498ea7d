"""Bringing a run's folder up to date."""

import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

from crowd_env.errors import InputError
from crowd_lab.benchmark.evaluation.policy_specs import AGENT, PolicySpec, names_folder, policy_spec
from crowd_lab.benchmark.evaluation.settings import split_options
from crowd_lab.benchmark.suite import store
from crowd_lab.benchmark.suite.cells import Suite
from crowd_lab.benchmark.suite.pieces import Piece, dataset, task_of
from crowd_lab.benchmark.suite.workers import workers
from crowd_lab.reporting.terminal import notes, progress
from crowd_policies.table import MisfitError


def _local_modules() -> list[Path]:
    """The files of the loaded modules that lie under the current folder and are the user's."""
    ours = {"crowd_env", "crowd_policies", "crowd_agents", "crowd_lab", "__main__", "__mp_main__"}
    files = (
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ours
    )
    paths = {Path(file) for file in files if isinstance(file, str)}
    installed = {Path(sys.prefix), Path(sys.base_prefix)}
    return sorted(
        path
        for path in paths
        if Path.cwd() in path.parents and path.suffix == ".py" and not installed & {*path.parents}
    )


def _sources(policy: str) -> list[Path]:
    """The user's files that make a loaded policy: modules, or the weights in a folder."""
    if names_folder(policy):
        return sorted(Path(policy).glob("agent.safetensors"))
    module, colon, _ = split_options(policy)[0].partition(":")
    file = getattr(sys.modules.get(module.removesuffix(".py")), "__file__", None)
    return sorted({Path(file), *_local_modules()}) if colon and file else []


def _check_options(spec: PolicySpec, suite: Suite) -> None:
    """Build the policy for a cell that it fits. An error in a user's own code is that cell's."""
    for cell in map(suite.cell, suite.quick_cells):
        try:
            spec.build(task_of(cell).problem)
        except MisfitError:
            continue
        except InputError:
            raise
        except (Exception, SystemExit):
            continue
        return


def _hash(files: list[Path]) -> str:
    content = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(content).hexdigest()[:16] if files else ""


def _importable_here(files: Iterable[Path]) -> list[str]:
    """The modules and packages of the current folder that `files` belong to."""
    inside = (file.relative_to(Path.cwd()) for file in files if Path.cwd() in file.parents)
    return sorted({file.parts[0].removesuffix(".py") for file in inside} & sys.modules.keys())


def _missing(run: store.Run) -> list[Piece]:
    """The pieces to compute. Their data sets are loaded, so that a download fails before play."""
    pieces = run.pieces()
    missing = [p for p in pieces if (run.load(p) or {"status": "failed"})["status"] == "failed"]
    if len(missing) < len(pieces):
        notes.print(
            f"{len(pieces) - len(missing):,} of {len(pieces):,} pieces are in {run.folder}."
        )
    for cell in run.cells:
        if "dataset" in cell.arguments and any(piece.cell == cell.name for piece in missing):
            dataset(cell.arguments["dataset"])
    return missing


def default_policies(suite: Suite, quick: bool) -> list[str]:
    policies = list(suite.quick_policies if quick else suite.policies)
    if AGENT in policies and not importlib.util.find_spec("sb3_contrib"):
        notes.print("The shipped agents are left out, since the agents extra is not installed.")
        policies.remove(AGENT)
    return policies


@contextmanager
def completed(wanted: store.Run, jobs: int, scheduler: str | None) -> Iterator[store.Run]:
    """Compute the pieces that are missing, damaged or failed, and store each as it comes.

    The folder stays locked inside the `with` block, for the report to be written.
    """
    store.check_folder(wanted)
    policies, suite = list(wanted.policies), wanted.suite
    with ExitStack() as lock:
        with redirect_stdout(sys.stderr):  # a user's policy may print
            for spec in [policy_spec(policy) for policy in policies]:
                _check_options(spec, suite)  # which also loads the modules that a factory imports
            sources = {policy: _sources(policy) for policy in policies}
            run = replace(wanted, policies={name: _hash(files) for name, files in sources.items()})
            modules = _importable_here(file for files in sources.values() for file in files)
            with workers(suite.version, jobs, scheduler, modules) as compute:
                lock.enter_context(store.locked(run))
                missing = _missing(run)
                store.begin(run)
                with progress("Playing", len(missing)) as advance:
                    for piece, outcome in compute(missing):
                        run.save(piece, outcome)
                        advance(1)
        yield run
