"""A policy's own randomness."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.randomness import CHOICE, address, below, uniform
from crowd_env.jit import compiled


@compiled
class Generator(NamedTuple):
    state: np.ndarray
    """The address of the draws, and how many were made."""

    def seed(self, seed: int) -> None:
        self.state[0], self.state[1] = address(seed, CHOICE, 0), 0

    def integer(self, count: int) -> int:
        """One of 0, ..., count - 1."""
        self.state[1] += 1
        return below(self.state[0], self.state[1], count)

    def random(self) -> float:
        self.state[1] += 1
        return uniform(self.state[0], self.state[1])


def make_generator() -> Generator:
    return Generator(np.zeros(2, np.int64))
