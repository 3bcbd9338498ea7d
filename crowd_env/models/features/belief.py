"""Logistic regression weights as N(mu, S), updated by Laplace's method.

Neither mu nor S is stored. With S = L L^T, the belief keeps each item's mean x . mu and the root
L^T x, whose dot products are the items' covariances. Potter's rank-one update of the roots costs
O(K d), and a covariance held as a square cannot turn indefinite.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, exp, inline, subroutine
from crowd_env.models.coins.belief import side_credit


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + exp(-x))


@inline
def normal_error(mean: float, variance: float) -> float:
    """1 - h(P), where P = Phi(mean / sqrt(variance))."""
    if mean * mean >= 72 * variance:  # under 1e-17
        return 0.5 if mean == 0 else 0.0
    return 0.5 * math.erfc(abs(mean) / math.sqrt(2 * variance))


@inline
def chance_of_positive_label(mean: float, variance: float) -> float:
    """The mean of the sigmoid, by MacKay's (1992) approximation."""
    return sigmoid(mean / math.sqrt(1 + math.pi * variance / 8))


@subroutine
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
    errors: np.ndarray
    roots: np.ndarray
    """Sub-environment by feature by item."""
    covariance: np.ndarray
    """Scratch: that of one item with each."""

    def refresh(self, env_index: int) -> float:
        """Recompute variances and error probabilities. Returns the fall in their sum."""
        n_features, n_items = self.roots.shape[1:]
        self.variance[env_index] = 0.0
        for feature in range(n_features):
            for item in range(n_items):
                root = self.roots[env_index, feature, item]
                self.variance[env_index, item] += root * root
        gain = 0.0
        for item in range(n_items):
            after = normal_error(self.mean[env_index, item], self.variance[env_index, item])
            gain += self.errors[env_index, item] - after
            self.errors[env_index, item] = after
        return gain

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        n_features, n_items = self.roots.shape[1:]
        first = len(obs) - 1 - n_items * n_features
        for item in range(n_items):
            self.mean[env_index, item], self.errors[env_index, item] = 0.0, 1.0
            for feature in range(n_features):
                self.roots[env_index, feature, item] = obs[first + item * n_features + feature]
        return self.refresh(env_index)

    def fill_covariance(self, env_index: int, asked: int) -> None:
        """Fill `covariance` for the item `asked`."""
        n_features, n_items = self.roots.shape[1:]
        self.covariance[:] = 0.0
        for feature in range(n_features):
            own = self.roots[env_index, feature, asked]
            for item in range(n_items):
                self.covariance[item] += own * self.roots[env_index, feature, item]

    def gain_if(self, env_index: int, asked: int, label: int) -> float:
        mean, variance = self.mean[env_index], self.variance[env_index]
        t, curvature = laplace_step(mean[asked], variance[asked], label)
        shrink, gain = curvature / (1 + curvature * variance[asked]), 0.0
        for item in range(len(self.covariance)):
            shared = self.covariance[item]
            after = normal_error(mean[item] + t * shared, variance[item] - shrink * shared * shared)
            gain += self.errors[env_index, item] - after
        return gain

    def outcomes(self, env_index: int, item: int, worker: int) -> tuple[float, float, float]:
        """The chance of a positive label, R1 and R2. Both sum over all items."""
        self.fill_covariance(env_index, item)
        mean, variance = self.mean[env_index, item], self.variance[env_index, item]
        chance = chance_of_positive_label(mean, variance)
        return chance, self.gain_if(env_index, item, 1), self.gain_if(env_index, item, 0)

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        chance, r1, r2 = self.outcomes(env_index, item, worker)
        return chance * r1 + (1 - chance) * r2

    def update(self, env_index: int, asked: int, worker: int, label: int) -> float:
        n_features, n_items = self.roots.shape[1:]
        self.fill_covariance(env_index, asked)
        variance = self.variance[env_index, asked]
        t, curvature = laplace_step(self.mean[env_index, asked], variance, label)
        growth = 1 + curvature * variance
        for item in range(n_items):
            self.mean[env_index, item] += t * self.covariance[item]
        for feature in range(n_features):
            own = self.roots[env_index, feature, asked] * curvature / (growth + math.sqrt(growth))
            for item in range(n_items):
                self.roots[env_index, feature, item] -= own * self.covariance[item]
        return self.refresh(env_index)

    def affected_items(self, item: int) -> tuple[int, int]:
        return 0, len(self.covariance)

    def credit(self, env_index: int, item: int, truth: int) -> float:
        return side_credit(self.mean[env_index, item], truth)

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        self.write_all(env_index, obs)

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        n_items = len(self.covariance)
        for item in range(n_items):
            obs[item] = self.mean[env_index, item]
            obs[n_items + item] = self.variance[env_index, item]


def gaussian_belief(n_items: int, n_features: int, num_envs: int = 1) -> GaussianBelief:
    """The belief in each of `num_envs` episodes."""
    mean, variance, errors = (np.zeros((num_envs, n_items)) for _ in range(3))
    roots = np.zeros((num_envs, n_features, n_items))
    return GaussianBelief(mean, variance, errors, roots, np.zeros(n_items))
