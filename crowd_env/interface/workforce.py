"""The market's arguments about its workers: who they are, what they cost, and what they offer."""

import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import MAX_PAIRS, number, whole, within_limit
from crowd_env.core.availability import Capacity
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.problem import Problem
from crowd_env.core.protocols import CompiledCrowd
from crowd_env.core.roster import EXPERT, KINDS, PERSON, POOL, Roster, people
from crowd_env.errors import InputError, unknown
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.crowd import annotator_crowd
from crowd_env.models.annotators.populations import PRESETS, Preset, mix_of, union_of, usual_prices
from crowd_env.models.annotators.storage import FittedCrowd, read_crowd
from crowd_env.models.replay import Recording, recording_of, replay_crowd
from crowd_env.models.sampled import most_repeats, sampled_crowd, seating_of

POOL_ANSWERS = 50  # that a simulated pool has for an item
MAX_PEOPLE = 100_000


class Workers(NamedTuple):
    ids: Sequence[Any]
    """None for a worker whom each episode draws."""
    roster: Roster
    crowd: Callable[[Problem, int], CompiledCrowd]
    cheapest: float | None = None
    """Where prices change with the episode: a budget that buys a label in each."""
    n_classes: int | None = None
    recorded: Capacity | None = None
    repeats: int = POOL_ANSWERS


def by_worker(
    name: str, given: Any, usual: np.ndarray, kinds: np.ndarray, ids: Sequence[Any], high: float
) -> np.ndarray:
    """`usual` with the values `given` by kind or by worker id. An id goes before its kind."""
    names, values = np.array([str(each) for each in ids]), usual.copy()
    for key in sorted(given, key=lambda key: key not in KINDS):
        chosen = kinds == KINDS.index(key) if key in KINDS else names == str(key)
        if key not in KINDS and not chosen.any():
            known = [str(each) for each in ids[:20] if each is not None]
            raise unknown(f"kind or worker in {name}", key, [*KINDS, *known])
        what = f"The {name.removesuffix('s')} of {key!r}"
        values[chosen | (names == str(key))] = number(what, given[key], 0, high)
    return values


def _with_prices(roster: Roster, ids: Sequence[Any], prices: Any) -> Roster:
    if not isinstance(prices, Mapping | None):
        raise InputError(
            'prices must give money by kind or by worker id, as in {"model": 0.01, "expert": 10}, '
            f"not {reprlib.repr(prices)}."
        )
    price = by_worker("prices", prices or {}, roster.price, roster.kind, ids, MAX_MONEY)
    return roster._replace(price=price)


def _listed(roster: Any) -> tuple[list[Any], Roster]:
    from crowd_env.labels.roster import read_roster  # loads pandas

    listed = read_roster(roster)
    return list(listed.index), Roster(*(listed[name].to_numpy().copy() for name in Roster._fields))


def _preset(name: Any, n_people: Any) -> Preset:
    if not isinstance(name, str) or name not in PRESETS:
        raise unknown("preset in crowd", reprlib.repr(name).strip("'"), PRESETS)
    if n_people is None:
        return PRESETS[name]
    least = 0 if PRESETS[name].groups else 1
    return PRESETS[name]._replace(people=whole("n_people", n_people, least, MAX_PEOPLE))


def _of_presets(names: Sequence[Any], roster: Any, prices: Any, n_people: Any) -> Workers:
    if not names:
        raise InputError(f"crowd is an empty list. Name some of {', '.join(PRESETS)}.")
    presets = [_preset(name, n_people) for name in names]
    ids, own, members = union_of(presets)
    if roster is not None:
        ids, own = _listed(roster)
        members = np.ones((len(presets), len(ids)), bool)
    mix = mix_of(presets, members, own := _with_prices(own, ids, prices))
    is_fixed = (mix.prices == mix.prices[:1, :, :1]).all(axis=(0, 2))
    own = own._replace(price=np.where(is_fixed, mix.prices[0, :, 0], np.nan))
    dearest = np.where(mix.members & (own.capacity != 0), mix.prices[..., 1], np.inf)
    return Workers(ids, own, partial(annotator_crowd, mix), dearest.min(axis=1).max())


