"""A run's folder: `suite.json` says what is run, and `pieces/` holds what has been."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError
from crowd_env.files import write_atomically
from crowd_lab.benchmark.suite.cells import (
    AUTO_REVISION,
    PIECES,
    VERSIONS,
    Cell,
    Row,
    Suite,
    auto_revision_of,
    find_suite,
)
from crowd_lab.benchmark.suite.pieces import CEILING, Outcome, Piece
from crowd_lab.reporting.terminal import FORMAT, stamped

MANIFEST = "suite.json"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Run:
    folder: Path
    suite: Suite
    quick: bool
    cells: list[Cell]
    policies: dict[str, str]
    """Each policy as typed, with the hash of its source."""
    training: dict[str, Row] = field(default_factory=dict)
    """Of the policies that were trained: their `track`, `steps` and `curve`."""
    auto_revision: int = AUTO_REVISION

    def pieces_of(self, cell: Cell, policy: str) -> list[Piece]:
        parts = 1 if self.quick or policy == CEILING else PIECES
        source = self.policies.get(policy, "")
        if cell.aggregator == "auto" and self.auto_revision > 1:  # or an older release adds to them
            source += f" auto {self.auto_revision}"
        return [Piece(cell.name, policy, part, source) for part in range(parts)]

    def _path(self, piece: Piece) -> Path:
        return self.folder / "pieces" / f"{piece.cell}.{_digest(piece)[:16]}.json"

    def begin(self) -> None:
        """Write the manifest, before any piece."""
        names = "quick", "policies", "training", "auto_revision"
        manifest = {"suite_version": self.suite.version, "cells": [own.name for own in self.cells]}
        manifest |= {name: getattr(self, name) for name in names}
        write_atomically(self.folder / MANIFEST, json.dumps(stamped(manifest), indent=1))
        (self.folder / "pieces").mkdir(exist_ok=True)

    def save(self, piece: Piece, outcome: Outcome) -> None:
        stored = {"piece": piece._asdict(), "outcome": outcome, "sha256": _digest([piece, outcome])}
        write_atomically(self._path(piece), json.dumps(stamped(stored)))

    def load(self, piece: Piece) -> Outcome | None:
        """The stored outcome, or None if it is missing or damaged."""
        try:
            content = json.loads(self._path(piece).read_bytes())
            intact = content["sha256"] == _digest([piece, content["outcome"]])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return content["outcome"] if intact else None


def open_run(folder: Path) -> Run:
    """The run that is stored in `folder`."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        stored, version = manifest["format"], manifest["suite_version"]
        if stored == FORMAT and version in VERSIONS:
            suite, quick = find_suite(version), manifest["quick"]
            cells = suite.chosen(quick, manifest.get("cells", ()))
            policies, training = dict(manifest["policies"]), dict(manifest.get("training", {}))
            return Run(folder, suite, quick, cells, policies, training, auto_revision_of(manifest))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is no folder of crowd suite: it has no {MANIFEST}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged. Use another folder.") from None
    raise InputError(
        f"{folder} holds suite version {version} in format {stored}, and this release has up to "
        f"version {VERSIONS[-1]} in format {FORMAT}. Use the release that wrote it."
    )


def usual_suite(folder: Path) -> Suite:
    """The newest, unless the folder holds a run of another."""
    return open_run(folder).suite if (folder / MANIFEST).exists() else find_suite(VERSIONS[-1])


def check_mixable(runs: list[Run], cells: list[Cell], remedy: str) -> None:
    """Refuse runs whose scores on these cells mean different things."""
    if len({run.suite.version for run in runs}) > 1:
        kinds = [f"suite version {run.suite.version}" for run in runs]
    elif len({run.auto_revision for run in runs}) > 1 and "auto" in {c.aggregator for c in cells}:
        kinds = [f"revision {run.auto_revision} of the aggregator auto" for run in runs]
    elif len({run.quick for run in runs}) > 1:
        kinds = [f"a {'quick' if run.quick else 'full'} run" for run in runs]
    else:
        return
    other = next(kind for kind in kinds if kind != kinds[0])
    raise InputError(
        f"{runs[0].folder} holds {kinds[0]}, which cannot be mixed with {other}. {remedy}"
    )


def check_folder(run: Run) -> None:
    """Refuse a folder that holds anything but this run, or a part of its cells."""
    if run.folder.exists() and not run.folder.is_dir():
        raise InputError(f"{run.folder} is a file. Give a folder.")
    if not any(path.name[0] != "." for path in run.folder.glob("*")):
        return
    if not (run.folder / MANIFEST).exists():
        raise InputError(f"{run.folder} holds other files. Give a new or empty folder.")
    stored = open_run(run.folder)
    check_mixable([stored, run], stored.cells, "Use another folder. crowd compare opens this one.")
    if set(stored.policies) != set(run.policies) or any(c not in run.cells for c in stored.cells):
        flags = ["--quick"] * stored.quick + [f"--policy {name}" for name in stored.policies]
        if stored.cells != stored.suite.chosen(stored.quick):
            flags += [f"--cell {cell.name}" for cell in stored.cells]
        raise InputError(
            f"{run.folder} holds a run with other settings ({' '.join(flags)}). Repeat those to "
            "resume it, or use another folder; crowd compare joins folders."
        )
