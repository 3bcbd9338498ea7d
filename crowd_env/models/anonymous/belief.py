"""Counting the answers, where an aggregator concludes from them at the end."""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled


@compiled
class VoteCounts(NamedTuple):
    """It shows each item's positive and negative labels, and concludes nothing."""

    votes: np.ndarray
    """Sub-environment by item by label."""

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        self.votes[env_index] = 0
        return self.votes.shape[1] / 2

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        return 0.0

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        self.votes[env_index, item, label] += 1
        return 0.0

    def affected_items(self, item: int) -> tuple[int, int]:
        return item, item

    def credit(self, env_index: int, item: int, truth: int) -> float:
        return 0.5

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        obs[item] = self.votes[env_index, item, 1]
        obs[self.votes.shape[1] + item] = self.votes[env_index, item, 0]

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for item in range(self.votes.shape[1]):
            self.write_observation(env_index, item, -1, obs)


def vote_counts(n_items: int, num_envs: int) -> VoteCounts:
    return VoteCounts(np.zeros((num_envs, n_items, 2), np.int32))
