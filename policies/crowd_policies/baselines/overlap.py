"""`uniform` and `tiebreak`: what requesters do today."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, record
from crowd_policies.runtime.greedy import item_greedy
from crowd_policies.runtime.policy import CompiledPolicy

COUNTS = record(labels="i4", last_label="i2", disagree="i2")


@compiled
class FewestLabels(NamedTuple):
    tie_bonus: float
    """Added to an item whose two labels disagree."""
    counts: np.ndarray

    def begin(self, obs: np.ndarray) -> None:
        for item in range(len(self.counts)):
            self.counts[item].labels = self.counts[item].disagree = 0

    def learn(self, item: int, label: int) -> None:
        own = self.counts[item]
        own.labels += 1
        own.disagree = (own.labels == 2) & (label != own.last_label)
        own.last_label = label

    def score(self, item: int, remaining: int, left: int) -> float:
        return self.tie_bonus * self.counts[item].disagree - self.counts[item].labels


def uniform(problem: Problem) -> CompiledPolicy:
    """The item with the fewest labels."""
    return item_greedy(problem, FewestLabels(0.0, np.zeros(problem.n_items, COUNTS)))


def tiebreak(problem: Problem) -> CompiledPolicy:
    """Two labels each, a third where they disagree, then as `uniform`."""
    return item_greedy(problem, FewestLabels(0.5, np.zeros(problem.n_items, COUNTS)))
