"""`random`: any open and affordable request, each as likely as the next."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.jit import compiled, natural
from crowd_policies.runtime.generator import Generator, make_generator
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of


@compiled
class RandomChoice(NamedTuple):
    """Draws from a pool of slots, and drops a closed one when it comes up."""

    availability: Availability
    prices: Prices
    generator: Generator
    pool: np.ndarray
    pool_size: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.generator.seed(seed)
        self.pool_size[0] = len(self.pool)
        for slot in range(len(self.pool)):
            self.pool[slot] = slot

    def note_request(self, item: int, worker: int) -> None:
        """`availability` has all that counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        """What an answer says makes no difference."""

    def choose(self, remaining: int) -> int:
        while self.pool_size[0]:
            place = self.generator.integer(self.pool_size[0])
            if self.prices.can_buy(self.availability, natural(self.pool[place]), remaining):
                return self.availability.action_of(natural(self.pool[place]))
            self.pool_size[0] -= 1
            self.pool[place] = self.pool[self.pool_size[0]]
        if self.availability.limited:
            return self.availability.stop_action()
        return self.generator.integer(self.availability.n_items * self.availability.width)


def build(problem: Problem) -> CompiledPolicy:
    availability = availability_of(problem)
    pool = np.zeros(len(availability.actions), np.int32)
    return CompiledPolicy(
        problem,
        RandomChoice(
            availability, prices_of(problem), make_generator(), pool, np.zeros(1, np.int64)
        ),
    )
