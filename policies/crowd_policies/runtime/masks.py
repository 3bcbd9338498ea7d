"""Following `info["action_mask"]`, whoever narrowed it, at the cost of what changed."""

from typing import Any

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.errors import InputError


def mask_in(info: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """The mask of one environment or of a batch, if `info` has one."""
    if "action_mask" not in info:
        return None
    mask = np.asarray(info["action_mask"])
    if mask.shape != shape or mask.dtype.kind not in "biuf":
        raise InputError(
            f'info["action_mask"] has the shape {mask.shape}, where this policy needs {shape} '
            "booleans. Make one for this environment."
        )
    return np.ascontiguousarray(mask, bool)


class Masks:
    """The last mask of each of some episodes. None is held until one comes."""

    def __init__(self, problem: Problem, count: int) -> None:
        self._problem, self.last = problem, np.ones((count, 0), bool)

    def _first(self) -> np.ndarray:
        """The actions that are open at the start."""
        problem = self._problem
        mask = np.full(problem.n_actions, problem.capacity is None)
        if problem.capacity:
            mask[problem.capacity.actions] = mask[len(mask) - problem.priced :] = True
        return mask

    def changes(self, masks: np.ndarray | None, begins: np.ndarray, told: Any) -> np.ndarray:
        """Take in the masks of the episodes that `info` `told` of. Returns the changed cells."""
        if masks is None and not self.last.size:
            return np.zeros(0, np.int64)
        if not self.last.size:
            self.last = np.tile(self._first(), (len(begins), 1))
        if masks is None:
            masks = np.broadcast_to(self._first(), self.last.shape)
        elif told is not True:
            masks = np.where(told[:, None], masks, self.last)
        if begins.any():
            self.last[begins > 0] = self._first()
        changed = np.flatnonzero(masks != self.last)
        self.last.ravel()[changed] ^= True
        return changed

    def enforce(self, actions: np.ndarray) -> None:
        """In place of a stop that is closed, take the first open action."""
        if self.last.size and not (is_open := self.last[np.arange(len(actions)), actions]).all():
            closed = ~is_open & self.last.any(axis=1)
            actions[closed] = self.last[closed].argmax(axis=1)
