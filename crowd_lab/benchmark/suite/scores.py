"""From stored pieces to scores: 0 at a cell's floor and 1 at its ceiling."""

import itertools
import json
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from crowd_env.errors import InputError
from crowd_lab.benchmark.suite.cells import AUTO_REVISION, TEST, Cell, Suite
from crowd_lab.benchmark.suite.pieces import CEILING, Outcome
from crowd_lab.benchmark.suite.store import Run, auto_revision_of
from crowd_policies.runtime.samples import Sample, pooled

Row = dict[str, Any]
Z = 1.96  # intervals are 95% ones
SHIPPED_KEYS = ("cell", "policy", "accuracy", "accuracy_se", "score", "score_se")


class Score(NamedTuple):
    """A ratio of paired means, and its influence function at each episode and item.

    Their spread gives the standard error of a ratio estimator (the delta method; Cochran 1977).
    """

    value: float
    influence: Sample

    @property
    def error(self) -> float:
        return self.influence.error or 0.0


def score_of(values: Sample, floor: Sample, ceiling: Sample) -> Score:
    gain, span = values - floor, ceiling - floor
    value = gain.mean / span.mean
    return Score(value, (gain - span * value) * (1 / span.mean))


def _mean(scores: Sequence[Score]) -> tuple[float, float]:
    """The mean over cells, which are independent, and its standard error."""
    error = np.sqrt(sum(score.error**2 for score in scores)) / len(scores)
    return float(np.mean([score.value for score in scores])), float(error)


def _outcome(run: Run, cell: Cell, policy: str) -> Outcome:
    """A policy's pieces of a cell as one, with a `Sample` for each measure."""
    parts = []
    for piece in run.pieces_of(cell, policy):
        if (part := run.load(piece)) is None:
            raise InputError(
                f"{run.folder} lacks an intact piece of {cell.name} for {policy}. Run crowd suite "
                "on that folder again to complete it."
            )
        if part["status"] != "done":
            return part
        parts.append(part)
    by_item = [np.array(part["by_item"]) if "by_item" in part else None for part in parts]
    return {
        "status": "done",
        "accuracy": pooled(
            [Sample(np.array(p["accuracy"]), own) for p, own in zip(parts, by_item)]
        ),
        "expected_accuracy": pooled([Sample(np.array(p["expected_accuracy"])) for p in parts]),
    }


def shipped(suite: Suite, auto_revision: int = AUTO_REVISION) -> list[Row]:
    """The built-in policies' rows of the full suite, but for those that another `auto` scored."""
    file = resources.files("crowd_lab.benchmark.suite") / suite.results_file
    results = json.loads(file.read_bytes())
    rows = [row for row in results["cells"] if row["status"] == "done"]
    if auto_revision_of(results) == auto_revision:
        return rows
    return [row for row in rows if not suite.cell(row["cell"]).moves_with_auto]


def _cell_summary(cell: Cell, floor: Sample, ceiling: Sample, baselines: list[Row]) -> Row:
    built_in = [row for row in baselines if row["cell"] == cell.name]
    best = max(built_in, key=lambda row: row[cell.measure], default=None)
    return {
        "cell": cell.name,
        **cell.description,
        "episodes": len(floor.by_episode),
        "floor": floor.mean,
        "ceiling": ceiling.mean,
        "best_built_in": best and best["policy"],
        "best_built_in_score": best and best["score"],
        "headroom": best and max(best["ceiling"] - best[cell.measure], 0.0),
    }


def _row(cell: Cell, name: str, outcome: Outcome, score: Score | None) -> Row:
    row: Row = {"cell": cell.name, "policy": name, "status": outcome["status"]}
    for measure in ("accuracy", "expected_accuracy"):
        figures = (outcome[measure].mean, outcome[measure].error) if score else (None, None)
        row |= dict(zip((measure, f"{measure}_se"), figures))
    interval: tuple[float | None, ...] = (None,) * 4
    if score:
        interval = score.value, score.error, *(score.value + z * score.error for z in (-Z, Z))
    row |= dict(zip(("score", "score_se", "score_low", "score_high"), interval))
    return row | {"reason": outcome.get("reason")}


def _shared_cells(runs: Sequence[Run]) -> list[Cell]:
    if len({run.suite.version for run in runs}) > 1:
        held = ", ".join(f"{run.folder} holds suite version {run.suite.version}" for run in runs)
        raise InputError(f"{held}. Their scores cannot be mixed: compare runs of one version.")
    if len({run.quick for run in runs}) > 1:
        raise InputError("A quick run and a full one have different episodes. Compare like runs.")
    cells = [cell for cell in runs[0].cells if all(cell.name in run.cell_names for run in runs)]
    if not cells:
        raise InputError(
            "These runs have no cell in common. Play them with the same --cell and --group."
        )
    if len({run.auto_revision for run in runs}) > 1 and any(c.moves_with_auto for c in cells):
        held = ", ".join(f"{run.folder} by revision {run.auto_revision}" for run in runs)
        raise InputError(
            f"These runs were scored by different forms of the aggregator auto ({held}), so their "
            "scores cannot be mixed. Play the older one again, into a new folder."
        )
    return cells


