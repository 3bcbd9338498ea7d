"""Repeated simulations of the one-shot methods. Within a trial all meet the same crowd."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import accuracy
from crowd_env.checks import MAX_ITEMS, whole
from crowd_env.core.randomness import EVALUATION, episode_keys
from crowd_env.models.anonymous.crowd import (
    anonymous_crowd,
    answer_batches,
    oracle_belief,
    true_classes,
)
from crowd_lab.oneshot import laws, system
from crowd_lab.oneshot.planner import Design, design
from crowd_lab.oneshot.simulation import SimulatedCrowd
from crowd_policies.runtime.samples import Sample

AGGREGATORS = ("majority", "low-rank", "message-passing", "one-coin")
MAX_TRIALS = 1_000_000
# Past this many tasks, waiting for the last of them to converge costs much and changes little.
MANY_TASKS = 200_000
EARLY_STOPPING: dict[str, dict[str, Any]] = {
    "low-rank": {"tolerance": 1e-3},
    "message-passing": {"tolerance": 1e-2},
    "one-coin": {"iterations": 15},
}

Advance = Callable[[float], None]


def default_trials(n_items: int) -> int:
    """100, or fewer where that many would pass 100,000 tasks."""
    return min(100, max(1, 100_000 // whole("The number of items", n_items, high=MAX_ITEMS)))


def _keys(n_items: int, trials: int | None, seed: int) -> list[int]:
    count = default_trials(n_items) if trials is None else whole("trials", trials, high=MAX_TRIALS)
    return episode_keys(EVALUATION, whole("seed", seed, low=0), count).tolist()


def _error(errors: Sequence[float], n_items: int) -> dict[str, float]:
    """The mean and its standard error: between trials, or between the items of a single one."""
    mean = float(np.mean(errors))
    variance = np.var(errors, ddof=1) if len(errors) > 1 else mean * (1 - mean) / n_items
    return {"error": mean, "error_se": math.sqrt(variance / len(errors))}


def compare(
    n_items: int,
    degree: int,
    q: float,
    *,
    groups: int = 1,
    crowd: str = "spammer-hammer",
    aggregators: Sequence[str] = AGGREGATORS,
    trials: int | None = None,
    seed: int = 0,
    advance: Advance = lambda _: None,
) -> dict[str, Any]:
    """The `rows` of `aggregator`, `error` and `error_se`, the `oracle_bound`, and `trials`.

    With several groups, aggregators read all of them together, and `budget-optimal` joins.
    `advance(1)` is called after each trial.
    """
    model, fits = anonymous_crowd(crowd, q), {name: find_aggregator(name) for name in aggregators}
    n_items = whole("The number of items", n_items, high=MAX_ITEMS)
    sizes = Design(whole("degree", degree), whole("groups", groups))
    errors: dict[str, list[float]] = {}
    oracle, keys = [], _keys(n_items, trials, seed)
    for key in keys:
        batches, truth = system.draw_groups(n_items, sizes, key), true_classes(key, n_items)
        labels = answer_batches(model, key, 0, batches)
        answers = system.as_answers(n_items, batches, labels)
        for name, fit in fits.items():
            options = EARLY_STOPPING.get(name, {}) if n_items > MANY_TASKS else {}
            found = fit(answers, **options).probabilities
            errors.setdefault(name, []).append(1 - accuracy(found, truth))
        if sizes.groups > 1:
            found = system.majority_of(system.group_margins(n_items, batches, labels))
            errors.setdefault("budget-optimal", []).append(np.mean(found != truth))
        if crowd != "spammer-hammer":
            posterior = oracle_belief(model, key, n_items, batches, labels)
            oracle.append(np.minimum(posterior, 1 - posterior).mean())
        advance(1)
    bound = float(np.mean(oracle)) if oracle else laws.oracle_bound(sizes.labels_per_task, q)
    rows = [{"aggregator": name, **_error(found, n_items)} for name, found in errors.items()]
    return {"trials": len(keys), "rows": rows, "oracle_bound": bound}


def reach_target(
    n_items: int,
    q: float,
    target_error: float,
    crowd: str,
    max_cost: int,
    trials: int | None,
    seed: int,
    advance: Advance,
) -> dict[str, Any]:
    """The doubling scheme with q hidden, beside the system designed for the true q."""
    sizes, keys = design(q, target_error, n_items), _keys(n_items, trials, seed)
    affordable = sizes and sizes.labels_per_task <= min(max_cost, system.MAX_LABELS // n_items)
    errors, known_errors, costs, capped = [], [], [], 0
    for key in keys:
        ask = SimulatedCrowd(n_items, q, crowd, key)
        outcome = system.doubling(ask, n_items, target_error, max_cost, key)
        errors.append(np.mean(outcome.labels != ask.truth))
        costs.append(outcome.labels_per_task)
        capped += outcome.capped
        if sizes and affordable:
            ask = SimulatedCrowd(n_items, q, crowd, key)
            labels = system.budget_optimal(ask, n_items, *sizes, key).labels
            known_errors.append(np.mean(labels != ask.truth))
        advance(1)
    cost, known = Sample(np.array(costs)), None
    if sizes and affordable:
        known = sizes._asdict() | {"labels_per_task": sizes.labels_per_task}
        known |= _error(known_errors, n_items)
    spent = {"labels_per_task": cost.mean, "labels_per_task_se": cost.error, "capped": capped}
    return {"trials": len(keys), **_error(errors, n_items), **spent, "known_q": known}
