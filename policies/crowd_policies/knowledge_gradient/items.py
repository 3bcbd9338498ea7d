"""`kg`, `rkg`, `okg` and `cvar`: look one label ahead, with more or less optimism.

All four rank by the conditional value at risk of the next label's gain. Its level `alpha` is 1 for
the expected gain, and 0 for the best one (Chen, Lin and Zhou 2013, section 4).
"""

from typing import NamedTuple

import numpy as np

from crowd_env.checks import number
from crowd_env.core.problem import Problem, compact
from crowd_env.jit import compiled, log, subroutine
from crowd_env.models.classes.belief import DirichletBelief, dirichlet_belief
from crowd_env.models.coins.belief import expected_gain, gain_if_positive, lead, log_g
from crowd_policies import needs
from crowd_policies.knowledge_gradient.pairs import conditional_value_at_risk, pair_greedy
from crowd_policies.runtime.greedy import coin_greedy, item_greedy
from crowd_policies.runtime.policy import CompiledPolicy


@subroutine
def log_coin_score(a: float, b: float, alpha: float) -> float:
    """The log of a coin's score, which stays exact where the score itself would underflow."""
    high, low = max(a, b), min(a, b)
    if alpha == 1:
        return log(expected_gain(a, b))
    if lead(high, low) < 1:
        r1, r2 = gain_if_positive(high, low), gain_if_positive(low, high)
        return log(conditional_value_at_risk(high / (a + b), r1, r2, alpha))
    return log_g(a, b) + log(conditional_value_at_risk(high / (a + b), 1 / high, -1 / low, alpha))


@compiled
class OneLabelAhead(NamedTuple):
    alpha: float

    def horizon(self, remaining: int, left: int) -> int:
        return 1

    def value(self, a: float, b: float, horizon: int) -> float:
        return log_coin_score(a, b, self.alpha)


@compiled
class ClassScores(NamedTuple):
    optimistic: bool
    belief: DirichletBelief

    def begin(self, obs: np.ndarray) -> None:
        self.belief.reset(0, obs)

    def learn(self, item: int, label: int) -> None:
        self.belief.counts[0, item, label] += 1

    def score(self, item: int, remaining: int, left: int) -> float:
        summary = self.belief.summary(0, item)
        return summary.log_best if self.optimistic else summary.expected


def _build(problem: Problem, alpha: float, random_ties: bool = False) -> CompiledPolicy:
    if needs.coins_and_workers(problem):
        return pair_greedy(problem, alpha, random_ties)
    if needs.dice(problem):
        belief = dirichlet_belief(compact(problem.prior), problem.n_items)
        return item_greedy(problem, ClassScores(alpha == 0, belief), random_ties=random_ties)
    return coin_greedy(problem, OneLabelAhead(alpha), random_ties=random_ties)


def kg(problem: Problem) -> CompiledPolicy:
    """The largest expected gain. Once no item is tied, it stays on the first for ever."""
    return _build(problem, 1.0)


def rkg(problem: Problem) -> CompiledPolicy:
    """`kg` with ties drawn at random."""
    return _build(problem, 1.0, random_ties=True)


def okg(problem: Problem) -> CompiledPolicy:
    """The largest gain that the next label could bring."""
    return _build(problem, 0.0)


def cvar(problem: Problem, alpha: float = 0.75) -> CompiledPolicy:
    """The largest mean gain over the best share `alpha` of outcomes."""
    return _build(problem, number("alpha", alpha, 0, 1, "(]"))
