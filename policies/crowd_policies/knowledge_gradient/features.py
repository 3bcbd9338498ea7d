"""`kg`, `okg` and `uncertainty` for items with features, where a label moves every score."""

from typing import NamedTuple

import numpy as np

from crowd_env.checks import whole
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.jit import compiled
from crowd_env.models.features.belief import (
    GaussianBelief,
    chance_of_positive_label,
    gaussian_belief,
)
from crowd_policies.knowledge_gradient.pairs import conditional_value_at_risk
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking


@compiled
class FeatureGreedy(NamedTuple):
    """Looks one label ahead at a shortlist of items, at O(K d) each.

    With no shortlist it takes the least certain item.
    """

    alpha: float
    shortlist: int
    belief: GaussianBelief
    availability: Availability
    ranking: Ranking

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.belief.reset(0, obs)

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        self.belief.update(0, item, worker, label)

    def informativeness(self, item: int) -> float:
        """How much a label would tell about the weights: variance times the label's own."""
        mean, variance = self.belief.mean[0, item], self.belief.variance[0, item]
        chance = chance_of_positive_label(mean, variance)
        return variance * chance * (1 - chance)

    def certainty(self, item: int) -> float:
        """The square of the item's mean over its standard deviation."""
        mean, variance = self.belief.mean[0, item], self.belief.variance[0, item]
        return mean * mean / variance if variance > 0 else np.inf

    def choose(self, remaining: int) -> int:
        for item in range(self.availability.n_items):
            rank = self.informativeness(item) if self.shortlist else -self.certainty(item)
            slot = self.availability.slot_of(item, 0)
            self.ranking.put(item, rank, self.availability.is_open(0, slot))
        self.ranking.rebuild()
        best, best_key = self.ranking.best(), -(2**63)
        for _ in range(self.shortlist):
            if self.ranking.all_closed():
                break
            item = self.ranking.best()
            self.ranking.change(item, 0.0, False)
            chance, r1, r2 = self.belief.outcomes(0, item, -1)
            value = conditional_value_at_risk(chance, r1, r2, self.alpha)
            key = self.ranking.key(item, value, True)
            if key > best_key:
                best, best_key = item, key
        return best


def _build(problem: Problem, alpha: float, shortlist: int) -> CompiledPolicy:
    belief = gaussian_belief(problem.n_items, problem.n_features)
    ranking = make_ranking(problem.n_items)
    kernel = FeatureGreedy(alpha, shortlist, belief, availability_of(problem), ranking)
    return CompiledPolicy(problem, kernel)


def kg(problem: Problem, shortlist: int = 64) -> CompiledPolicy:
    """The largest expected gain over all items, among the `shortlist` most informative ones."""
    return _build(problem, 1.0, whole("shortlist", shortlist))


def okg(problem: Problem, shortlist: int = 64) -> CompiledPolicy:
    """The largest possible gain over all items, among the `shortlist` most informative ones."""
    return _build(problem, 0.0, whole("shortlist", shortlist))


def uncertainty(problem: Problem) -> CompiledPolicy:
    """Uncertainty sampling: the item whose chance of being positive is nearest to 1/2."""
    return _build(problem, 0.0, 0)
