"""An upper bound on every policy: let the budget hold on average only, and put a price on it.

This is the Lagrangian relaxation of Whittle (1988).
"""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import MAX_ITEMS, budget_range, prior_rows, whole
from crowd_env.jit import jit
from crowd_env.models.coins.belief import error_probability
from crowd_policies.gittins.optimal_stopping import GAIN, best_stop, fill_rewards

WORK = 50_000_000  # states valued at one price, over all distinct priors


class Coins(NamedTuple):
    """What no price changes, for each distinct prior."""

    priors: np.ndarray
    accuracy: np.ndarray
    """h(I), before any toss."""
    rewards: np.ndarray
    """As `fill_rewards` gives them."""
    at_cap: np.ndarray
    """By the number of ones: the gain of a coin that reaches the cap, and is told its class."""


@jit
def _prepare(coins: Coins, cut_short: bool) -> None:
    cap = coins.rewards.shape[1]
    for row in range(len(coins.priors)):
        a, b = coins.priors[row, 0], coins.priors[row, 1]
        coins.accuracy[row] = 1 - error_probability(a, b)
        fill_rewards(a, b, coins.rewards[row])
        for ones in range((cap + 1) * cut_short):
            coins.at_cap[row, ones] = error_probability(a + ones, b + cap - ones)


@jit
def _plan(
    coins: Coins, rows: np.ndarray, price: float, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Each of `rows` of `out` becomes that coin's accuracy and tosses, at its best for `price`."""
    for n in range(len(rows)):
        row = rows[n]
        for ones in range(scratch.shape[1]):
            scratch[GAIN, ones] = coins.at_cap[row, ones]
        a, b = coins.priors[row, 0], coins.priors[row, 1]
        gain, tosses = best_stop(a, b, price, coins.rewards[row], scratch)
        pays = gain > price * tosses
        out[row, 0], out[row, 1] = coins.accuracy[row] + gain * pays, tosses * pays


def distinct_coins(prior: np.ndarray, n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct priors, larger parameter first, and how many items have each."""
    coins, counts = np.unique(-np.sort(-prior, axis=1), axis=0, return_counts=True)
    return coins, counts * (n_items // len(prior))


def upper_bound(n_items: int, budget: int, prior: Any = (1, 1)) -> float:
    """No policy has a higher expected accuracy on `KCoin-v0`, where biases follow the prior."""
    n_items = whole("n_items", n_items, high=MAX_ITEMS)
    rows = prior_rows("prior", prior, n_items)
    budget = budget_range(whole("budget", budget), rows.max())[1]
    priors, counts = distinct_coins(rows, n_items)
    # Labels go to the closest calls, whose share grows as the square of the labels per item.
    wanted = min(max(200, 2 * (budget / n_items) ** 2), 4000)
    cap = int(min(budget, wanted, max(2, (2 * WORK / len(priors)) ** 0.5)))

    count = len(priors)
    coins = Coins(priors, np.zeros(count), np.zeros((count, cap, 2)), np.zeros((count, cap + 1)))
    _prepare(coins, cap < budget)
    scratch, (cheap, dear) = np.empty((2, cap + 1)), np.zeros((2, count, 2))
    _plan(coins, np.arange(count), 0.0, scratch, cheap)
    _plan(coins, np.arange(count), 1.0, scratch, dear)
    if counts @ cheap[:, 1] <= budget:
        return min(float(counts @ cheap[:, 0]) / n_items, 1.0)
    # The dual is convex and piecewise linear in the price, so cutting planes (Kelley 1960) end at
    # its minimum. A coin with one plan at both ends of the bracket has it in between as well.
    while True:
        low, high, found = counts @ cheap, counts @ dear, cheap.copy()
        price = float((low[0] - high[0]) / (low[1] - high[1]))
        _plan(coins, np.flatnonzero(cheap[:, 1] != dear[:, 1]), price, scratch, found)
        right, spent = counts @ found
        value = float(right + price * (budget - spent))
        if value - (high[0] + price * (budget - high[1])) <= 1e-11 * n_items:
            return min(value / n_items, 1.0)
        cheap, dear = (found, dear) if spent > budget else (cheap, found)
