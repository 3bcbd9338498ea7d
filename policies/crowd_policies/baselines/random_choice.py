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
    """Draws from a pool of slots, and moves a closed one out when it comes up."""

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
        availability, pool, size = self.availability, self.pool, self.pool_size
        if availability.has_reopened():
            size[0] = len(pool)
        while size[0]:
            place = self.generator.integer(size[0])
            if self.prices.can_buy(availability, natural(pool[place]), remaining):
                return availability.action_of(natural(pool[place]))
            size[0] -= 1
            pool[place], pool[size[0]] = pool[size[0]], pool[place]
        n_items = 0 if availability.limited else availability.n_items
        action = self.prices.draw(availability, self.generator, 0, n_items, remaining)
        return action if action >= 0 else availability.stop_action()


def build(problem: Problem) -> CompiledPolicy:
    availability = availability_of(problem)
    pool, pool_size = np.zeros(len(availability.actions), np.int32), np.zeros(1, np.int64)
    kernel = RandomChoice(availability, prices_of(problem), make_generator(), pool, pool_size)
    return CompiledPolicy(problem, kernel)
