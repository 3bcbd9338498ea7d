"""CrowdMarket-v0: people, models and experts at their own prices, under one budget."""

import math
import os
import reprlib
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import MAX_CELLS, MAX_CLASSES, MAX_PAIRS, number, whole, within_limit
from crowd_env.core.availability import Capacity
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, PERSON, POOL, Roster, people
from crowd_env.core.spec import Panel, Spec
from crowd_env.errors import InputError, unknown
from crowd_env.interface import arguments
from crowd_env.interface.priced import PricedEnv, PricedVectorEnv
from crowd_env.interface.prices import money_range, with_prices
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.belief import annotator_belief
from crowd_env.models.annotators.crowd import annotator_crowd
from crowd_env.models.annotators.parameters import CrowdParameters
from crowd_env.models.annotators.populations import DRAWN_PRICES, PRESETS, PRICES, Population
from crowd_env.models.annotators.storage import FittedCrowd, read_crowd
from crowd_env.models.replay import recording_of, replay_crowd

POOL_ANSWERS = 50  # that a simulated pool has for an item
MAX_PEOPLE = 100_000


class Workers(NamedTuple):
    ids: list[Any]
    roster: Roster
    source: Population | CrowdParameters | None
    """What simulates them."""


def panels(parts: Any) -> list[Panel]:
    columns = {f"class {k}": column for k, column in enumerate(parts.probabilities.T)}
    return [
        Panel("item", "probability", columns),
        Panel("worker", "estimated accuracy", {"accuracy": parts.accuracy}),
        Panel("worker", "money spent", {"spent": parts.answers * parts.prices}),
    ]


def _listed(roster: Any) -> tuple[list[Any], Roster]:
    from crowd_env.labels.roster import read_roster  # loads pandas

    listed = read_roster(roster)
    return list(listed.index), Roster(*(listed[name].to_numpy().copy() for name in Roster._fields))


def _simulated(crowd: Any, roster: Any, prices: Any, n_people: Any) -> Workers:
    """A preset, with its own roster or a given one, or a fitted crowd."""
    is_preset = isinstance(crowd, str) and crowd in PRESETS
    if n_people is not None and not (is_preset and roster is None):
        raise InputError("n_people changes a preset's own roster. Leave it out, or use a preset.")
    if is_preset:
        preset = PRESETS[crowd]
        if n_people is not None:
            least = 0 if preset.groups else 1
            preset = preset._replace(people=whole("n_people", n_people, least, MAX_PEOPLE))
        ids, listed = preset.roster() if roster is None else _listed(roster)
        found = Workers(ids, listed, preset.population)
        usual = PRICES | dict.fromkeys(DRAWN_PRICES if preset.draws_prices else (), math.nan)
    else:
        is_path = isinstance(crowd, str | os.PathLike)
        if not isinstance(crowd, FittedCrowd) and not (is_path and _may_be_file(crowd)):
            raise unknown(
                "crowd", reprlib.repr(crowd).strip("'"), [*PRESETS, "a file of crowd fit"]
            )
        if roster is not None:
            raise InputError("A fitted crowd has its own roster. Give roster to crowd fit instead.")
        fitted = read_crowd(crowd) if is_path else crowd
        found, usual = Workers(fitted.worker_ids, fitted.roster, fitted.parameters), PRICES
    own = found.roster
    defaults = [usual.get(kind, usual[PERSON]) for kind in own.kind]
    own = own._replace(price=np.where(np.isnan(own.price), defaults, own.price))
    own = with_prices(own, found.ids, prices)
    if isinstance(found.source, CrowdParameters):
        return Workers(*fitted.simulated(own))
    return found._replace(roster=own)


def _may_be_file(name: Any) -> bool:
    return os.path.splitext(name)[1] != "" or os.path.exists(name)  # noqa: PTH110, PTH122


def _with_expert(table: LabelTable) -> LabelTable:
    """The items that have a truth, with one more worker, who answers from it."""
    if table.truth is None or not (kept := table.truth >= 0).any():
        raise InputError(
            "A price for 'expert' adds one who answers from the truth, and this data set has none."
        )
    rows, count = kept[table.item], int(kept.sum())
    roster, own = (
        table.roster or people(table.n_workers),
        people(1)._replace(kind=np.array([EXPERT])),
    )
    name = "expert" if "expert" not in table.worker_ids else "expert (from the truth)"
    return LabelTable(
        np.append((np.cumsum(kept) - 1)[table.item[rows]], np.arange(count)),
        np.append(table.worker[rows], np.full(count, table.n_workers)),
        np.append(table.label[rows], table.truth[kept]),
        table.item_ids[kept],
        np.append(table.worker_ids, np.array([name], object)),
        table.classes,
        truth=table.truth[kept],
        credit=table.credit,
        roster=Roster(*map(np.append, roster, own)),
        predictions=None if table.predictions is None else table.predictions[kept],
    )


