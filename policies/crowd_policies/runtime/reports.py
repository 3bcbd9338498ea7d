"""Checks on what a caller gives a built-in policy."""

from typing import Any

import numpy as np

from crowd_env.checks import whole
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import fold_seed
from crowd_env.errors import InputError
from crowd_env.interface.infos import answers_in

CHECKED_STEPS = 4  # at the start of an episode


def built_for_other(problem: Problem) -> InputError:
    return InputError(
        f"This policy was built for {problem}, with {problem.n_workers:,} workers and unscaled "
        f"observations of {problem.observation_size:,} numbers. Make one for this environment."
    )


def seeds_for(seed: Any, count: int) -> list[int]:
    """A seed for each of `count` episodes, from one number or from a list."""
    if not np.ndim(seed):
        first = whole("seed", seed, -(2**63))
        return [fold_seed(first + n) for n in range(count)]
    if len(seed) != count:
        raise InputError(f"seed must be a number, or one for each of {count} sub-environments.")
    return [fold_seed(whole("seed", each, 0)) for each in seed]


def _columns(problem: Problem, info: Any) -> list[Any]:
    """They are named in `player`."""
    answers = [info["item"], info["worker"], info["label"]]
    if not problem.priced:
        return answers
    remaining = np.rint(np.multiply(info["remaining"], problem.ticks_per_unit, dtype=float))
    request = [*answers[:2], info["step"], remaining]
    if "labels" not in info:
        return request + answers
    return [*request, *answers_in(info, 0).T.reshape(-1, *remaining.shape)]


def report_of(problem: Problem, info: Any, batch: tuple[int, ...]) -> np.ndarray:
    """What `info` tells of the last step, as a row of whole numbers for each episode."""
    try:
        report = np.array(_columns(problem, info))
    except (TypeError, LookupError, ValueError):
        report = np.array(None)
    kind = report.dtype.kind
    whole = kind in "biu" or (kind == "f" and (np.rint(report) == report.clip(-1, 2**53)).all())
    if not whole or report.shape[1:] != batch:
        each = f" for each of {batch[0]} observations" if batch else ""
        raise InputError(
            f"act() needs the environment's info: a whole item, worker and label{each}."
        )
    return np.ascontiguousarray(report.T, np.int64)


def mask_of(info: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """The mask of one environment or of a batch, if `info` has one."""
    if "action_mask" not in info:
        return None
    mask = np.asarray(info["action_mask"])
    if mask.shape != shape or mask.dtype.kind not in "biuf":
        raise InputError(
            f'info["action_mask"] has the shape {mask.shape}, where this policy needs {shape} '
            "booleans. Make one for this environment."
        )
    return np.array(mask, bool, order="C")


class LayoutCheck:
    """Tells observations from those of another problem that happen to be as long.

    With features, the first one has each item's squared length as its variance. With priors, an
    answer changes only its own item's and its own worker's numbers.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self.steps_left = problem, 0
        names = set(problem.layout)
        self._is_local = names <= {"a", "b", "c", "d", "alpha"} and bool(problem.prior_family)
        self._has_variance = names == {"mean", "variance", "features"}
        self._last = np.zeros(0)

    def check(self, obs: np.ndarray, item: int, worker: int) -> None:
        problem, fits = self._problem, True
        if item < 0:
            self.steps_left = CHECKED_STEPS * self._is_local
            if self._has_variance:
                parts = problem.unpack(obs.astype(float))
                fits = np.allclose(parts.variance, (parts.features**2).sum(axis=1), 1e-4, 1e-30)
        elif self._last[-1] - obs[-1] in (0, 1):  # a missed step is another mistake
            self.steps_left -= 1
            changed = problem.unpack(obs != self._last)
            for name in problem.layout:
                own = worker if name in ("c", "d") else item
                fits &= bool((np.nonzero(changed[name])[0] == own).all())
        self._last = obs
        if not fits:
            self.steps_left = 0
            raise built_for_other(problem)
