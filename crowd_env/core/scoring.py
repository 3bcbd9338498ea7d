"""A belief's labels against the hidden truth."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.protocols import CompiledBelief
from crowd_env.jit import compiled, natural, subroutine


@compiled
class Scorer(NamedTuple):
    """An item with no truth is not scored."""

    truth: np.ndarray
    costs: np.ndarray
    """The loss's matrix, if it has one."""
    weights: np.ndarray
    """Under the balanced loss, sub-environment by true class: what an error costs."""

    @subroutine
    def known(self, env_index: int) -> int:
        count = 0
        for item in range(self.truth.shape[1]):
            count += self.truth[env_index, item] >= 0
        return count

    @subroutine
    def balance(self, env_index: int) -> None:
        """Weigh the classes by their shares in this episode."""
        weights, classes, known = self.weights[env_index], 0, self.known(env_index)
        weights[:] = 0
        for item in range(self.truth.shape[1]):
            if self.truth[env_index, item] >= 0:
                classes += weights[self.truth[env_index, item]] == 0
                weights[self.truth[env_index, item]] += 1
        for k in range(len(weights)):
            weights[k] = known / (classes * weights[k])

    @subroutine
    def utility(
        self, belief: CompiledBelief, env_index: int, first: int, last: int, by_loss: bool
    ) -> float:
        """The right labels among these items, or `by_loss` a constant less their loss."""
        total = 0.0
        for item in range(first, last):
            if self.truth[env_index, item] < 0:
                continue
            truth = natural(self.truth[env_index, item])
            if by_loss and len(self.costs):
                for label in range(len(self.costs)):
                    total -= self.costs[truth, label] * belief.credit(env_index, item, label)
            else:
                weight = self.weights[env_index, truth] if by_loss and len(self.weights) else 1.0
                total += weight * belief.credit(env_index, item, truth)
        return total


def make_scorer(problem: Problem, truth: np.ndarray) -> Scorer:
    weights = np.zeros((len(truth) * problem.loss.balanced, problem.n_classes))
    return Scorer(truth, problem.loss.matrix, weights)
