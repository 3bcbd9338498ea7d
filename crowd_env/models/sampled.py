"""A crowd that replays a part of a data set: each episode draws its items and its workers."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.money import six_digits, to_ticks
from crowd_env.core.problem import Problem
from crowd_env.core.roster import POOL, Roster
from crowd_env.jit import compiled, in_python
from crowd_env.models.replay import Recording


class Seating(NamedTuple):
    """Whom an episode draws, from a data set's workers."""

    roster: Roster
    """The data set's."""
    seats: np.ndarray
    """For each worker of an episode, one of the set's. A drawn worker is of that one's kind."""
    drawn: int
    """How many of the first seats are drawn anew."""

    def seated(self) -> Roster:
        """An episode's roster. A group or a price is known only if the whole kind shares it."""
        own = Roster(*(column[self.seats] for column in self.roster))
        for kind in np.unique(own.kind[: self.drawn]):
            seats = np.flatnonzero(own.kind[: self.drawn] == kind)
            for name, unknown in (("group", -1), ("price", np.nan)):
                if np.ptp(getattr(self.roster, name)[self.roster.kind == kind]):
                    getattr(own, name)[seats] = unknown
        groups = np.unique(np.append(own.group, -1), return_inverse=True)[1][:-1] - 1
        return own._replace(group=groups)

    def draw(self, order: np.ndarray) -> np.ndarray:
        """The workers who come first in `order`, kind by kind."""
        workers, kinds = self.seats.copy(), self.roster.kind[self.seats[: self.drawn]]
        for kind in np.unique(kinds):
            seats = np.flatnonzero(kinds == kind)
            workers[seats] = order[self.roster.kind[order] == kind][: len(seats)]
        return workers


def seating_of(roster: Roster, count: int, n_own: int) -> Seating:
    """`count` of the first `n_own` workers, and all later ones. Kinds get their share of the seats
    by Sainte-Lague's method, after one each."""
    kind = roster.kind[:n_own]
    usable = np.flatnonzero(roster.capacity[:n_own] != 0)
    claims = np.zeros(n_own)
    for each in np.unique(kind[usable]):
        own = usable[kind[usable] == each]
        claims[own] = len(own) / (2 * np.arange(len(own)) + 1)
        claims[own[0]] += n_own
    seats = np.sort(np.argsort(-claims, kind="stable")[:count])
    later = np.arange(n_own, len(roster.kind))
    return Seating(roster, np.append(seats, later), count if count < len(usable) else 0)


@compiled
class SampledCrowd(NamedTuple):
    recording: Recording
    seating: Seating
    scored: np.ndarray
    """The items from which episodes draw."""
    starts: np.ndarray
    """Where each item's labels begin in the recording."""
    ticks: np.ndarray
    """The price of each of the set's workers."""
    items: np.ndarray
    """By sub-environment, as are the later tables: each item's index in the set."""
    workers: np.ndarray
    prices: np.ndarray
    supply: np.ndarray
    labels: np.ndarray
    """Pair by pair, each in a drawn order."""
    next_label: np.ndarray
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.draw(env_index, key)

    @in_python
    def draw(self, env_index: int, key: int) -> None:
        """Workers who answered one of the drawn items go before those who did not."""
        random, recording = np.random.Generator(np.random.PCG64(key)).random, self.recording
        items, (n_items, n_workers) = self.scored, self.supply.shape[1:]
        if n_items < len(items):
            items = items[np.argsort(random(len(items)))[:n_items]]
        counts = self.starts[items + 1] - self.starts[items]
        item = np.repeat(np.arange(n_items), counts)
        rows = (self.starts[items] - counts.cumsum() + counts)[item] + np.arange(len(item))
        place = random(len(self.ticks)) + 2 * (self.seating.roster.capacity == 0)
        place[recording.worker[rows]] -= 1
        workers, seat = self.seating.draw(np.argsort(place)), np.full(len(self.ticks), -1)
        seat[workers] = np.arange(n_workers)
        worker = seat[recording.worker[rows]]
        rows, pairs = rows[worker >= 0], (item * n_workers + worker)[worker >= 0]
        supply = np.bincount(pairs, minlength=n_items * n_workers)
        rows = rows[np.lexsort((random(len(rows)), pairs))]
        self.labels[env_index, : len(rows)] = recording.label[rows]
        self.next_label[env_index] = supply.cumsum() - supply
        self.supply[env_index] = supply.reshape(n_items, n_workers)
        self.items[env_index], self.truth[env_index] = items, recording.truth[items]
        self.workers[env_index], self.prices[env_index] = workers, self.ticks[workers]

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        self.next_label[env_index, slot] += 1
        return worker, np.int64(self.labels[env_index, self.next_label[env_index, slot] - 1])  # type: ignore[return-value]

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {"items": self.items[env_index], "workers": self.workers[env_index]}


def most_repeats(recording: Recording, roster: Roster) -> int:
    """The most answers that a pool has for one item."""
    actions, counts = recording.capacity
    return int(counts[roster.kind[actions % len(roster.kind)] == POOL].max(initial=1))


def sampled_crowd(
    recording: Recording, seating: Seating, problem: Problem, num_envs: int
) -> SampledCrowd:
    (actions, counts), roster = recording.capacity, seating.roster
    each = np.bincount(actions // len(roster.kind), counts, len(recording.truth)).astype(np.int64)
    scored, shape = np.flatnonzero(recording.truth >= 0), (problem.n_items, problem.n_workers)
    ticks, seated = to_ticks(roster.price, problem.ticks_per_unit), seating.seated()
    varies = np.isin(roster.kind, seated.kind[np.isnan(seated.price)])
    ticks[varies] = [six_digits(price) for price in ticks[varies]]
    return SampledCrowd(
        recording,
        seating,
        scored,
        np.append(0, each.cumsum()),
        ticks,
        np.zeros((num_envs, problem.n_items), np.int64),
        np.zeros((num_envs, problem.n_workers), np.int64),
        np.zeros((num_envs, problem.n_workers), np.int64),
        np.zeros((num_envs, *shape), np.int32),
        np.zeros((num_envs, np.sort(each[scored])[-problem.n_items :].sum()), np.int32),
        np.zeros((num_envs, problem.n_items * problem.n_workers), np.int32),
        np.zeros((num_envs, problem.n_items), np.int32),
    )
