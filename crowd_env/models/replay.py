"""A crowd that gives recorded labels, each once, in an order drawn from the episode's key."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Capacity
from crowd_env.core.randomness import ORDER, address, below
from crowd_env.jit import compiled
from crowd_env.labels.table import LabelTable


class Recording(NamedTuple):
    """Labels sorted by item, worker and label, so that the order of a file's rows is lost."""

    worker: np.ndarray
    label: np.ndarray
    capacity: Capacity
    truth: np.ndarray


def recording_of(table: LabelTable, by_worker: bool) -> Recording:
    """The labels of `table`, available item by item, or pair by pair."""
    rows = np.lexsort((table.label, table.worker, table.item))
    item, worker = table.item[rows].astype(np.int64), table.worker[rows].astype(np.int32)
    capacity = np.unique(item * table.n_workers + worker if by_worker else item, return_counts=True)
    truth = np.full(table.n_items, -1) if table.truth is None else table.truth
    return Recording(worker, table.label[rows].astype(np.int32), Capacity(*capacity), truth)


@compiled
class ReplayCrowd(NamedTuple):
    """Each slot's labels are shuffled one draw at a time (Fisher and Yates)."""

    worker: np.ndarray
    label: np.ndarray
    first: np.ndarray
    """Where each slot's labels begin."""
    order: np.ndarray
    asked: np.ndarray
    keys: np.ndarray
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.keys[env_index] = key
        for row in range(len(self.label)):
            self.order[env_index, row] = row
        self.asked[env_index] = 0

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        asked = self.asked[env_index, slot]
        self.asked[env_index, slot] += 1
        front = self.first[slot] + asked
        place = address(self.keys[env_index], ORDER, slot)
        picked = front + below(place, asked, self.first[slot + 1] - front)
        row = self.order[env_index, picked]
        self.order[env_index, picked] = self.order[env_index, front]
        return np.int64(self.worker[row]), np.int64(self.label[row])  # type: ignore[return-value]

    def hidden(self, env_index: int) -> dict[str, Any]:
        return {}


def replay_crowd(recording: Recording, num_envs: int) -> ReplayCrowd:
    counts = recording.capacity.counts
    return ReplayCrowd(
        recording.worker,
        recording.label,
        np.concatenate([[0], counts.cumsum()]),
        np.zeros((num_envs, len(recording.label)), np.int32),
        np.zeros((num_envs, len(counts)), np.int32),
        np.zeros(num_envs, np.int64),
        np.tile(recording.truth.astype(np.int32), (num_envs, 1)),
    )
