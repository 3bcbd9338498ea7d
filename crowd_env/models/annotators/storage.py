"""A crowd fitted to a requester's labels, and its JSON file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import crowd_env
from crowd_env.checks import MAX_CELLS, within_limit
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.roster import KINDS, Roster
from crowd_env.errors import InputError, unknown
from crowd_env.files import write_atomically
from crowd_env.models.annotators.parameters import CrowdParameters

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class FittedCrowd:
    """Give it, or its file, as the `crowd` of `CrowdMarket-v0`, to simulate it at any size."""

    classes: list[str]
    worker_ids: list[str]
    roster: Roster
    """As it was declared. `parameters` also has the groups that the answers showed."""
    parameters: CrowdParameters
    copies: np.ndarray
    """How often each worker is in the simulated crowd, by their share of the labels."""

    def __post_init__(self) -> None:
        """Compiled code trusts these tables."""
        size, n_workers, found = len(self.classes), len(self.worker_ids), self.parameters
        n_groups = len(found.group_confusion)
        tables = {
            "shares": (size,),
            "truth": (2, size, size),
            "group_confusion": (n_groups, size, size),
            "confusion": (n_workers, size, size),
        }
        for name, shape in tables.items():
            table = getattr(found, name)
            if table.shape != shape or not ((table >= 0).all() and np.allclose(table.sum(-1), 1)):
                raise InputError(f"{name} must be {shape} probabilities, whose rows sum to 1.")
        ranges = {
            "kind": (self.roster.kind, 0, len(KINDS) - 1),
            "group": (self.roster.group, -1, n_workers - 1),
            "fitted_group": (found.group, -1, n_groups - 1),
            "price": (np.nan_to_num(self.roster.price), 0, MAX_MONEY),
            "capacity": (self.roster.capacity, -1, np.inf),
            "copies": (self.copies, 0, n_workers),
        }
        for name, (values, low, high) in ranges.items():
            if values.shape != (n_workers,) or not ((values >= low) & (values <= high)).all():
                raise InputError(f"Each worker's {name} must be from {low} to {high}.")
        chances = 0 <= found.hard <= 1 and 0 <= found.hard_noise <= 1
        if size < 2 or not self.copies.any() or not chances:
            raise InputError("A crowd needs two classes, a worker, and chances from 0 to 1.")
        within_limit(
            "The number of simulated workers", self.copies.sum(), MAX_CELLS // 16 // size**2
        )

    def simulated(self, roster: Roster) -> tuple[list[str], Roster, CrowdParameters]:
        """The ids, the part of `roster` and the parameters of the workers' `copies`."""
        rows, found = np.repeat(np.arange(len(self.copies)), self.copies), self.parameters
        ids = [
            f"{name} ({n + 1})" if n else name
            for name, count in zip(self.worker_ids, self.copies)
            for n in range(count)
        ]
        roster = Roster(*(column[rows] for column in roster))
        grouped = roster.group >= 0
        roster.group[grouped] = np.unique(roster.group[grouped], return_inverse=True)[1]
        each = {name: getattr(found, name)[rows] for name in ("kind", "group", "confusion")}
        return ids, roster, found._replace(**each)

    def to_dict(self) -> dict[str, Any]:
        """The content of the file."""
        found, roster = self.parameters, self.roster
        workers = [
            {
                "worker": name,
                "kind": KINDS[roster.kind[n]],
                "group": int(roster.group[n]),
                "fitted_group": int(found.group[n]),
                "price": None if np.isnan(roster.price[n]) else float(roster.price[n]),
                "capacity": int(roster.capacity[n]),
                "copies": int(self.copies[n]),
                "confusion": found.confusion[n].tolist(),
            }
            for n, name in enumerate(self.worker_ids)
        ]
        shared = ("shares", "hard", "hard_noise", "truth", "group_confusion")
        tables = {name: np.asarray(getattr(found, name)).tolist() for name in shared}
        stamp = {"format": FORMAT, "version": crowd_env.__version__}
        return stamp | {"classes": self.classes, **tables, "workers": workers}

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), json.dumps(self.to_dict(), allow_nan=False) + "\n")

    def __repr__(self) -> str:
        return f"FittedCrowd({len(self.worker_ids)} workers, {len(self.classes)} classes)"


def _from_dict(stored: dict[str, Any]) -> FittedCrowd:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([worker[name] for worker in stored["workers"]], dtype)

    kinds, size = column("kind", str).tolist(), len(stored["classes"])
    if strange := [name for name in kinds if name not in KINDS]:
        raise unknown("kind", strange[0], KINDS)
    kind = np.array([*map(KINDS.index, kinds)], np.int64)
    parameters = CrowdParameters(
        shares=np.array(stored["shares"], float),
        hard=float(stored["hard"]),
        hard_noise=float(stored["hard_noise"]),
        truth=np.array(stored["truth"], float),
        kind=kind,
        group=column("fitted_group", np.int64),
        group_confusion=np.array(stored["group_confusion"], float).reshape(-1, size, size),
        confusion=column("confusion", float),
    )
    roster = Roster(
        kind, column("group", np.int64), column("price", float), column("capacity", np.int64)
    )
    classes, ids = [*map(str, stored["classes"])], column("worker", str).tolist()
    return FittedCrowd(classes, ids, roster, parameters, column("copies", np.int64))


def read_crowd(path: str | os.PathLike[str]) -> FittedCrowd:
    """The crowd in a file that `crowd fit` wrote."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format"] <= FORMAT:
            return _from_dict(stored)
    except OSError as error:
        raise InputError(f"Cannot read the crowd {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path} is damaged, or is no file of crowd fit ({cause}). Fit the crowd again."
        ) from None
    raise InputError(
        f"{path} has format {stored['format']}, from a newer crowd-env. This one "
        f"({crowd_env.__version__}) reads format {FORMAT}. Upgrade crowd-env."
    )