def simulated(crowd: Any, roster: Any, prices: Any, n_people: Any) -> Workers:
    """Presets, with their own roster or a given one, or a fitted crowd."""
    names = [crowd] if isinstance(crowd, str) and crowd in PRESETS else crowd
    if n_people is not None and not (isinstance(names, list | tuple) and roster is None):
        raise InputError("n_people changes a preset's own roster. Leave it out, or use a preset.")
    if isinstance(names, list | tuple):
        return _of_presets(names, roster, prices, n_people)
    is_path = isinstance(crowd, str | os.PathLike) and (Path(crowd).suffix or Path(crowd).exists())
    if not (is_path or isinstance(crowd, FittedCrowd)):
        raise unknown("crowd", reprlib.repr(crowd).strip("'"), [*PRESETS, "a file of crowd fit"])
    if roster is not None:
        raise InputError("A fitted crowd has its own roster. Give roster to crowd fit instead.")
    fitted = read_crowd(crowd) if is_path else crowd
    own = fitted.roster._replace(price=usual_prices(fitted.roster, draws=False)[:, 0])
    ids, own, parameters = fitted.simulated(_with_prices(own, fitted.worker_ids, prices))
    return Workers(ids, own, partial(annotator_crowd, parameters), n_classes=len(parameters.shares))


def _with_expert(table: LabelTable) -> LabelTable:
    """The items that have a truth, with one more worker, who answers from it."""
    if table.truth is None or not (kept := table.truth >= 0).any():
        raise InputError(
            "A price for 'expert' adds one who answers from the truth, and this data set has none."
        )
    rows, count = kept[table.item], int(kept.sum())
    roster, expert = table.roster or people(table.n_workers), people(1)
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
        roster=Roster(*map(np.append, roster, expert._replace(kind=np.array([EXPERT])))),
        predictions=None if table.predictions is None else table.predictions[kept],
    )


def completed(table: LabelTable, roster: Any, prices: Any) -> LabelTable:
    """`table` with the given roster, and with an expert if `prices` asks for one."""
    if roster is not None:
        from crowd_env.labels.roster import with_roster  # loads pandas

        table = with_roster(table, roster)
    has_expert = table.roster is not None and (table.roster.kind == EXPERT).any()
    wants_expert = isinstance(prices, Mapping) and "expert" in prices
    return _with_expert(table) if wants_expert and not has_expert else table


def replayed(table: LabelTable, prices: Any, seats: tuple[int, int] | None) -> Workers:
    """With `seats`, each episode draws its items, and so many of so many first workers."""
    own, ids = table.roster or people(table.n_workers), list(table.worker_ids)
    own = _with_prices(own._replace(price=np.nan_to_num(own.price, nan=1.0)), ids, prices)
    recording = recording_of(table, by_worker=True)
    if seats is None:
        return Workers(ids, own, partial(_whole_set, recording), recorded=recording.capacity)
    seating = seating_of(own, *seats)
    return Workers(
        [None] * seating.drawn + [ids[seat] for seat in seating.seats[seating.drawn :]],
        seating.seated(),
        partial(sampled_crowd, recording, seating),
        cheapest=own.price.min(where=own.capacity != 0, initial=np.inf),
        repeats=most_repeats(recording, own),
    )


def _whole_set(recording: Recording, problem: Problem, num_envs: int) -> CompiledCrowd:
    return replay_crowd(recording, num_envs)


def _offered(roster: Roster, n_items: int, people_per_item: Any) -> np.ndarray:
    """The pairs that can be asked, where only some people take up each item.

    Those are drawn without replacement (Efraimidis and Spirakis 2006), with the n-th person 1/n as
    active as the first. The draw is part of the problem, and so the same in every episode.
    """
    is_open = np.ones((n_items, len(roster.kind)), bool)
    if people_per_item is not None:
        person = np.flatnonzero(roster.kind == PERSON)
        draws = np.random.Generator(np.random.PCG64(0)).random((n_items, len(person)))
        order = np.argsort(-np.log1p(-draws) * np.arange(1, len(person) + 1), axis=1)
        absent = person[order[:, whole("people_per_item", people_per_item) :]]
        np.put_along_axis(is_open, absent, False, axis=1)
    return np.flatnonzero(is_open)


def capacity_of(workers: Workers, n_items: int, people_per_item: Any) -> Capacity:
    """Only a pool answers about an item more than once, and nobody with a capacity of 0 at all."""
    roster, n_workers = workers.roster, len(workers.ids)
    within_limit("The number of item-worker pairs", n_items * n_workers, MAX_PAIRS)
    pairs = workers.recorded or (_offered(roster, n_items, people_per_item), workers.repeats)
    actions, repeats = pairs
    worker = actions % n_workers
    counts = np.where(roster.kind[worker] == POOL, repeats, 1) * (roster.capacity[worker] != 0)
    if not counts.any():
        raise InputError("Nobody can be asked: every worker with answers has a capacity of 0.")
    return Capacity(actions, counts)
