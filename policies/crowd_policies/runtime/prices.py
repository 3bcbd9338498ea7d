"""Each worker's price, as a policy knows it."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.money import DRAWN_PRICE_STEPS, to_ticks
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, shares


@compiled
@shares("fixed")
class Prices(NamedTuple):
    """In ticks, as `remaining` is. Where the problem has no prices, each is 1."""

    per_unit: int
    fixed: np.ndarray
    """-1 for a price that each episode draws."""
    ticks: np.ndarray

    def begin(self, obs: np.ndarray) -> None:
        """A drawn price lies on a grid, so the observation gives it exactly."""
        for worker in range(len(self.ticks)):
            self.ticks[worker] = self.fixed[worker]
            if self.fixed[worker] < 0:
                shown = min(max(np.float64(obs[len(obs) - 1 - len(self.ticks) + worker]), 0), 1e6)
                steps = int(shown * DRAWN_PRICE_STEPS + 0.5)
                self.ticks[worker] = steps * (self.per_unit // DRAWN_PRICE_STEPS)

    def can_buy(self, availability: Availability, slot: int, remaining: int) -> bool:
        """Whether the slot is open and affordable. Once it is not, it never is again."""
        worker = availability.split(availability.action_of(slot))[1]
        return availability.is_open(0, slot) and self.ticks[worker] <= remaining


def prices_of(problem: Problem) -> Prices:
    fixed = np.ones(problem.n_workers, np.int64)
    if problem.priced and problem.roster:
        fixed = to_ticks(problem.roster.price, problem.ticks_per_unit)
    return Prices(problem.ticks_per_unit, fixed, fixed.copy())
