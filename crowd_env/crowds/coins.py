"""Simulated crowds for two classes: coins, coins seen through workers, coins with features."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.beliefs.gaussian import sigmoid
from crowd_env.jit import compiled
from crowd_env.randomness import (
    ANSWER,
    FEATURE,
    ITEM,
    SLIP,
    WEIGHT,
    WORKER,
    address,
    beta,
    normal,
    uniform,
)

TOSSES = np.dtype([("theta", "f8"), ("place", "i8"), ("asked", "i8")])


@compiled
class Chances(NamedTuple):
    """Hidden probabilities: fixed ones if there are any, else draws from a Beta."""

    prior: np.ndarray
    fixed: np.ndarray

    def value(self, key: int, what: int, index: int) -> float:
        if len(self.fixed):
            return self.fixed[index]
        row = min(index, len(self.prior) - 1)
        return beta(address(key, what, index), self.prior[row, 0], self.prior[row, 1])


@compiled
class Tosses(NamedTuple):
    """The coins of an episode. The n-th toss of one is the same whoever asks, and whenever."""

    coins: np.ndarray
    truth: np.ndarray

    def put(self, e: int, key: int, item: int, theta: float) -> None:
        coin = self.coins[e, item]
        coin.theta, coin.place, coin.asked = theta, address(key, ANSWER, item), 0
        self.truth[e, item] = theta >= 0.5

    def toss(self, e: int, item: int) -> int:
        coin = self.coins[e, item]
        coin.asked += 1
        return int(uniform(coin.place, coin.asked - 1) < coin.theta)


@compiled
class CoinCrowd(NamedTuple):
    """Identical, anonymous workers: a label is Bernoulli(theta)."""

    biases: Chances
    tosses: Tosses
    truth: np.ndarray

    def draw(self, e: int, key: int, obs: np.ndarray) -> None:
        for item in range(self.truth.shape[1]):
            self.tosses.put(e, key, item, self.biases.value(key, ITEM, item))

    def answer(self, e: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return -1, self.tosses.toss(e, item)


@compiled
class WorkerCrowd(NamedTuple):
    """A worker reports the toss with probability rho, and otherwise its opposite."""

    coins: CoinCrowd
    reliabilities: Chances
    rho: np.ndarray
    keys: np.ndarray
    truth: np.ndarray

    def draw(self, e: int, key: int, obs: np.ndarray) -> None:
        self.coins.draw(e, key, obs)
        self.keys[e] = key
        for worker in range(self.rho.shape[1]):
            self.rho[e, worker] = self.reliabilities.value(key, WORKER, worker)

    def answer(self, e: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        asked = self.coins.tosses.coins[e, item].asked
        slips = uniform(address(self.keys[e], SLIP, item), asked) >= self.rho[e, worker]
        return worker, self.coins.tosses.toss(e, item) ^ int(slips)


@compiled
class FeatureCrowd(NamedTuple):
    """theta = sigmoid(w . x) with w ~ N(0, I). Features that are not given are N(0, 4 I / d)."""

    given: bool
    weights: np.ndarray
    tosses: Tosses
    truth: np.ndarray

    def draw(self, e: int, key: int, obs: np.ndarray) -> None:
        n_items, n_features = self.truth.shape[1], len(self.weights)
        for feature in range(n_features):
            self.weights[feature] = normal(address(key, WEIGHT, 0), feature)
        for item in range(n_items):
            first, logit = 2 * n_items + item * n_features, 0.0
            for feature in range(n_features):
                if not self.given:
                    draw = normal(address(key, FEATURE, item), feature)
                    obs[first + feature] = 2 * draw / math.sqrt(n_features)
                logit += self.weights[feature] * obs[first + feature]
            self.tosses.put(e, key, item, sigmoid(logit))

    def answer(self, e: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return -1, self.tosses.toss(e, item)


def _tosses(n_items: int, lanes: int) -> Tosses:
    return Tosses(np.zeros((lanes, n_items), TOSSES), np.zeros((lanes, n_items), np.int32))


def coin_crowd(biases: Chances, n_items: int, lanes: int) -> CoinCrowd:
    tosses = _tosses(n_items, lanes)
    return CoinCrowd(biases, tosses, tosses.truth)


def worker_crowd(
    biases: Chances, reliabilities: Chances, n_items: int, n_workers: int, lanes: int
) -> WorkerCrowd:
    coins = coin_crowd(biases, n_items, lanes)
    rho, keys = np.zeros((lanes, n_workers)), np.zeros(lanes, np.int64)
    return WorkerCrowd(coins, reliabilities, rho, keys, coins.truth)


def feature_crowd(given: bool, n_items: int, n_features: int, lanes: int) -> FeatureCrowd:
    tosses = _tosses(n_items, lanes)
    return FeatureCrowd(given, np.zeros(n_features), tosses, tosses.truth)
