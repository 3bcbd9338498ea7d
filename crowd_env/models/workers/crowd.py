"""Coins, seen through workers of drawn reliability."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import ONWARD, SLIP, WORKER, address, uniform
from crowd_env.jit import compiled, prefetch
from crowd_env.models.coins.crowd import Chances, CoinCrowd, coin_crowd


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


def worker_crowd(
    biases: Chances, reliabilities: Chances, n_items: int, n_workers: int, num_envs: int
) -> WorkerCrowd:
    coins = coin_crowd(biases, n_items, num_envs)
    rho, slips = np.zeros((num_envs, n_workers)), np.zeros((num_envs, n_items), np.int64)
    return WorkerCrowd(coins, reliabilities, rho, slips, coins.truth)
