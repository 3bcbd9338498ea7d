"""`activelab`: batches of the items with the lowest ActiveLab score (Goh and Mueller 2023)."""

from typing import NamedTuple

import numpy as np

from crowd_env.checks import number
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, in_python
from crowd_policies.baselines.activelab_scores import scores
from crowd_policies.baselines.cost_sensitive import CostSensitive, cost_sensitive
from crowd_policies.runtime.policy import CompiledPolicy

UNSCORED_DISCOUNT = 1.5  # off an item's log uncertainty, for each request that its score lacks


@compiled
class ActiveLab(NamedTuple):
    batch: int
    availability: Availability
    sampler: CostSensitive
    log_uncertainty: np.ndarray
    next_scoring: np.ndarray
    """The number of answers at which the items are scored again."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.sampler.begin(obs, seed)
        self.next_scoring[0] = 0

    def note_request(self, item: int, worker: int) -> None:
        self.sampler.note_request(item, worker)
        self.log_uncertainty[item] -= UNSCORED_DISCOUNT
        self.sampler.rank(item, self.log_uncertainty[item])

    def learn(self, item: int, worker: int, label: int) -> None:
        self.sampler.agreement.learn(item, worker, label)

    @in_python  # NumPy does it as fast, with nothing to compile
    def score(self, n_answers: int) -> None:
        """Fill `log_uncertainty` with log(1 - score). An item with no vote at all has a 0."""
        answers, votes = self.sampler.agreement.answers[:n_answers], self.sampler.agreement.votes
        has_prediction = votes.predictions.any(axis=1, keepdims=True)
        predictions = np.where(has_prediction, votes.predictions, 1 / votes.counts.shape[1])
        found = scores(answers["item_index"], answers["worker"], answers["label"], predictions)
        self.log_uncertainty[:] = np.log1p(-found * votes.counts.any(axis=1))
        self.log_uncertainty[:] += np.log(votes._stakes()) - UNSCORED_DISCOUNT * votes.pending

    def value(self, worker: int) -> float:
        agreed, disagreed = self.sampler.agreement.agreed, self.sampler.agreement.disagreed
        return (agreed[worker] + 1) / (agreed[worker] + disagreed[worker] + 2)

    def choose(self, remaining: int) -> int:
        sampler, agreement = self.sampler, self.sampler.agreement
        if agreement.n_answers[0] >= self.next_scoring[0]:
            self.score(agreement.n_answers[0])
            self.next_scoring[0] = agreement.n_answers[0] + self.batch
            for item in range(self.availability.n_items):
                sampler.rank(item, self.log_uncertainty[item])
        return sampler.choose(self, remaining)


def build(problem: Problem, batch_share: float = 0.1) -> CompiledPolicy:
    """Items are scored again after each batch of `batch_share` labels an item.

    The paper does not choose workers. Here the highest agreement rate for its price is asked.
    """
    batch = max(1, round(number("batch_share", batch_share, 0, 1) * problem.n_items))
    sampler = cost_sensitive(problem)
    state = np.zeros(problem.n_items), np.zeros(1, np.int64)
    kernel = ActiveLab(batch, sampler.availability, sampler, *state)
    return CompiledPolicy(problem, kernel)
