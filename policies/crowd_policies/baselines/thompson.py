"""`thompson`: budgeted Thompson sampling over workers (Xia, Li, Qin, Yu and Liu 2015)."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import MAX_KEY, beta
from crowd_env.jit import compiled, shares
from crowd_policies.baselines.cost_sensitive import CostSensitive, cost_sensitive
from crowd_policies.runtime.policy import CompiledPolicy


@compiled
@shares("prior")
class Thompson(NamedTuple):
    availability: Availability
    sampler: CostSensitive
    prior: np.ndarray
    """Each worker's Beta."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.sampler.begin(obs, seed)

    def note_request(self, item: int, worker: int) -> None:
        self.sampler.note_request(item, worker)

    def learn(self, item: int, worker: int, label: int) -> None:
        self.sampler.learn(item, worker, label)

    def value(self, worker: int) -> float:
        a = self.prior[worker, 0] + self.sampler.agreement.agreed[worker]
        b = self.prior[worker, 1] + self.sampler.agreement.disagreed[worker]
        return beta(self.sampler.ranking.generator.integer(MAX_KEY), a, b)

    def choose(self, remaining: int) -> int:
        return self.sampler.choose(self, remaining)


def build(problem: Problem) -> CompiledPolicy:
    """The item with the smallest vote margin for its price, and the worker with the highest ratio
    of a drawn agreement rate to price. The Beta prior is the problem's, or else flat."""
    prior = problem.worker_prior if problem.has_worker_prior else np.ones((problem.n_workers, 2))
    sampler, prior = cost_sensitive(problem), np.array(prior, float, order="C")
    return CompiledPolicy(problem, Thompson(sampler.availability, sampler, prior))
