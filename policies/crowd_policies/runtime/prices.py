"""Each worker's price, as a policy knows it."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.market import fixed_prices
from crowd_env.core.money import six_digits
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, shares, subroutine
from crowd_policies.runtime.generator import Generator


@compiled
@shares("fixed")
class Prices(NamedTuple):
    """In ticks, as `remaining` is. Where the problem has no prices, each is 1."""

    per_unit: int
    fixed: np.ndarray
    """-1 for a price that each episode draws."""
    ticks: np.ndarray

    def begin(self, obs: np.ndarray) -> None:
        for worker in range(len(self.ticks)):
            self.ticks[worker] = self.fixed[worker]
            if self.fixed[worker] < 0:
                shown = np.float64(obs[worker - len(self.ticks) - 1]) * self.per_unit
                self.ticks[worker] = six_digits(min(shown, 2.0**62) if shown > 0 else 0.0)

    def can_buy(self, availability: Availability, slot: int, remaining: int) -> bool:
        """Whether the slot is open and affordable."""
        price = self.ticks[availability.worker_of(slot)]
        return price <= remaining and availability.is_open(0, slot)

    @subroutine
    def offers(self, availability: Availability, first: int, last: int, remaining: int) -> int:
        """How many actions of the items from `first` to before `last` can be bought."""
        count = 0
        for slot in range(availability.first_slot(first), availability.first_slot(last)):
            count += self.can_buy(availability, slot, remaining)
        return count

    def draw(
        self,
        availability: Availability,
        generator: Generator,
        first: int,
        last: int,
        remaining: int,
    ) -> int:
        """One of those at random, or -1."""
        start, end = availability.first_slot(first), availability.first_slot(last)
        if not (availability.limited or availability.is_narrowed()):
            return start + generator.integer(end - start)
        count = self.offers(availability, first, last, remaining)
        pick = generator.integer(count) if count else end
        for slot in range(start, end):
            pick -= self.can_buy(availability, slot, remaining)
            if pick < 0:
                return availability.action_of(slot)
        return -1


def prices_of(problem: Problem) -> Prices:
    fixed = fixed_prices(problem)
    return Prices(problem.ticks_per_unit, fixed, fixed.copy())