def _within(found: dict[str, dict[str, Score]], cells: list[Cell]) -> dict[str, dict[str, Score]]:
    return {
        name: {c.name: own[c.name] for c in cells if c.name in own} for name, own in found.items()
    }


def _policies_by_label(runs: Sequence[Run]) -> dict[str, tuple[Run, str]]:
    """Each policy by the name that it is shown with. A name in several runs gains the folder."""
    names = [policy for run in runs for policy in run.policies]
    return {
        policy if names.count(policy) == 1 else f"{policy} ({run.folder})": (run, policy)
        for run in runs
        for policy in run.policies
    }


def _overall(found: dict[str, dict[str, Score]], cells: list[Cell]) -> Row:
    """Means over the cells that all scored. If they share none, each policy has its own."""
    played = [scores for scores in found.values() if scores]
    shared = [cell.name for cell in cells if played and all(cell.name in own for own in played)]
    used = {name: (shared or list(own)) if own else [] for name, own in found.items()}
    means = {name: _mean([found[name][c] for c in own]) for name, own in used.items() if own}
    return {
        "scores": {name: means[name][0] if name in means else None for name in found},
        "scores_se": {name: means[name][1] if name in means else None for name in found},
        "scored_cells": used,
        "same_cells": bool(shared),
    }


def _groups(found: dict[str, dict[str, Score]], cells: list[Cell]) -> list[Row]:
    rows = []
    for group, members in itertools.groupby(cells, lambda cell: cell.group):
        names = [cell.name for cell in members]
        for policy, own in found.items():
            if all(name in own for name in names):
                mean, error = _mean([own[name] for name in names])
                rows.append({"group": group, "policy": policy, "score": mean, "score_se": error})
    return rows


def _differences(found: dict[str, dict[str, Score]]) -> list[Row]:
    """For each two policies, the paired difference over the cells that both scored."""
    rows = []
    for (other, theirs), (policy, own) in itertools.combinations(found.items(), 2):
        gaps = [
            Score(
                own[cell].value - theirs[cell].value, own[cell].influence - theirs[cell].influence
            )
            for cell in own
            if cell in theirs
        ]
        if gaps:
            figures = dict(zip(("score_diff", "score_diff_se"), _mean(gaps)))
            rows.append({"policy": policy, "other": other, "cells": len(gaps), **figures})
    return rows


def summarise(runs: Sequence[Run]) -> dict[str, Any]:
    """The result of `crowd suite --json`, for one stored run or several."""
    cells, policies, first = _shared_cells(runs), _policies_by_label(runs), runs[0]
    names = {cell.name for cell in cells}
    baselines = [row for row in shipped(first.suite, first.auto_revision) if row["cell"] in names]
    summaries, rows = [], []
    found: dict[str, dict[str, Score]] = {name: {} for name in policies}
    for cell in cells:
        base = _outcome(first, cell, cell.floor)
        if base["status"] != "done":
            raise InputError(f"The floor of {cell.name} has no result. {base['reason']}")
        floor, top = base[cell.measure], _outcome(first, cell, CEILING)[cell.measure]
        ceiling = Sample(top.by_episode[: len(floor.by_episode)], top.by_item)
        summaries.append(_cell_summary(cell, floor, ceiling, baselines))
        for name, (run, policy) in policies.items():
            outcome = _outcome(run, cell, policy)
            if outcome["status"] == "done":
                found[name][cell.name] = score_of(outcome[cell.measure], floor, ceiling)
            ends = {"floor": summaries[-1]["floor"], "ceiling": summaries[-1]["ceiling"]}
            rows.append(_row(cell, name, outcome, found[name].get(cell.name)) | ends)
    development = [cell for cell in cells if cell.group != TEST]
    return {
        "suite_version": first.suite.version,
        "auto_revision": first.auto_revision,
        "item_errors": first.suite.item_errors,
        "quick": first.quick,
        "table": summaries,
        "cells": rows,
        **_overall(_within(found, development), development),
        "groups": _groups(found, cells),
        "differences": _differences(_within(found, development)),
        "test_differences": _differences(_within(found, [c for c in cells if c.group == TEST])),
        "shipped": [{key: row[key] for key in SHIPPED_KEYS} for row in baselines],
    }
