"""The simulated crowd for several classes."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import ANSWER, ITEM, address, beta, uniform
from crowd_env.jit import compiled, prefetch, row_of


@compiled
class DiceCrowd(NamedTuple):
    """theta ~ Dirichlet, by stick-breaking from the last class down.

    With two classes, a key therefore gives the same episode as it does for coins.
    """

    prior: np.ndarray
    below: np.ndarray
    """Running sums of the prior over the classes."""
    theta: np.ndarray
    asked: np.ndarray
    keys: np.ndarray
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        n_items, n_classes = self.theta.shape[1:]
        self.keys[env_index] = key
        for item in range(n_items):
            row, place, stick = row_of(self.prior, item), address(key, ITEM, item), 1.0
            largest = n_classes - 1
            for c in range(n_classes - 1, -1, -1):
                share = beta(place, self.prior[row, c], self.below[row, c - 1]) if c else 1.0
                self.theta[env_index, item, c] = stick * share
                if self.theta[env_index, item, c] > self.theta[env_index, item, largest]:
                    largest = c
                stick, place = stick * (1 - share), address(place, ITEM, c)
            self.truth[env_index, item], self.asked[env_index, item] = largest, 0

    def prefetch(self, env_index: int, item: int) -> None:
        prefetch(self.theta[env_index], item, 0)
        prefetch(self.asked, env_index, item)

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        draw = uniform(address(self.keys[env_index], ANSWER, item), self.asked[env_index, item])
        self.asked[env_index, item] += 1
        label = self.theta.shape[2] - 1
        while label and draw >= self.theta[env_index, item, label]:
            draw -= self.theta[env_index, item, label]
            label -= 1
        return -1, label

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {"theta": self.theta[env_index]}


def dice_crowd(prior: np.ndarray, n_items: int, num_envs: int) -> DiceCrowd:
    return DiceCrowd(
        prior,
        prior.cumsum(axis=1),
        np.zeros((num_envs, n_items, prior.shape[1])),
        np.zeros((num_envs, n_items), np.int64),
        np.zeros(num_envs, np.int64),
        np.zeros((num_envs, n_items), np.int32),
    )
