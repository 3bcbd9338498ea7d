"""Logistic regression weights as N(mu, S), updated by Laplace's method.

Neither mu nor S is stored. With S = L L^T, the belief keeps each item's mean x . mu and the root
L^T x, whose dot products are the items' covariances. Potter's rank-one update of the roots costs
O(K d), and a covariance held as a square cannot turn indefinite.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.beliefs.beta import side_credit
from crowd_env.jit import compiled, inline, jit


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@inline
def normal_doubt(mean: float, variance: float) -> float:
    """1 - h(P), where P = Phi(mean / sqrt(variance))."""
    if mean * mean >= 72 * variance:  # under 1e-17
        return 0.5 if mean == 0 else 0.0
    return 0.5 * math.erfc(abs(mean) / math.sqrt(2 * variance))


@inline
def chance_of_positive_label(mean: float, variance: float) -> float:
    """The mean of the sigmoid, by MacKay's approximation."""
    return sigmoid(mean / math.sqrt(1 + math.pi * variance / 8))


@jit
def laplace_step(mean: float, variance: float, label: int) -> tuple[float, float]:
    """t, which puts the mode at mu + t S x, and the curvature s (1 - s) there."""
    sign = 2.0 * label - 1
    t, low, high = 0.0, 0.0, 1.0
    for _ in range(200):  # Newton's method on t = sigmoid(-sign mean - t variance), in a bracket
        miss = sigmoid(-sign * mean - t * variance)
        low, high = (t, high) if t < miss else (low, t)
        move = (miss - t) / (1 + variance * miss * (1 - miss))
        if abs(move) <= 1e-14 * t:
            break
        t = t + move if low < t + move < high else (low + high) / 2
    return sign * t, miss * (1 - miss)


@compiled
class GaussianBelief(NamedTuple):
    """Features are read from the first observation. One label moves every item."""

    mean: np.ndarray
    variance: np.ndarray
    doubts: np.ndarray
    roots: np.ndarray
    """Lane by feature by item."""
    covariance: np.ndarray
    """Scratch: that of one item with each."""

    def refresh(self, e: int) -> float:
        """Recompute variances and doubts. Returns the fall in the sum of doubts."""
        n_features, n_items = self.roots.shape[1:]
        for item in range(n_items):
            self.variance[e, item] = 0.0
        for feature in range(n_features):
            for item in range(n_items):
                self.variance[e, item] += self.roots[e, feature, item] ** 2
        gain = 0.0
        for item in range(n_items):
            after = normal_doubt(self.mean[e, item], self.variance[e, item])
            gain += self.doubts[e, item] - after
            self.doubts[e, item] = after
        return gain

    def reset(self, e: int, obs: np.ndarray) -> float:
        n_features, n_items = self.roots.shape[1:]
        for item in range(n_items):
            self.mean[e, item], self.doubts[e, item] = 0.0, 1.0
            for feature in range(n_features):
                self.roots[e, feature, item] = obs[2 * n_items + item * n_features + feature]
        return self.refresh(e)

    def relate(self, e: int, asked: int) -> None:
        """Fill `covariance` for the item `asked`."""
        n_features, n_items = self.roots.shape[1:]
        for item in range(n_items):
            self.covariance[item] = 0.0
        for feature in range(n_features):
            own = self.roots[e, feature, asked]
            for item in range(n_items):
                self.covariance[item] += own * self.roots[e, feature, item]

    def gain_if(self, e: int, asked: int, label: int) -> float:
        t, curvature = laplace_step(self.mean[e, asked], self.variance[e, asked], label)
        shrink = curvature / (1 + curvature * self.variance[e, asked])
        gain = 0.0
        for item in range(len(self.covariance)):
            shared = self.covariance[item]
            variance = self.variance[e, item] - shrink * shared * shared
            gain += self.doubts[e, item] - normal_doubt(self.mean[e, item] + t * shared, variance)
        return gain

    def outcomes(self, e: int, item: int, worker: int) -> tuple[float, float, float]:
        """The chance of a positive label, R1 and R2. Both sum over all items."""
        self.relate(e, item)
        chance = chance_of_positive_label(self.mean[e, item], self.variance[e, item])
        return chance, self.gain_if(e, item, 1), self.gain_if(e, item, 0)

    def expect(self, e: int, item: int, obs: np.ndarray) -> None:
        """An answer moves every item, in order, which needs no hint."""

    def forecast(self, e: int, item: int, worker: int) -> float:
        chance, r1, r2 = self.outcomes(e, item, worker)
        return chance * r1 + (1 - chance) * r2

    def update(self, e: int, asked: int, worker: int, label: int) -> float:
        n_features, n_items = self.roots.shape[1:]
        self.relate(e, asked)
        t, curvature = laplace_step(self.mean[e, asked], self.variance[e, asked], label)
        growth = 1 + curvature * self.variance[e, asked]
        for item in range(n_items):
            self.mean[e, item] += t * self.covariance[item]
        for feature in range(n_features):
            own = self.roots[e, feature, asked] * curvature / (growth + math.sqrt(growth))
            for item in range(n_items):
                self.roots[e, feature, item] -= own * self.covariance[item]
        return self.refresh(e)

    def moved_by(self, item: int) -> tuple[int, int]:
        return 0, len(self.covariance)

    def credit(self, e: int, item: int, truth: int) -> float:
        return side_credit(self.mean[e, item], truth)

    def show(self, e: int, item: int, worker: int, obs: np.ndarray) -> None:
        self.show_all(e, obs)

    def show_all(self, e: int, obs: np.ndarray) -> None:
        n_items = len(self.covariance)
        for item in range(n_items):
            obs[item], obs[n_items + item] = self.mean[e, item], self.variance[e, item]


def gaussian_belief(n_items: int, n_features: int, lanes: int = 1) -> GaussianBelief:
    """The belief in each of `lanes` episodes."""
    mean, variance, doubts = (np.zeros((lanes, n_items)) for _ in range(3))
    roots = np.zeros((lanes, n_features, n_items))
    return GaussianBelief(mean, variance, doubts, roots, np.zeros(n_items))
