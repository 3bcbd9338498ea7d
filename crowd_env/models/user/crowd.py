"""A user's `Crowd`, written in plain Python, behind the engine."""

import reprlib
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.protocols import Crowd
from crowd_env.core.randomness import ANSWER, ITEM
from crowd_env.errors import InputError, raised_by
from crowd_env.jit import compiled, in_python
from crowd_env.models.features.crowd import draw_feature


def _are_classes(values: np.ndarray, lowest: int, n_classes: int) -> bool:
    numeric = values.dtype.kind in "biuf"
    return numeric and bool(((values >= lowest) & (values < n_classes) & (values % 1 == 0)).all())


@compiled
class PythonCrowd(NamedTuple):
    """One of the user's objects for each sub-environment. What they return is checked here."""

    problem: Problem
    crowds: list[Crowd]
    asked: list[Counter[tuple[int, int]]]
    tells_worker: bool
    keys: np.ndarray
    features: np.ndarray
    """Each sub-environment's, flat. There are none unless the episode draws them."""
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.reset_crowd(env_index, key)
        count = self.features.shape[1]
        for n in range(count):
            obs[len(obs) - 1 - count + n] = self.features[env_index, n]

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        return worker if self.tells_worker else -1, self.ask(env_index, item, worker)

    @in_python
    def reset_crowd(self, env_index: int, key: int) -> None:
        crowd, problem = self.crowds[env_index], self.problem
        self.keys[env_index] = key
        self.asked[env_index].clear()
        with raised_by("crowd", crowd):
            truth = np.asarray(crowd.reset(np.random.default_rng([ITEM, key])))
        if truth.shape != (problem.n_items,) or not _are_classes(truth, -1, problem.n_classes):
            raise InputError(
                f"{type(crowd).__name__}.reset must return the true class of each of the "
                f"{problem.n_items:,} items, from 0 to {problem.n_classes - 1}, not "
                f"{reprlib.repr(truth.tolist())}."
            )
        self.truth[env_index] = truth
        if self.features.size:
            self.features[env_index] = self._features_of(crowd, key).ravel()

    def _features_of(self, crowd: Any, key: int) -> np.ndarray:
        shape = self.problem.n_items, self.problem.n_features
        if not hasattr(crowd, "features"):
            return np.array([draw_feature(key, i, j, shape[1]) for i, j in np.ndindex(shape)])
        features = np.asarray(crowd.features, float)
        if features.shape != shape or not np.isfinite(features).all():
            raise InputError(f"{type(crowd).__name__}.features must be {shape} finite numbers.")
        return features

    @in_python
    def ask(self, env_index: int, item: int, worker: int) -> int:
        crowd, pair, asked = self.crowds[env_index], (int(item), int(worker)), self.asked[env_index]
        rng = np.random.default_rng([ANSWER, *pair, asked[pair], self.keys[env_index]])
        asked[pair] += 1
        with raised_by("crowd", crowd):
            label: Any = crowd.answer(*pair, rng)
        if label is None and self.problem.priced:
            return -1
        size = self.problem.n_classes
        plain = isinstance(label, int | np.integer) and 0 <= label < size
        if not plain and (np.ndim(label) or not _are_classes(np.asarray(label), 0, size)):
            hint = " Workers can decline in CrowdMarket-v0 alone." if label is None else ""
            raise InputError(
                f"{type(crowd).__name__}.answer must return a class from 0 to {size - 1}, "
                f"not {reprlib.repr(label)}.{hint}"
            )
        return int(label)

    def hidden(self, env_index: int) -> dict[str, Any]:
        return dict(getattr(self.crowds[env_index], "hidden", {}))


def python_crowd(
    factory: Callable[[Problem], Crowd], problem: Problem, draws_features: bool, num_envs: int
) -> PythonCrowd:
    with raised_by("crowd", factory):
        crowds = [factory(problem) for _ in range(num_envs)]
    if not isinstance(crowds[0], Crowd):
        raise InputError(
            f"A crowd needs reset(rng) and answer(item, worker, rng). {crowds[0]!r} lacks one."
        )
    if len(set(map(id, crowds))) < num_envs:
        raise InputError("crowd must make a new object in each call: one for each episode.")
    return PythonCrowd(
        problem,
        crowds,
        [Counter() for _ in range(num_envs)],
        problem.picks_workers or problem.picks_batches,
        np.zeros(num_envs, np.int64),
        np.zeros((num_envs, problem.n_items * problem.n_features * draws_features)),
        np.zeros((num_envs, problem.n_items), np.int32),
    )
