"""`iethresh`: interval estimation with a threshold (Donmez, Carbonell and Schneider 2009)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from crowd_env.checks import number
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, record, shares
from crowd_policies.baselines.cost_sensitive import CostSensitive, cost_sensitive
from crowd_policies.runtime.policy import CompiledPolicy

MAX_DEGREES = 1000  # of freedom, past which Student's t hardly changes
COMMITTEE = record(item_index="i8", threshold="f8", allowance="i8")


@compiled
@shares("quantiles")
class IEThresh(NamedTuple):
    epsilon: float
    quantiles: np.ndarray
    """Of Student's t, from one degree of freedom up."""
    availability: Availability
    sampler: CostSensitive
    committee: np.ndarray
    """The item in hand, the value that a worker needs to be asked, and the ticks left for it."""

    def value(self, worker: int) -> float:
        """The upper bound m + t s / sqrt(n), of n rewards that begin with a 0 and a 1."""
        agreement = self.sampler.agreement
        n = agreement.agreed[worker] + agreement.disagreed[worker] + 2
        mean = (agreement.agreed[worker] + 1) / n
        t = self.quantiles[min(n - 1, len(self.quantiles)) - 1]
        return mean + t * math.sqrt(mean * (1 - mean) / (n - 1))

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.sampler.begin(obs, seed)
        self.committee[0].item_index = -1

    def note_request(self, item: int, worker: int) -> None:
        self.sampler.note_request(item, worker)
        self.sampler.values[worker] = -1.0
        self.committee[0].allowance -= self.sampler.prices.ticks[worker]

    def learn(self, item: int, worker: int, label: int) -> None:
        self.sampler.learn(item, worker, label)

    def choose(self, remaining: int) -> int:
        availability, sampler, committee = self.availability, self.sampler, self.committee[0]
        if committee.item_index >= 0:
            worker = sampler.best_worker(committee.item_index, min(committee.allowance, remaining))
            if worker >= 0 and sampler.values[worker] >= committee.threshold:
                return availability.join(committee.item_index, worker)
        action = sampler.choose(self, remaining)
        item, worker = availability.split(action)
        committee.item_index = item if item < availability.n_items else -1
        committee.threshold = self.epsilon * sampler.values[worker]
        committee.allowance = remaining // availability.n_items
        return action


def build(problem: Problem, epsilon: float = 0.9, alpha: float = 0.05) -> CompiledPolicy:
    """The item with the smallest vote margin for its price goes to every worker whose upper bound
    on agreement, over their price, is at least `epsilon` of the highest.

    The bound is that of a two-sided interval at level 1 - `alpha`. Workers are asked from the best
    down, and past the first only within one item's share of the remaining money.
    """
    level = 1 - number("alpha", alpha, 1e-9, 1) / 2
    sampler = cost_sensitive(problem)
    kernel = IEThresh(
        number("epsilon", epsilon, 0, 1),
        stdtrit(np.arange(1, MAX_DEGREES + 1), level),
        sampler.availability,
        sampler,
        np.zeros(1, COMMITTEE),
    )
    return CompiledPolicy(problem, kernel)
