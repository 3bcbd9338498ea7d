"""`uniform` and `tiebreak`: what requesters do today."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.jit import compiled, record
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking

COUNTS = record(requests="i4", last_label="i4")


@compiled
class FewestRequests(NamedTuple):
    tie_bonus: float
    """Added to an item whose two labels disagree."""
    availability: Availability
    prices: Prices
    ranking: Ranking
    counts: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.ranking.begin(seed)
        for item in range(len(self.counts)):
            self.counts[item].requests = 0
            self.ranking.put(item, 0.0, True)
        self.ranking.rebuild()

    def note_request(self, item: int, worker: int) -> None:
        self.counts[item].requests += 1
        self.ranking.change(item, -1.0 * self.counts[item].requests, True)

    def learn(self, item: int, worker: int, label: int) -> None:
        own = self.counts[item]
        if self.tie_bonus and own.requests == 2 and label != own.last_label:
            self.ranking.change(item, self.tie_bonus - 2, True)
        own.last_label = label

    def action_for(self, item: int, remaining: int) -> int:
        generator = self.ranking.generator
        return self.prices.draw(self.availability, generator, item, item + 1, remaining)

    def choose(self, remaining: int) -> int:
        return self.ranking.first_action(self, remaining)


def _build(problem: Problem, tie_bonus: float) -> CompiledPolicy:
    parts = availability_of(problem), prices_of(problem), make_ranking(problem.n_items)
    counts = np.zeros(problem.n_items, COUNTS)
    return CompiledPolicy(problem, FewestRequests(tie_bonus, *parts, counts))


def uniform(problem: Problem) -> CompiledPolicy:
    """The item with the fewest requests, of a random affordable worker."""
    return _build(problem, 0.0)


def tiebreak(problem: Problem) -> CompiledPolicy:
    """Two labels each, a third where they disagree, then as `uniform`."""
    return _build(problem, 0.5)
