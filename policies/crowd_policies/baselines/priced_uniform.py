"""`uniform` under prices: the item with the fewest requests, of a random affordable worker."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.jit import compiled
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking


@compiled
class FewestRequests(NamedTuple):
    availability: Availability
    prices: Prices
    ranking: Ranking
    requests: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.ranking.generator.seed(seed)
        for item in range(len(self.requests)):
            self.requests[item] = 0
            self.ranking.put(item, 0.0, True)
        self.ranking.rebuild()

    def note_request(self, item: int, worker: int) -> None:
        self.requests[item] += 1
        self.ranking.change(item, -1.0 * self.requests[item], True)

    def learn(self, item: int, worker: int, label: int) -> None:
        """What an answer says makes no difference."""

    def choose(self, remaining: int) -> int:
        availability = self.availability
        while not self.ranking.all_closed():
            item, chosen, seen = self.ranking.best(), -1, 0
            for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
                if self.prices.can_buy(availability, slot, remaining):  # reservoir sampling
                    seen += 1
                    chosen = slot if self.ranking.generator.integer(seen) == 0 else chosen
            if seen:
                return availability.action_of(chosen)
            self.ranking.change(item, 0.0, False)
        return availability.stop_action()


def build(problem: Problem) -> CompiledPolicy:
    ranking, requests = make_ranking(problem.n_items), np.zeros(problem.n_items, np.int64)
    kernel = FewestRequests(availability_of(problem), prices_of(problem), ranking, requests)
    return CompiledPolicy(problem, kernel)
