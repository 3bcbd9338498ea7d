"""A coin's bias as Beta(a, b): the formulas of Chen, Lin and Zhou."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, inline, jit


@inline
def lead(a: float, b: float) -> float:
    """a - b, made whole where only rounding keeps it from being so, as in 2.3 - 1.3."""
    nearest = np.rint(a - b)
    return nearest if abs(a - b - nearest) <= 1e-15 * (a + b) else a - b


@jit
def log_g(a: float, b: float) -> float:
    """The log of g = 0.5^(a+b) / B(a, b). A positive label adds g/a to I; a negative takes g/b."""
    return math.lgamma(a + b) - (math.lgamma(a) + math.lgamma(b)) - (a + b) * math.log(2)


@jit
def doubt(a: float, b: float) -> float:
    """1 - h(I(a, b)), the chance that the likelier label is wrong (DLMF 8.17.22 at x = 1/2)."""
    if lead(a, b) == 0:
        return 0.5
    a, b = max(a, b), min(a, b)
    fraction = (a + 1) / (1 + (a - b) / 2)
    top = bottom = fraction
    for m in range(1, 100_000):
        even = m * (b - m) / (2 * (a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) / (2 * (a + 2 * m) * (a + 2 * m + 1))
        top, bottom = fraction + even * top, 1 + even * bottom
        scale = 1 / (bottom + odd)
        previous, fraction = fraction, (top + odd * fraction) * scale
        top, bottom = top * scale, bottom * scale
        if abs(fraction - previous) < 1e-14 * fraction:
            break
    return min(math.exp(log_g(a, b)) / a * fraction, 0.5)


@jit
def chance_positive(a: float, b: float) -> float:
    """I(a, b), the chance that the bias is at least 1/2."""
    return 1 - doubt(a, b) if a > b else doubt(a, b)


@jit
def gain_if_positive(a: float, b: float) -> float:
    """R1 = h(I(a+1, b)) - h(I(a, b)). R2 is R1 with a and b swapped."""
    step = math.exp(log_g(a, b)) / a
    if lead(a, b) >= 0:
        return step
    return -step if lead(a, b) <= -1 else step - (1 - 2 * doubt(a, b))


@inline
def _close_gain(a: float, b: float, g: float, margin: float) -> float:
    """R where a and b are less than 1 apart. `margin` is |2 I - 1|."""
    return max(2 * g - min(a, b) * margin, 0.0) / (a + b)


@jit
def expected_gain(a: float, b: float) -> float:
    """R = (a R1 + b R2) / (a + b): exactly zero where one label cannot change the leader."""
    if abs(lead(a, b)) >= 1:
        return 0.0
    return _close_gain(a, b, math.exp(log_g(a, b)), 1 - 2 * doubt(a, b))


@inline
def side_credit(margin: float, truth: int) -> float:
    """What the sign of `margin` earns as a label, where `truth` is 0 or 1."""
    return 0.5 if margin == 0 else 1.0 * ((margin > 0) == (truth == 1))


COIN = np.dtype([("ones", "i4"), ("zeros", "i4"), ("g", "f8"), ("chance", "f8")])


@compiled
class BetaBelief(NamedTuple):
    """Independent coins. g and I follow by recurrence, so a step needs no special function."""

    prior: np.ndarray
    """(a, b) for each item, or one row for all."""
    fresh: np.ndarray
    """The coin of each row of the prior."""
    coins: np.ndarray

    def shape(self, e: int, item: int) -> tuple[float, float]:
        row, coin = min(item, len(self.prior) - 1), self.coins[e, item]
        return self.prior[row, 0] + coin.ones, self.prior[row, 1] + coin.zeros

    def reset(self, e: int, obs: np.ndarray) -> float:
        expected = 0.0
        for item in range(self.coins.shape[1]):
            fresh = self.fresh[min(item, len(self.fresh) - 1)]
            self.coins[e, item] = fresh
            expected += max(fresh.chance, 1 - fresh.chance)
        return expected

    def forecast(self, e: int, item: int, worker: int) -> float:
        a, b = self.shape(e, item)
        coin = self.coins[e, item]
        return _close_gain(a, b, coin.g, abs(2 * coin.chance - 1)) * (abs(lead(a, b)) < 1)

    def update(self, e: int, item: int, worker: int, label: int) -> float:
        a, b = self.shape(e, item)
        coin = self.coins[e, item]
        step = coin.g / (a * label + b * (1 - label))
        before = abs(coin.chance - 0.5)
        coin.chance += step * (2 * label - 1)
        coin.g = step * (a + b) / 2
        coin.ones += label
        coin.zeros += 1 - label
        if coin.g < 1e-290:  # the recurrence could not come back from an underflow
            coin.g = math.exp(log_g(a + label, b + 1 - label))
        return abs(coin.chance - 0.5) - before

    def moved_by(self, item: int) -> tuple[int, int]:
        return item, item + 1

    def credit(self, e: int, item: int, truth: int) -> float:
        a, b = self.shape(e, item)
        return side_credit(lead(a, b), truth)

    def show(self, e: int, item: int, worker: int, obs: np.ndarray) -> None:
        obs[item], obs[self.coins.shape[1] + item] = self.shape(e, item)

    def show_all(self, e: int, obs: np.ndarray) -> None:
        for item in range(self.coins.shape[1]):
            self.show(e, item, -1, obs)


@jit
def _fill_fresh(prior: np.ndarray, fresh: np.ndarray) -> None:
    for row in range(len(prior)):
        fresh[row].g = math.exp(log_g(prior[row, 0], prior[row, 1]))
        fresh[row].chance = chance_positive(prior[row, 0], prior[row, 1])


def beta_belief(prior: np.ndarray, n_items: int, lanes: int = 1) -> BetaBelief:
    """The belief about `n_items` coins in each of `lanes` episodes."""
    prior, fresh = prior.copy(), np.zeros(len(prior), COIN)
    _fill_fresh(prior, fresh)
    return BetaBelief(prior, fresh, np.zeros((lanes, n_items), COIN))
