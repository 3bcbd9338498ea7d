"""The exact optimum of `KCoin-v0`."""

import functools
import math
from typing import Any

import numpy as np

from crowd_env.checks import MAX_ITEMS, prior_rows, whole
from crowd_env.errors import InputError
from crowd_env.jit import jit
from crowd_env.models.coins.belief import error_probability
from crowd_policies.exact.bound import distinct_coins
from crowd_policies.exact.induction import ENTRY, Induction, make_induction
from crowd_policies.table import MisfitError

MAX_STATES = 12_000_000
MAX_BUDGET = 1_000
MAX_PRIORS = 100


@jit
def _multisets(gap: float, copies: int, tosses: int, remaining: int) -> np.ndarray:
    """By coins used and by total up to `tosses`: the ways for equal coins, none settled."""
    ways = np.zeros((min(copies, tosses) + 1, tosses + 1))
    ways[0, 0] = 1
    for own in range(1, tosses + 1):
        for ones in range(own + 1):
            ahead = gap + 2 * ones - own
            if abs(ahead) < remaining and (gap > 0 or ahead >= 0):
                for used in range(1, len(ways)):
                    for total in range(own, tosses + 1):
                        ways[used, total] += ways[used - 1, total - own]
    return ways


def estimate_states(n_items: int, budget: int, prior: np.ndarray) -> float:
    """Roughly how many states the solver would visit, or infinity past its limits."""
    coins, counts = distinct_coins(prior, n_items)
    if budget > MAX_BUDGET or len(coins) > MAX_PRIORS:
        return math.inf
    multisets = _multisets.bind(small=budget <= 50)
    states, stride = 0.0, max(1, budget // 40)
    for tosses in range(0, budget, stride):
        ways = np.ones(1)
        for (a, b), copies in zip(coins, counts):
            own = multisets.call(float(a - b), int(copies), tosses, budget - tosses).sum(axis=0)
            ways = np.convolve(ways, own)[: tosses + 1]
        states += stride * ways[tosses]
        if states > MAX_STATES:
            return math.inf
    return states


@jit
def _toss_values(search: Induction, coins: np.ndarray, remaining: int) -> np.ndarray:
    search.load(coins, remaining)
    values = np.empty(len(coins))
    for item in range(len(coins)):
        values[item] = search.toss_value(remaining, coins[item, 0], coins[item, 1])
    return values


def _too_large(n_items: int, budget: int) -> MisfitError:
    return MisfitError(
        f"{n_items:,} items with {budget:,} labels are too many for the exact solver, whose limits "
        f"are {MAX_STATES:,} states, {MAX_BUDGET:,} labels and {MAX_PRIORS} distinct priors. Use "
        "smaller sizes, or the policy gittins and the upper bound."
    )


class Solution:
    """`value` is the optimal expected accuracy, and `states` how many were valued to find it."""

    def __init__(self, n_items: int, budgets: range, prior: np.ndarray) -> None:
        self._prior = np.array(np.broadcast_to(prior, (n_items, 2)), order="C")
        self._budget = budgets[-1]
        self._kinds = min(n_items, len(distinct_coins(prior, n_items)[0]) + self._budget)
        estimate = estimate_states(n_items, self._budget, prior) * math.sqrt(len(budgets))
        if estimate > MAX_STATES:
            raise _too_large(n_items, self._budget)
        self._allocate(2 ** min(24, int(4 * estimate + 1024).bit_length()))
        self.value = [float(self._values(self._prior, budget).max()) for budget in budgets][-1]
        self.states = int(np.count_nonzero(self._table["tag"])) + 1

    def _allocate(self, size: int) -> None:
        self._table, self._free = np.zeros(size, ENTRY), np.array([min(3 * size // 4, MAX_STATES)])

    def search(self) -> Induction:
        return make_induction(self._table, self._free, self._budget, self._kinds)

    def _values(self, coins: np.ndarray, remaining: int) -> np.ndarray:
        while np.isnan(gains := _toss_values.bind(self.search()).call(coins, remaining)).any():
            if len(self._table) > MAX_STATES:
                raise _too_large(len(coins), self._budget)
            self._allocate(min(4 * len(self._table), 2**24))
        kinds, counts = distinct_coins(coins, len(coins))
        return (gains + counts @ [1 - error_probability(a, b) for a, b in kinds]) / len(coins)

    def q_values(self, obs: Any) -> np.ndarray:
        """For each item: the expected final accuracy of asking about it now, then at best."""
        obs, n_items = np.asarray(obs, np.float64), len(self._prior)
        if obs.shape != (2 * n_items + 1,):
            raise InputError(f"Expected an observation of {2 * n_items + 1} numbers.")
        counts, remaining = np.rint(obs[:-1].reshape(2, -1).T - self._prior), int(obs[-1])
        if remaining < 1 or not counts.min() >= 0 or counts.sum() + remaining > self._budget:
            raise InputError("No decision of the problem that was solved has this observation.")
        return self._values(np.ascontiguousarray(self._prior + counts), remaining)


@functools.lru_cache(maxsize=2)
def _solved(n_items: int, budgets: range, prior: bytes) -> Solution:
    return Solution(n_items, budgets, np.frombuffer(prior).reshape(-1, 2))


def solve_range(n_items: int, budgets: range, prior: np.ndarray) -> Solution:
    """The solution for several budgets at once. `dp` and a benchmark's optimum share the last."""
    return _solved(n_items, budgets, prior.tobytes())


def solve(n_items: int, budget: int, prior: Any = (1, 1)) -> Solution:
    """Solve `KCoin-v0` by backward induction. The result has `value` and `q_values(obs)`."""
    n_items, budget = whole("n_items", n_items, high=MAX_ITEMS), whole("budget", budget)
    return solve_range(n_items, range(budget, budget + 1), prior_rows("prior", prior, n_items))
