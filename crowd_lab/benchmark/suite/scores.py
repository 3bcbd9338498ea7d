"""From stored pieces to scores: 0 at a cell's floor and 1 at its ceiling."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crowd_env.errors import InputError
from crowd_lab.benchmark.suite import learners
from crowd_lab.benchmark.suite.cells import AUTO_REVISION, TEST, Cell, Row, Z
from crowd_lab.benchmark.suite.pieces import CEILING, MEASURES, Outcome
from crowd_lab.benchmark.suite.store import Run, check_mixable
from crowd_policies.runtime.samples import Sample, pooled

SHIPPED_KEYS = ("cell", "policy", "accuracy", "accuracy_se", "score", "score_se")

Scores = dict[str, dict[str, "Score"]]
"""By policy, and then by the cells that it played."""


class Score(NamedTuple):
    """A ratio of paired means, and its influence function at each episode and item.

    Their spread gives the standard error of a ratio estimator (the delta method; Cochran 1977).
    """

    value: float
    influence: Sample

    @property
    def error(self) -> float:
        return self.influence.error or 0.0

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.influence - other.influence)


def score_of(values: Sample, floor: Sample, ceiling: Sample) -> Score:
    gain, span = values - floor, ceiling - floor
    value = gain.mean / span.mean
    return Score(value, (gain - span * value) * (1 / span.mean))


def _mean(name: str, scores: Iterable[Score]) -> Row:
    """The mean over cells, which are independent, and its standard error."""
    values, errors = np.array([(score.value, score.error) for score in scores]).T
    return {name: float(values.mean()), f"{name}_se": float(np.linalg.norm(errors) / len(errors))}


def _outcome(run: Run, cell: Cell, policy: str) -> Outcome:
    """A policy's pieces of a cell as one, with a `Sample` for each measure."""
    samples: dict[str, list[Sample]] = {}
    for piece in run.pieces_of(cell, policy):
        if (part := run.load(piece)) is None:
            raise InputError(
                f"{run.folder} lacks an intact piece of {cell.name} for {policy}. Run crowd suite "
                "on that folder again to complete it."
            )
        if part["status"] != "done":
            return part
        for name in part.keys() & MEASURES:
            by_item = (
                np.array(part["by_item"]) if name == "accuracy" and "by_item" in part else None
            )
            samples.setdefault(name, []).append(Sample(np.array(part[name]), by_item))
    return {"status": "done"} | {name: pooled(parts) for name, parts in samples.items()}


def best_built_in(cell: Cell, shipped: list[Row]) -> Row:
    """The best built-in policy, and how far it is from the ceiling in the cell's measure."""
    rows = [row for row in shipped if row["cell"] == cell.name]
    best = max(rows, key=lambda row: row["score"], default=None)
    return {
        "best_built_in": best and best["policy"],
        "best_built_in_score": best and best["score"],
        "headroom": best and max(1 - best["score"], 0) * abs(best["ceiling"] - best["floor"]),
    }


def _row(outcome: Outcome, score: Score | None) -> Row:
    row = {"status": outcome["status"]}
    for name in MEASURES:
        sample = outcome.get(name)
        row |= {name: sample and sample.mean, f"{name}_se": sample and sample.error}
    row |= {"score": score and score.value, "score_se": score and score.error}
    for name, z in (("score_low", -Z), ("score_high", Z)):
        row[name] = score and score.value + z * score.error
    return row | {"reason": outcome.get("reason")}


def _overall(found: Scores, cells: list[str]) -> Row:
    """Means over the cells that all scored. If they share none, each policy has its own."""
    own = {name: [cell for cell in cells if cell in scores] for name, scores in found.items()}
    played = list(filter(None, own.values()))
    shared = [cell for cell in cells if played and all(cell in each for each in played)]
    used = {name: each and (shared or each) for name, each in own.items()}
    means = {
        name: _mean("scores", map(found[name].__getitem__, each))
        for name, each in used.items()
        if each
    }
    figures = {
        key: {name: means.get(name, {}).get(key) for name in found}
        for key in ("scores", "scores_se")
    }
    return figures | {"scored_cells": used, "same_cells": bool(shared)}


