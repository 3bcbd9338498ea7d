"""Repeated simulations of the one-shot methods. Within a trial all meet the same crowd."""

import math
from collections.abc import Callable, Sequence
from functools import partial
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
from crowd_lab.oneshot.planner import Design, design, plan
from crowd_lab.oneshot.simulation import SimulatedCrowd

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


def compare_with_progress(
    advance: Advance,
    n_items: int,
    sizes: Design,
    q: float,
    crowd: str,
    aggregators: Sequence[str],
    trials: int | None,
    seed: int,
) -> dict[str, Any]:
    """`compare`, calling `advance(1)` after each trial."""
    model, fits = anonymous_crowd(crowd, q), {name: find_aggregator(name) for name in aggregators}
    n_items = whole("The number of items", n_items, high=MAX_ITEMS)
    sizes = Design(whole("degree", sizes.degree), whole("groups", sizes.groups))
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
) -> dict[str, Any]:
    """The `rows` of `aggregator`, `error` and `error_se`, the `oracle_bound`, and `trials`.

    With several groups, aggregators read all of them together, and `budget-optimal` joins.
    """
    sizes = Design(degree, groups)
    return compare_with_progress(
        lambda _: None, n_items, sizes, q, crowd, aggregators, trials, seed
    )


def _run(
    method: Callable[..., system.Outcome],
    advance: Advance,
    n_items: int,
    q: float,
    crowd: str,
    keys: list[int],
) -> dict[str, Any]:
    errors, costs, capped = [], [], 0
    for key in keys:
        platform = SimulatedCrowd(n_items, q, crowd, key)
        outcome = method(platform, n_items, seed=key)
        errors.append(np.mean(outcome.labels != platform.truth))
        costs.append(outcome.labels_per_task)
        capped += outcome.capped
        advance(1)
    cost_se = float(np.std(costs, ddof=1)) / math.sqrt(len(costs)) if len(costs) > 1 else None
    cost = {"labels_per_task": float(np.mean(costs)), "labels_per_task_se": cost_se}
    return {**_error(errors, n_items), **cost, "capped": capped}


def reach_target(
    advance: Advance,
    n_items: int,
    q: float,
    target_error: float,
    crowd: str,
    max_cost: int,
    trials: int | None,
    seed: int,
) -> dict[str, Any]:
    """The doubling scheme with q hidden, beside the system designed for the true q."""
    sizes, keys = design(q, target_error, n_items), _keys(n_items, trials, seed)
    hidden = partial(system.doubling, target_error=target_error, max_cost=max_cost)
    result = _run(hidden, advance, n_items, q, crowd, keys)
    known = None
    if sizes and sizes.labels_per_task <= min(max_cost, system.MAX_LABELS // n_items):
        designed = partial(system.budget_optimal, degree=sizes.degree, groups=sizes.groups)
        found = _run(designed, lambda _: None, n_items, q, crowd, keys)
        known = sizes._asdict() | {key: found[key] for key in ("error", "error_se")}
        known["labels_per_task"] = sizes.labels_per_task
    planned = plan(q, target_error, n_items)
    return {"trials": len(keys), **result, "max_cost": max_cost, "known_q": known, "plan": planned}
