"""CrowdMarket-v0: people, models and experts at their own prices, under one budget."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crowd_env.checks import MAX_CELLS, MAX_CLASSES, number, whole, within_limit
from crowd_env.core.loss import make_loss
from crowd_env.core.money import MAX_MONEY, money_range
from crowd_env.core.pending import MAX_DELAY
from crowd_env.core.presence import LEAST_PRESENCE
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.errors import InputError
from crowd_env.interface import arguments, workforce
from crowd_env.interface.single import CrowdEnv
from crowd_env.interface.vector import CrowdVectorEnv
from crowd_env.interface.workforce import Workers
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.belief import annotator_belief

MAX_REFIT = 10**9  # multiplications in reading every item again


def panels(parts: Any) -> list[Panel]:
    columns = {f"class {k}": column for k, column in enumerate(parts.probabilities.T)}
    return [
        Panel("item", "probability", columns),
        Panel("worker", "estimated accuracy", {"accuracy": parts.accuracy}),
        Panel("worker", "money spent", {"spent": parts.answers * parts.prices}),
    ]


def _drawn(name: str, given: Any, found: int, what: str) -> int:
    count = found if given is None else whole(name, given)
    if count > found:
        raise InputError(f"{name} is {count:,}, but the data set has {found:,} {what}.")
    return count


def _from_data(
    given: LabelTable, roster: Any, prices: Any, n_items: Any, n_workers: Any
) -> tuple[LabelTable | None, int, Workers]:
    """The table is None if each episode draws a part of it."""
    table = workforce.completed(given, roster, prices)
    n_own = workforce.completed(given, roster, None).n_workers
    n_workers = _drawn("n_workers", n_workers, n_own, "workers")
    if n_workers == n_own and (n_items is None or whole("n_items", n_items) == table.n_items):
        size = arguments.size("n_items", None, 0, table.n_items)
        return table, size, workforce.replayed(table, prices, None)
    scored = 0 if table.truth is None else int((table.truth >= 0).sum())
    if not scored:
        raise InputError("Episodes draw items that have a truth, and this data set has none.")
    n_items = _drawn("n_items", n_items, scored, "items with a truth")
    return None, n_items, workforce.replayed(table, prices, (n_workers, n_own))


def _delays(delay: Any, workers: Workers) -> np.ndarray | None:
    means, kinds = np.zeros(len(workers.ids)), workers.roster.kind
    if isinstance(delay, Mapping):
        means = workforce.by_worker("delay", delay, means, kinds, workers.ids, MAX_DELAY)
    else:
        means += number("delay", delay, 0, MAX_DELAY)
    return means if means.any() else None


def _check_size(n_items: int, n_classes: int, workers: Workers) -> None:
    n_groups, squared = int(workers.roster.group.max()) + 1, n_classes**2
    cells = n_items * n_classes * (2 * n_groups + 3)
    within_limit("Items times classes times groups", cells, MAX_CELLS)
    within_limit("Workers times classes squared", len(workers.ids) * squared, MAX_CELLS // 16)
    within_limit("Items times classes squared", n_items * squared, MAX_REFIT)


def make_spec(
    n_items: int | None = None,
    n_classes: int | None = None,
    crowd: Any = None,
    roster: Any = None,
    budget: Any = None,
    prices: Any = None,
    cost_weight: float = 0.0,
    round_size: int = 1,
    reward: str = "gain",
    dataset: Any = None,
    n_people: int | None = None,
    people_per_item: int | None = None,
    n_workers: int | None = None,
    loss: Any = "accuracy",
    delay: Any = 0,
    presence: float = 1.0,
) -> Spec:
    data = arguments.replayed(
        dataset, crowd=crowd, n_people=n_people, people_per_item=people_per_item
    )
    if data:
        table, n_items, workers = _from_data(data, roster, prices, n_items, n_workers)
    elif n_workers is not None:
        raise InputError("n_workers draws from a data set. Give dataset too, or use n_people.")
    else:
        table, n_items = None, arguments.size("n_items", n_items, 100, None)
        workers = workforce.simulated("mixed" if crowd is None else crowd, roster, prices, n_people)
    own, n_workers = workers.roster, len(workers.ids)
    found = data.n_classes if data else workers.n_classes
    n_classes = whole("n_classes", arguments.size("n_classes", n_classes, 3, found, MAX_CLASSES), 2)
    _check_size(n_items, n_classes, workers)
    capacity = workforce.capacity_of(workers, n_items, people_per_item)
    asked = np.bincount(capacity.actions % n_workers, capacity.counts, n_workers) > 0
    cheapest = own.price[asked].min() if workers.cheapest is None else workers.cheapest
    low, high = money_range(2 * n_items if budget is None else budget, cheapest)
    layout = {"probabilities": (n_items, n_classes), "counts": (n_items,)}
    layout |= dict.fromkeys(["accuracy", "answers", "prices"], (n_workers,))
    problem = Problem(
        "CrowdMarket-v0",
        n_items,
        budget=int(high) if high % 1 == 0 else high,  # type: ignore[arg-type]
        min_budget=int(low) if low % 1 == 0 else low,  # type: ignore[arg-type]
        _layout=tuple(layout.items()),
        n_classes=n_classes,
        n_workers=n_workers,
        picks_workers=True,
        replay=bool(data),
        _capacity=capacity,
        roster=own,
        predictions=table.predictions if table else None,
        priced=True,
        cost_weight=number("cost_weight", cost_weight, 0, MAX_MONEY),
        loss=make_loss(loss, data.classes if data else range(n_classes)),
        delay=_delays(delay, workers),
        presence=number("presence", presence, LEAST_PRESENCE, 1),
    )
    problem = replace(problem, round_size=min(whole("round_size", round_size), problem.most_labels))
    belief, answering = partial(annotator_belief, problem), partial(workers.crowd, problem)
    return Spec(problem, belief, answering, reward, panels, table, bounds=(0, MAX_MONEY))


class Env(CrowdEnv):
    """Choose an item and who is paid to label it. See docs/environments/crowd-market.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(CrowdVectorEnv):
    make_spec = staticmethod(make_spec)