def _groups(found: Scores, cells: list[Cell]) -> list[Row]:
    rows = []
    for group, members in itertools.groupby(cells, lambda cell: cell.group):
        names = [cell.name for cell in members]
        for policy, own in found.items():
            if own.keys() >= set(names):
                mean = _mean("score", (own[name] for name in names))
                rows.append({"group": group, "policy": policy, **mean})
    return rows


def _differences(found: Scores, cells: list[str]) -> list[Row]:
    """For each two policies, the paired difference over those cells that both scored."""
    rows = []
    for (other, theirs), (policy, own) in itertools.combinations(found.items(), 2):
        if gaps := [own[cell] - theirs[cell] for cell in cells if cell in own and cell in theirs]:
            pair = {"policy": policy, "other": other, "cells": len(gaps)}
            rows.append(pair | _mean("score_diff", gaps))
    return rows


def summarise(runs: list[Run]) -> Row:
    """The result of `crowd suite --json`, for one stored run or several."""
    first, typed = runs[0], [policy for run in runs for policy in run.policies]
    cells = [cell for cell in first.cells if all(cell in run.cells for run in runs)]
    check_mixable(runs, cells, "Compare like runs, or play one again into a new folder.")
    if not cells:
        raise InputError("These runs share no cell. Play them with the same --cell and --group.")
    policies = {  # a name in several runs gains the folder
        policy if typed.count(policy) == 1 else f"{policy} ({run.folder})": (run, policy)
        for run in runs
        for policy in run.policies
    }
    names = [cell.name for cell in cells]
    shipped = [row for row in first.suite.shipped(first.auto_revision) if row["cell"] in names]
    summaries, rows, found = [], [], Scores({name: {} for name in policies})
    for cell in cells:
        base = _outcome(first, cell, cell.floor)
        if base["status"] != "done":
            raise InputError(f"The floor of {cell.name} has no result. {base['reason']}")
        floor, top = base[cell.measure], _outcome(first, cell, CEILING)[cell.measure]
        ceiling = Sample(top.by_episode[: len(floor.by_episode)], top.by_item)
        ends = {"floor": floor.mean, "ceiling": ceiling.mean}
        described = cell.description | {"episodes": len(floor.by_episode)}
        summaries.append({"cell": cell.name, **described, **ends, **best_built_in(cell, shipped)})
        for name, (run, policy) in policies.items():
            outcome = _outcome(run, cell, policy)
            if outcome["status"] == "done":
                found[name][cell.name] = score_of(outcome[cell.measure], floor, ceiling)
            row = _row(outcome, found[name].get(cell.name))
            rows.append({"cell": cell.name, "policy": name, **row, **ends})
    groups, test = _groups(found, cells), [cell.name for cell in cells if cell.group == TEST]
    development = [name for name in names if name not in test]
    on_track = {row["policy"] for row in groups if row["group"] == learners.GROUP}
    trained = [
        learners.entry(name, run.training[policy], groups)
        for name, (run, policy) in policies.items()
        if policy in run.training and name in on_track
    ]
    beside = trained and first.auto_revision == AUTO_REVISION
    return {
        "suite_version": first.suite.version,
        "auto_revision": first.auto_revision,
        "item_errors": first.suite.item_errors,
        "quick": first.quick,
        "table": summaries,
        "cells": rows,
        **_overall(found, development),
        "groups": groups,
        "differences": _differences(found, development),
        "test_differences": _differences(found, test),
        "shipped": [{key: row[key] for key in SHIPPED_KEYS} for row in shipped],
        "learners": trained,
        "shipped_learners": learners.shipped() if beside else [],
    }
