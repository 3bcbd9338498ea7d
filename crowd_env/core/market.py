"""What labels cost, and who is left to sell one."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.money import to_ticks
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, row_of, subroutine

FORFEITS_PER_ITEM = 4  # so many refused requests for each item use up any budget
SOLD_OUT = 2**63 - 1  # the cheapest price, once nothing more can be bought


@compiled
class Market(NamedTuple):
    ticks_per_unit: int
    forfeit: int
    """The least that a closed or unaffordable request costs, so that every episode ends."""
    cost_weight: float
    prices: np.ndarray
    """Sub-environment by worker, in ticks. One row or column stands for all."""
    supply: np.ndarray
    """Sub-environment by item by worker: the most answers, where each episode draws that."""
    requests_left: np.ndarray
    """Sub-environment by worker: how many more answers they can give."""

    def price(self, env_index: int, worker: int) -> int:
        own = self.prices[row_of(self.prices, env_index)]
        return own[row_of(own, worker)]

    def money(self, ticks: int) -> float:
        return ticks / self.ticks_per_unit

    def sells(self, env_index: int, worker: int, ticks: int) -> bool:
        """Whether the worker has an answer left at no more than this price."""
        return self.requests_left[env_index, worker] > 0 and self.price(env_index, worker) <= ticks

    @subroutine
    def cheapest(self, env_index: int, floor: int) -> int:
        """The lowest price of an answer that is left. None is under `floor`."""
        lowest = SOLD_OUT
        for worker in range(self.requests_left.shape[1]):
            if self.sells(env_index, worker, lowest):
                lowest = self.price(env_index, worker)
                if lowest == floor:
                    break
        return lowest

    @subroutine
    def open(self, env_index: int, availability: Availability) -> int:
        """Stock an episode's actions. Returns the lowest price."""
        if not availability.limited:
            return self.price(env_index, 0)
        self.requests_left[env_index] = 0
        for item in range(availability.n_items):
            for slot in availability.slots_of(item):
                worker = availability.actions[slot] - item * availability.width
                left = availability.capacity[slot]
                if len(self.supply):
                    supply = self.supply[env_index]
                    left = min(left, supply[row_of(supply, item), worker])
                availability.left[env_index, slot] = left
                self.requests_left[env_index, worker] += left
        return self.cheapest(env_index, 0)


def fixed_prices(problem: Problem) -> np.ndarray:
    """Each worker's price in ticks, or -1 where each episode has its own."""
    price = problem.roster.price if problem.roster else np.ones(problem.n_workers)
    return to_ticks(price, problem.ticks_per_unit)


def make_market(problem: Problem, num_envs: int, crowd: Any) -> Market:
    """A crowd that draws `prices` or `supply` for each episode has its own table of them."""
    width = problem.n_workers if problem.picks_workers else 1
    forfeit = problem.ticks(problem.budget) // (FORFEITS_PER_ITEM * problem.n_items) + 1
    return Market(
        problem.ticks_per_unit,
        forfeit if problem.priced else 1,
        problem.cost_weight,
        getattr(crowd, "prices", fixed_prices(problem)[None, :width]),
        getattr(crowd, "supply", np.zeros((0, 0, 0), np.int32)),
        np.zeros((num_envs, width * problem.actions_close), np.int64),
    )
