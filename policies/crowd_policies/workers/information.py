"""What an answer from a chosen worker is worth to `least-sure`. There are two classes."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.bayes_ds.counts import answer_likelihood, with_noise
from crowd_env.aggregation.bayes_ds.inference import Model
from crowd_env.core.availability import Availability
from crowd_env.jit import compiled, inline, log, record
from crowd_policies.runtime.generator import Generator

PRIOR_STRENGTH = 4.0  # answers that the prior is worth
LATER_SHARE = 0.1  # of the remaining budget, the most that one worker is expected to get

RECORD = record(asked="f8", open="f8", tie_breaker="f8")


@inline
def _entropy(a: float, b: float) -> float:
    """The entropy of two classes in the ratio a : b, times a + b."""
    a, b = max(a, 1e-300), max(b, 1e-300)
    return -a * log(a / (a + b)) - b * log(b / (a + b))


@compiled
class WorkerValue(NamedTuple):
    optimism: float
    """Over the root of a worker's answers so far: the share of their errors that is forgiven."""
    testing: float
    """The nats that knowing a worker adds to each later answer of theirs."""
    model: Model
    likelihoods: np.ndarray
    """Worker by answer by true class, for an easy item."""
    marginal: np.ndarray
    """Worker by answer, for an item of unknown class."""
    records: np.ndarray

    def begin(self, availability: Availability, generator: Generator) -> None:
        for worker in range(len(self.records)):
            own = self.records[worker]
            own.asked, own.open = 0, 0 if availability.limited else math.inf
            own.tie_breaker = 1 + 1e-7 * generator.random()  # settles ties
        for slot in range(len(availability.capacity)):
            self.records[availability.worker_of(slot)].open += availability.capacity[slot]

    def learn(self, worker: int) -> None:
        self.records[worker].asked += 1
        self.records[worker].open -= 1

    def refresh(self) -> None:
        """Read the workers' likelihoods from a new fit."""
        counts, priors = self.model.counts, self.model.priors
        for worker in range(len(self.records)):
            for label in range(2):
                out = self.likelihoods[worker, label]
                self.marginal[worker, label] = answer_likelihood(counts, priors, worker, label, out)

    def optimistic_joint(
        self, item: int, worker: int, label: int, k: int, optimism: float
    ) -> float:
        """P(class k, this answer), if a share `optimism` of the worker's errors were right."""
        likelihood, easy = self.likelihoods[worker, label, k], self.model.easy[item, k]
        hard = max(self.model.probabilities[item, k] - easy, 0.0)
        noise = self.model.priors.hard_item_noise
        lift = optimism * ((k == label) - likelihood)
        on_hard = with_noise(likelihood, self.marginal[worker, label], noise) + (1 - noise) * lift
        return easy * (likelihood + lift) + hard * on_hard

    def information_gain(self, item: int, worker: int, optimism: float) -> float:
        """The mutual information of the answer and the item's class (Lindley 1956)."""
        gain = _entropy(self.model.probabilities[item, 0], self.model.probabilities[item, 1])
        for label in range(2):
            gain -= _entropy(
                self.optimistic_joint(item, worker, label, 0, optimism),
                self.optimistic_joint(item, worker, label, 1, optimism),
            )
        return gain

    def value(self, item: int, worker: int, remaining: int) -> float:
        """What the answer tells of the item, and what it tells of the worker.

        The surer an item, the better a test it is. A test counts for more if the worker is little
        known and can still answer many items.
        """
        own = self.records[worker]
        known = own.asked + PRIOR_STRENGTH
        lead = self.model.probabilities[item, 1] - self.model.probabilities[item, 0]
        later = min(own.open, LATER_SHARE * remaining)
        test = self.testing * (lead * lead) * later / (known * known)
        gain = self.information_gain(item, worker, self.optimism / math.sqrt(known))
        return (gain + test) * own.tie_breaker


def worker_value(model: Model, n_workers: int, optimism: float, testing: float) -> WorkerValue:
    """For `n_workers` to choose from, which is 0 where workers are not chosen."""
    tables = np.zeros((n_workers, 2, 2)), np.zeros((n_workers, 2)), np.zeros(n_workers, RECORD)
    return WorkerValue(optimism, testing, model, *tables)
