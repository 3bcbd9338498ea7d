"""The oracle of the worker model. It reads hidden values, so it is a reference and no policy."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.jit import compiled


@compiled
class BestWorker(NamedTuple):
    """Sends an item policy's choices to the most reliable worker. It reads the hidden rho."""

    availability: Any
    items: Any
    rho: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.items.begin(obs, seed)

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        self.items.learn(item, worker, label)

    def choose(self, remaining: int) -> int:
        best = 0
        for worker in range(self.rho.shape[1]):
            if self.rho[0, worker] > self.rho[0, best]:
                best = worker
        return self.items.choose(remaining) * self.rho.shape[1] + best