def _replayed(table: LabelTable, roster: Any, prices: Any) -> tuple[LabelTable, Workers]:
    if roster is not None:
        from crowd_env.labels.roster import with_roster  # loads pandas

        table = with_roster(table, roster)
    has_expert = table.roster is not None and (table.roster.kind == EXPERT).any()
    if hasattr(prices, "keys") and "expert" in prices and not has_expert:
        table = _with_expert(table)
    own = table.roster or people(table.n_workers)
    own = own._replace(price=np.nan_to_num(own.price, nan=1.0))
    ids = list(table.worker_ids)
    return table, Workers(ids, with_prices(own, ids, prices), None)


def _offered(roster: Roster, n_items: int, people_per_item: Any) -> Capacity | None:
    """The pairs that can be asked, where only some people take up each item.

    Those are drawn without replacement (Efraimidis and Spirakis 2006), with the n-th person 1/n as
    active as the first. The draw is part of the problem, and so the same in every episode.
    """
    if people_per_item is None:
        return None
    person = np.flatnonzero(roster.kind == PERSON)
    draws = np.random.Generator(np.random.PCG64(0)).random((n_items, len(person)))
    order = np.argsort(-np.log1p(-draws) * np.arange(1, len(person) + 1), axis=1)
    is_open = np.ones((n_items, len(roster.kind)), bool)
    absent = person[order[:, whole("people_per_item", people_per_item) :]]
    np.put_along_axis(is_open, absent, False, axis=1)
    actions = np.flatnonzero(is_open)
    return Capacity(actions, np.full(len(actions), POOL_ANSWERS))


def _capacity(roster: Roster, n_items: int, recorded: Capacity | None) -> Capacity:
    """Only a pool answers about an item more than once, and nobody with a capacity of 0 at all."""
    n_workers = len(roster.kind)
    actions = np.arange(n_items * n_workers) if recorded is None else recorded.actions
    worker = actions % n_workers
    counts = np.where(roster.kind[worker] == POOL, recorded.counts if recorded else POOL_ANSWERS, 1)
    counts = counts * (roster.capacity[worker] != 0)
    if not counts.any():
        raise InputError("Nobody can be asked: every worker with answers has a capacity of 0.")
    return Capacity(actions, counts)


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
) -> Spec:
    table = arguments.replayed(
        dataset, crowd=crowd, n_people=n_people, people_per_item=people_per_item
    )
    if table:
        table, workers = _replayed(table, roster, prices)
    else:
        workers = _simulated("mixed" if crowd is None else crowd, roster, prices, n_people)
    own, n_workers = workers.roster, len(workers.ids)
    n_items = arguments.size("n_items", n_items, 100, table.n_items if table else None)
    fitted = len(workers.source.shares) if isinstance(workers.source, CrowdParameters) else None
    found = table.n_classes if table else fitted
    n_classes = whole("n_classes", arguments.size("n_classes", n_classes, 3, found, MAX_CLASSES), 2)
    within_limit("The number of item-worker pairs", n_items * n_workers, MAX_PAIRS)
    n_groups = int(own.group.max()) + 1
    within_limit(
        "Items times classes times groups", n_items * n_classes * (2 * n_groups + 3), MAX_CELLS
    )
    within_limit("Workers times classes squared", n_workers * n_classes**2, MAX_CELLS // 16)
    recording = recording_of(table, by_worker=True) if table else None
    pairs = recording.capacity if recording else _offered(own, n_items, people_per_item)
    capacity = _capacity(own, n_items, pairs)
    asked = np.bincount(capacity.actions % n_workers, capacity.counts, n_workers) > 0
    dearest_drawn = np.array([DRAWN_PRICES.get(kind, (0, 0))[1] for kind in own.kind])
    cheapest = np.where(np.isnan(own.price), dearest_drawn, own.price)[asked].min()
    low, high = money_range(2 * n_items if budget is None else budget, cheapest)
    each_item = {"probabilities": (n_items, n_classes), "counts": (n_items,)}
    problem = Problem(
        "CrowdMarket-v0",
        n_items,
        budget=int(high) if high % 1 == 0 else high,  # type: ignore[arg-type]
        min_budget=int(low) if low % 1 == 0 else low,  # type: ignore[arg-type]
        _layout=tuple(
            (each_item | dict.fromkeys(["accuracy", "answers", "prices"], (n_workers,))).items()
        ),
        n_classes=n_classes,
        n_workers=n_workers,
        picks_workers=True,
        replay=bool(table),
        _capacity=capacity,
        roster=own,
        predictions=table.predictions if table else None,
        priced=True,
        cost_weight=number("cost_weight", cost_weight, 0, MAX_MONEY),
    )
    problem = replace(problem, round_size=min(whole("round_size", round_size), problem.most_labels))
    source: Any = workers.source
    simulated = partial(annotator_crowd, problem, source)
    answering = partial(replay_crowd, recording) if recording else simulated
    belief = partial(annotator_belief, problem)
    return Spec(problem, belief, answering, reward, panels, table, bounds=(0, MAX_MONEY))


class Env(PricedEnv):
    """Choose an item and who is paid to label it. See docs/environments/crowd-market.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(PricedVectorEnv):
    make_spec = staticmethod(make_spec)
