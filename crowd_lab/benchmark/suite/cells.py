"""What a suite is made of."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crowd_env.errors import InputError

PIECES = 4  # of each cell. A quick run plays the first.
AUTO_REVISION = 2
"""Rises when the aggregator `auto` changes its labels. Scores of two revisions are never mixed."""
TEST = "test"  # the group that is reported apart, and left out of overall scores

COINS, WORKERS, CLASSES = "KCoin-v0", "WorkerReliability-v0", "MultiClass-v0"
FEATURES, BATCHES, MARKET = "ContextualCoin-v0", "SpammerHammer-v0", "CrowdMarket-v0"


@dataclass(frozen=True)
class Cell:
    name: str
    group: str
    env_id: str
    arguments: dict[str, Any]
    episodes: int
    ceiling: str
    aggregator: str = "belief"
    """The same for all policies, so that a score measures allocation alone."""

    @property
    def moves_with_auto(self) -> bool:
        return self.aggregator == "auto"

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    @property
    def floor(self) -> str:
        return "regular" if self.env_id == BATCHES else "uniform"

    @property
    def measure(self) -> str:
        """Where the belief is exact, its expected accuracy has the same mean with less noise."""
        exact = self.ceiling in ("optimum", "bound") and "true_prior" not in self.arguments
        return "expected_accuracy" if exact else "accuracy"

    @property
    def description(self) -> dict[str, Any]:
        """All that is frozen, as results hold it."""
        return {
            "group": self.group,
            "env": self.env_id,
            "arguments": self.arguments,
            "aggregator": self.aggregator,
            "seed": self.seed,
            "episodes": self.episodes,
            "measure": self.measure,
            "floor_policy": self.floor,
            "ceiling_kind": self.ceiling,
        }


def group(title: str, env_id: str, ceiling: str, aggregator: str, *cells: Any) -> list[Cell]:
    return [
        Cell(name, title, env_id, arguments, episodes, ceiling, aggregator)
        for name, episodes, arguments in cells
    ]


@dataclass(frozen=True)
class Suite:
    version: int
    cells: list[Cell]
    policies: tuple[str, ...]
    """Those with shipped results, which a full run plays by default. Others are played by name."""
    quick_cells: tuple[str, ...]
    quick_policies: tuple[str, ...]
    results_file: str
    item_errors: bool
    """Whether errors on real labels include the choice of items."""

    def cell(self, name: str) -> Cell:
        return next(cell for cell in self.cells if cell.name == name)

    def chosen(
        self, quick: bool, cells: Sequence[str] = (), groups: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """The names of these cells and of these groups' cells, or with neither, the usual ones."""
        for kind, given, known in (
            ("cell", cells, [cell.name for cell in self.cells]),
            ("group", groups, list(dict.fromkeys(cell.group for cell in self.cells))),
        ):
            for name in given:
                if name not in known:
                    raise InputError(
                        f"Suite {self.version} has no {kind} {name!r}. Its {kind}s are: "
                        f"{', '.join(known)}."
                    )
        if cells or groups:
            return tuple(own.name for own in self.cells if own.name in cells or own.group in groups)
        return tuple(own.name for own in self.cells if not quick or own.name in self.quick_cells)
