"""Coins whose biases follow from drawn weights and their features."""

import math
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import FEATURE, WEIGHT, address, normal
from crowd_env.jit import compiled, inline
from crowd_env.models.coins.crowd import Tosses, make_tosses
from crowd_env.models.features.belief import sigmoid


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

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return -1, self.tosses.toss(env_index, item)

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {"theta": self.tosses.coins["theta"][env_index], "weights": self.weights[env_index]}


def feature_crowd(given: bool, n_items: int, n_features: int, num_envs: int) -> FeatureCrowd:
    tosses = make_tosses(n_items, num_envs)
    return FeatureCrowd(given, np.zeros((num_envs, n_features)), tosses, tosses.truth)
