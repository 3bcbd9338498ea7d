"""A suite: its cells, which `versions/` freezes, and the built-in policies' `results/`."""

import functools
import json
import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError

FOLDER = Path(__file__).parent
VERSIONS = (1, 2, 3)
PIECES = 4  # of each cell. A quick run plays the first.
AUTO_REVISION = 2
"""Rises when the aggregator `auto` changes its labels. Scores of two revisions are never mixed."""
TEST = "test"  # the group that is reported apart, and left out of overall scores
Z = 1.96  # intervals are 95% ones

Row = dict[str, Any]


def interval(score: float, error: float, sign: str = "") -> str:
    return f"{score:{sign}z.2f} ± {Z * error:.2f}"


def auto_revision_of(stored: Row) -> int:
    """Of a manifest or of results. Those of version 0.2 and before name none."""
    return int(stored.get("auto_revision", 1))


@dataclass(frozen=True)
class Cell:
    name: str
    episodes: int
    arguments: dict[str, Any]
    group: str
    env_id: str
    ceiling: str
    aggregator: str
    """The same for all policies, so that a score measures allocation alone."""

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    @property
    def floor(self) -> str:
        return "regular" if self.env_id == "SpammerHammer-v0" else "uniform"

    @property
    def measure(self) -> str:
        """Where the belief is exact, its expected accuracy has the same mean with less noise."""
        if self.ceiling in ("optimum", "bound") and "true_prior" not in self.arguments:
            return "expected_accuracy"
        return "loss" if "loss" in self.arguments else "accuracy"

    @property
    def description(self) -> Row:
        """All that is frozen, as results hold it."""
        names = "group", "arguments", "aggregator", "seed", "episodes", "measure"
        renamed = {"env": self.env_id, "floor_policy": self.floor, "ceiling_kind": self.ceiling}
        return {name: getattr(self, name) for name in names} | renamed


@dataclass(frozen=True)
class Suite:
    version: int
    cells: dict[str, Cell]
    policies: list[str]
    """Those with shipped results, which a full run plays by default. Others are played by name."""
    quick_cells: list[str]
    quick_policies: list[str]
    item_errors: bool
    """Whether errors on real labels include the choice of items."""

    def chosen(
        self, quick: bool, names: Sequence[str] = (), groups: Sequence[str] = ()
    ) -> list[Cell]:
        """These cells and these groups' cells, or with neither, the usual ones."""
        cells = self.cells.values()
        known_groups = list(dict.fromkeys(cell.group for cell in cells))
        for kind, given, known in (("cell", names, self.cells), ("group", groups, known_groups)):
            if missing := [name for name in given if name not in known]:
                raise InputError(
                    f"Suite {self.version} has no {kind} {missing[0]!r}. Its {kind}s are: "
                    f"{', '.join(known)}."
                )
        if names or groups:
            return [cell for cell in cells if cell.name in names or cell.group in groups]
        return [cell for cell in cells if not quick or cell.name in self.quick_cells]

    @property
    def results(self) -> Row:
        return json.loads((FOLDER / "results" / f"{self.version}.json").read_bytes())

    def shipped(self, auto_revision: int = AUTO_REVISION) -> list[Row]:
        """The built-in policies' rows, but for those that another `auto` scored."""
        results = self.results
        rows = [row for row in results["cells"] if row["status"] == "done"]
        if auto_revision_of(results) == auto_revision:
            return rows
        return [row for row in rows if self.cells[row["cell"]].aggregator != "auto"]


@functools.cache
def find_suite(version: int) -> Suite:
    if version not in VERSIONS:
        raise InputError(f"There is no suite {version}. This release has 1 to {VERSIONS[-1]}.")
    frozen, cells = tomllib.loads((FOLDER / "versions" / f"{version}.toml").read_text("utf-8")), {}
    for block in frozen.pop("blocks"):
        for name, arguments in block.pop("cells").items():
            cells[name] = Cell(name, arguments.pop("episodes"), arguments, **block)
    return Suite(version, cells, **frozen)
