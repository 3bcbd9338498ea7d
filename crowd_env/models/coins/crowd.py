"""Simulated crowds for two classes: coins, coins seen through workers, coins with features."""

import math
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import (
    ANSWER,
    FEATURE,
    ITEM,
    ONWARD,
    SLIP,
    WEIGHT,
    WORKER,
    address,
    beta,
    normal,
    uniform,
)
from crowd_env.jit import compiled, inline, prefetch, record, row_of
from crowd_env.models.features.belief import sigmoid

TOSSES = record(theta="f8", place="i8")


@compiled
class Chances(NamedTuple):
    """Hidden probabilities: fixed ones if there are any, else draws from a Beta."""

    prior: np.ndarray
    fixed: np.ndarray

    def value(self, key: int, what: int, index: int) -> float:
        if len(self.fixed):
            return self.fixed[index]
        row = row_of(self.prior, index)
        return beta(address(key, what, index), self.prior[row, 0], self.prior[row, 1])


@compiled
class Tosses(NamedTuple):
    """The coins of an episode. The n-th toss of one is the same whoever asks, and whenever."""

    coins: np.ndarray
    truth: np.ndarray

    def put(self, env_index: int, key: int, item: int, theta: float) -> None:
        coin = self.coins[env_index, item]
        coin.theta, coin.place = theta, address(key, ANSWER, item)
        self.truth[env_index, item] = theta >= 0.5

    def toss(self, env_index: int, item: int) -> int:
        coin = self.coins[env_index, item]
        place, coin.place = coin.place, coin.place + ONWARD
        return int(uniform(place, 0) < coin.theta)


@compiled
class CoinCrowd(NamedTuple):
    """Identical, anonymous workers: a label is Bernoulli(theta)."""

    biases: Chances
    tosses: Tosses
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        for item in range(self.truth.shape[1]):
            self.tosses.put(env_index, key, item, self.biases.value(key, ITEM, item))

    def prefetch(self, env_index: int, item: int) -> None:
        prefetch(self.tosses.coins, env_index, item)

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return -1, self.tosses.toss(env_index, item)

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {"theta": self.tosses.coins["theta"][env_index]}


@compiled
class WorkerCrowd(NamedTuple):
    """A worker reports the toss with probability rho, and otherwise its opposite."""

    coins: CoinCrowd
    reliabilities: Chances
    rho: np.ndarray
    slips: np.ndarray
    """For each item, the place of the draw that decides whether its next answer is turned."""
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.coins.reset(env_index, key, obs)
        for item in range(self.slips.shape[1]):
            self.slips[env_index, item] = address(key, SLIP, item)
        for worker in range(self.rho.shape[1]):
            self.rho[env_index, worker] = self.reliabilities.value(key, WORKER, worker)

    def prefetch(self, env_index: int, item: int) -> None:
        self.coins.prefetch(env_index, item)
        prefetch(self.slips, env_index, item)

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        slips = uniform(self.slips[env_index, item], 0) >= self.rho[env_index, worker]
        self.slips[env_index, item] += ONWARD
        return worker, self.coins.tosses.toss(env_index, item) ^ int(slips)

    def hidden(self, env_index: int) -> dict[str, Any]:
        return self.coins.hidden(env_index) | {"rho": self.rho[env_index]}


@inline
def draw_feature(key: int, item: int, feature: int, n_features: int) -> float:
    return 2 * normal(address(key, FEATURE, item), feature) / math.sqrt(n_features)


@compiled
class FeatureCrowd(NamedTuple):
    """theta = sigmoid(w . x) with w ~ N(0, I). Features that are not given are N(0, 4 I / d)."""

    given: bool
    weights: np.ndarray
    tosses: Tosses
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        n_items, n_features = self.truth.shape[1], self.weights.shape[1]
        for feature in range(n_features):
            self.weights[env_index, feature] = normal(address(key, WEIGHT, 0), feature)
        for item in range(n_items):
            first, logit = len(obs) - 1 - (n_items - item) * n_features, 0.0
            for feature in range(n_features):
                if not self.given:
                    obs[first + feature] = draw_feature(key, item, feature, n_features)
                logit += self.weights[env_index, feature] * obs[first + feature]
            self.tosses.put(env_index, key, item, sigmoid(logit))

    def prefetch(self, env_index: int, item: int) -> None:
        prefetch(self.tosses.coins, env_index, item)

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return -1, self.tosses.toss(env_index, item)

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {"theta": self.tosses.coins["theta"][env_index], "weights": self.weights[env_index]}


def _tosses(n_items: int, num_envs: int) -> Tosses:
    return Tosses(np.zeros((num_envs, n_items), TOSSES), np.zeros((num_envs, n_items), np.int32))


def coin_crowd(biases: Chances, n_items: int, num_envs: int) -> CoinCrowd:
    tosses = _tosses(n_items, num_envs)
    return CoinCrowd(biases, tosses, tosses.truth)


def worker_crowd(
    biases: Chances, reliabilities: Chances, n_items: int, n_workers: int, num_envs: int
) -> WorkerCrowd:
    coins = coin_crowd(biases, n_items, num_envs)
    rho, slips = np.zeros((num_envs, n_workers)), np.zeros((num_envs, n_items), np.int64)
    return WorkerCrowd(coins, reliabilities, rho, slips, coins.truth)


def feature_crowd(given: bool, n_items: int, n_features: int, num_envs: int) -> FeatureCrowd:
    tosses = _tosses(n_items, num_envs)
    return FeatureCrowd(given, np.zeros((num_envs, n_features)), tosses, tosses.truth)
