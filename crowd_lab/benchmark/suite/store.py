"""A run's folder: `suite.json` says what is run, and `pieces/` holds what has been."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError
from crowd_env.files import write_atomically
from crowd_env.locking import sole_writer
from crowd_lab.benchmark.suite.cells import AUTO_REVISION, PIECES, Cell, Suite
from crowd_lab.benchmark.suite.pieces import CEILING, Outcome, Piece
from crowd_lab.benchmark.suite.versions import SUITES
from crowd_lab.reporting.terminal import FORMAT, stamped

MANIFEST = "suite.json"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Run:
    folder: Path
    suite: Suite
    quick: bool
    cell_names: tuple[str, ...]
    policies: dict[str, str]
    """Each policy as typed, with the hash of its source."""
    auto_revision: int = AUTO_REVISION

    @property
    def cells(self) -> list[Cell]:
        return list(map(self.suite.cell, self.cell_names))

    def pieces_of(self, cell: Cell, policy: str) -> list[Piece]:
        parts = 1 if self.quick or policy == CEILING else PIECES
        source = self.policies.get(policy, "")
        if cell.moves_with_auto and self.auto_revision > 1:  # or an older release would add to them
            source += f" auto {self.auto_revision}"
        return [Piece(cell.name, policy, part, source) for part in range(parts)]

    def pieces(self) -> list[Piece]:
        return [
            piece
            for cell in self.cells
            for policy in dict.fromkeys([CEILING, cell.floor, *self.policies])
            for piece in self.pieces_of(cell, policy)
        ]

    def _path(self, piece: Piece) -> Path:
        return self.folder / "pieces" / f"{piece.cell}.{_digest(piece)[:16]}.json"

    def save(self, piece: Piece, outcome: Outcome) -> None:
        content = {
            "piece": piece._asdict(),
            "outcome": outcome,
            "sha256": _digest([piece, outcome]),
        }
        write_atomically(self._path(piece), json.dumps(stamped(content)))

    def load(self, piece: Piece) -> Outcome | None:
        """The stored outcome, or None if it is missing or damaged."""
        try:
            content = json.loads(self._path(piece).read_bytes())
            intact = content["sha256"] == _digest([piece, content["outcome"]])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return content["outcome"] if intact else None


def auto_revision_of(stored: dict[str, Any]) -> int:
    """Of a manifest or of results. Those of version 0.2 and before name none."""
    return int(stored.get("auto_revision", 1))


def open_run(folder: Path) -> Run:
    """The run that is stored in `folder`."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        stored, version = manifest["format"], manifest["suite_version"]
        if stored == FORMAT and version in SUITES:
            suite, quick = SUITES[version], manifest["quick"]
            cells = suite.chosen(quick, manifest.get("cells", ()))
            policies = dict(manifest["policies"])
            return Run(folder, suite, quick, cells, policies, auto_revision_of(manifest))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is no folder of crowd suite: it has no {MANIFEST}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged. Use another folder.") from None
    raise InputError(
        f"{folder} holds suite version {version} in format {stored}, and this release has up to "
        f"version {max(SUITES)} in format {FORMAT}. Use the release that wrote it."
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
    if stored.suite is not run.suite:
        raise InputError(
            f"{run.folder} holds suite version {stored.suite.version}, not {run.suite.version}. "
            f"Give --suite {stored.suite.version} to resume it, or use another folder."
        )
    if stored.auto_revision != run.auto_revision and any(c.moves_with_auto for c in stored.cells):
        raise InputError(
            f"{run.folder} was scored by revision {stored.auto_revision} of the aggregator auto, "
            f"and this release has revision {run.auto_revision}. Use another folder. crowd compare "
            "still opens a finished run."
        )
    same = (stored.quick, set(stored.policies)) == (run.quick, set(run.policies))
    if not same or not set(stored.cell_names) <= set(run.cell_names):
        flags = ["--quick"] * stored.quick + [f"--policy {name}" for name in stored.policies]
        if stored.cell_names != stored.suite.chosen(stored.quick):
            flags += [f"--cell {name}" for name in stored.cell_names]
        raise InputError(
            f"{run.folder} holds a run with other settings ({' '.join(flags)}). Repeat those to "
            "resume it, or use another folder; crowd compare joins folders."
        )


@contextmanager
def locked(run: Run) -> Iterator[None]:
    """Be the only command that writes to the folder."""
    with sole_writer(run.folder, "crowd suite"):
        check_folder(run)  # another command may have filled it since the first check
        yield


def begin(run: Run) -> None:
    """Write the manifest, before any piece."""
    manifest = {"suite_version": run.suite.version, "quick": run.quick, "policies": run.policies}
    manifest |= {"cells": run.cell_names, "auto_revision": run.auto_revision}
    write_atomically(run.folder / MANIFEST, json.dumps(stamped(manifest), indent=1))
    (run.folder / "pieces").mkdir(exist_ok=True)
