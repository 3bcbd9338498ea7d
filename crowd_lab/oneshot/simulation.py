"""A simulated platform to send batches to."""

import numpy as np

from crowd_env.checks import MAX_ITEMS, whole
from crowd_env.core.randomness import fold_seed
from crowd_env.errors import InputError
from crowd_env.models.anonymous.crowd import anonymous_crowd, answer_batches, true_classes


class SimulatedCrowd:
    """Call it with batches, a row of item indices for each new worker, to get their labels."""

    def __init__(self, n_items: int, q: float, crowd: str = "spammer-hammer", seed: int = 0):
        self._model = anonymous_crowd(crowd, q)
        self._key, self._workers = fold_seed(whole("seed", seed, low=0)), 0
        self.truth = true_classes(self._key, whole("The number of items", n_items, high=MAX_ITEMS))
        """Each item's class, 0 or 1, for scoring."""

    def __call__(self, batches: np.ndarray) -> np.ndarray:
        batches, last = np.asarray(batches), len(self.truth) - 1
        if batches.ndim != 2 or batches.dtype.kind not in "iu" or (batches > last).any():
            raise InputError(f"batches must be rows of item indices up to {last}, as from assign.")
        rows = np.ascontiguousarray(batches, np.int32)
        labels = answer_batches(self._model, self._key, self._workers, rows)
        self._workers += len(rows)
        return labels
