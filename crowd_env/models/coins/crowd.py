"""Coins of drawn or fixed biases, tossed by identical workers."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import ANSWER, ITEM, ONWARD, address, beta, uniform
from crowd_env.jit import compiled, prefetch, record, row_of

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


def make_tosses(n_items: int, num_envs: int) -> Tosses:
    return Tosses(np.zeros((num_envs, n_items), TOSSES), np.zeros((num_envs, n_items), np.int32))


def coin_crowd(biases: Chances, n_items: int, num_envs: int) -> CoinCrowd:
    tosses = make_tosses(n_items, num_envs)
    return CoinCrowd(biases, tosses, tosses.truth)
