"""`dp`: the optimal policy, for problems that the exact solver can hold."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of, compact
from crowd_env.errors import InputError
from crowd_env.jit import compiled, shares
from crowd_policies.exact.induction import Induction, unsettled
from crowd_policies.exact.solver import solve_range
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.table import misfit


@compiled
@shares("search", "prior")
class Optimal(NamedTuple):
    """Never tosses a settled coin while another is left, and so stays among the solved states."""

    availability: Availability
    search: Induction
    prior: np.ndarray
    coins: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        for item in range(len(self.coins)):
            self.coins[item, 0], self.coins[item, 1] = self.prior[item, 0], self.prior[item, 1]

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        self.coins[item, 1 - label] += 1

    def choose(self, remaining: int) -> int:
        if remaining >= len(self.search.frames):
            raise InputError("This dp policy was built for a smaller budget.")
        self.search.load(self.coins, remaining)
        best, best_value = -1, -1.0
        for item in range(len(self.coins)):
            a, b = self.coins[item, 0], self.coins[item, 1]
            if not self.availability.is_open(0, item):
                continue
            best = item if best < 0 else best
            if unsettled(a, b, remaining):
                value = self.search.toss_value(remaining, a, b)
                if np.isnan(value):
                    raise InputError("The episode has left the states that dp can hold.")
                if value > best_value + 1e-12:
                    best, best_value = item, value
        return best if best >= 0 else self.availability.stop_action()


def build(problem: Problem) -> CompiledPolicy:
    if problem.replay:
        raise misfit("dp", problem, "recorded labels, which can run out")
    budgets = range(problem.min_budget, problem.budget + 1)
    solution = solve_range(problem.n_items, budgets, compact(problem.prior))
    prior = np.array(problem.prior, order="C")
    kernel = Optimal(availability_of(problem), solution.search(), prior, prior.copy())
    return CompiledPolicy(problem, kernel, interpretable=False)
