"""A user's `Belief`, written in plain Python, behind the engine."""

import keyword
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.protocols import EFFECTS, Belief
from crowd_env.errors import InputError, raised_by
from crowd_env.jit import compiled, in_python

PUBLIC_PARTS = ("features", "prices")  # which follow any belief in the observation
TIE = 1e-12
LARGEST = float(np.finfo(np.float32).max)


def _made(factory: Callable[[Problem], Belief], problem: Problem) -> Any:
    with raised_by("belief", factory):
        belief = factory(problem)
    if not isinstance(belief, Belief):
        raise InputError(
            "A belief needs reset(), update(item, worker, label) and probabilities(). "
            f"{belief!r} lacks one."
        )
    return belief


def _reset(belief: Any, problem: Problem, features: np.ndarray) -> None:
    with raised_by("belief", belief):
        belief.reset(*[features.reshape(problem.n_items, -1).copy()] if features.size else [])


def _read(belief: Any, problem: Problem) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The belief's probabilities, and the parts of its observation."""
    name, shape = type(belief).__name__, (problem.n_items, problem.n_classes)
    with raised_by("belief", belief):
        found = np.asarray(belief.probabilities(), float)
        shown = belief.observation() if hasattr(belief, "observation") else {"probabilities": found}
        parts = {key: np.asarray(part, float) for key, part in shown.items()}
    if found.shape != shape or not (found.min() >= 0 and abs(found.sum(axis=1) - 1).max() < 1e-4):
        raise InputError(
            f"{name}.probabilities must return {shape[0]:,} rows of {shape[1]} probabilities, "
            "each with a sum of 1."
        )
    if not all(abs(part).max(initial=0) <= LARGEST for part in parts.values()):
        raise InputError(f"{name}.observation must return finite numbers.")
    return found, parts


def layout_of(factory: Callable[[Problem], Belief], problem: Problem) -> dict[str, tuple[int, ...]]:
    """The names and the shapes of the parts of the belief's observation."""
    belief = _made(factory, problem)
    _reset(belief, problem, np.ones(problem.n_items * problem.n_features))
    layout = {name: part.shape for name, part in _read(belief, problem)[1].items()}
    for name in map(str, layout):
        usable = name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_")
        if not usable or name in ("remaining", *PUBLIC_PARTS):
            raise InputError(f"A part of an observation cannot be called {name!r}. Rename it.")
    return layout


@compiled
class PythonBelief(NamedTuple):
    """One of the user's objects for each sub-environment, read again after every answer."""

    problem: Problem
    beliefs: list[Any]
    probabilities: np.ndarray
    merits: np.ndarray
    """Like `probabilities`: a constant less the expected loss of each label."""
    effects: np.ndarray
    shown: np.ndarray
    """Each sub-environment's part of the observation."""
    features: np.ndarray

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        for n in range(len(self.features)):
            self.features[n] = obs[len(obs) - 1 - len(self.features) + n]
        return self.reset_belief(env_index)

    @in_python
    def reset_belief(self, env_index: int) -> float:
        _reset(self.beliefs[env_index], self.problem, self.features)
        self._refresh(env_index)
        return self._right_labels(env_index)

    def _right_labels(self, env_index: int) -> float:
        """Their expected number."""
        labels = self.merits[env_index].argmax(axis=1)
        return float(self.probabilities[env_index, np.arange(len(labels)), labels].sum())

    def _refresh(self, env_index: int) -> None:
        belief = self.beliefs[env_index]
        self.probabilities[env_index], parts = _read(belief, self.problem)
        flat = np.concatenate([part.ravel() for part in parts.values()])
        if len(flat) != self.shown.shape[1]:
            raise InputError(f"{type(belief).__name__}.observation must keep its shapes.")
        self.shown[env_index] = flat
        found, loss = self.probabilities[env_index], self.problem.loss
        self.merits[env_index] = found if loss.is_accuracy else -loss.risks(found)

    @in_python
    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        belief = self.beliefs[env_index]
        with raised_by("belief", belief):
            return float(belief.expected_gain(int(item), max(int(worker), 0)))

    @in_python
    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        belief, before = self.beliefs[env_index], self.merits[env_index].max(axis=1)
        right = self._right_labels(env_index)
        with raised_by("belief", belief):
            belief.update(int(item), max(int(worker), 0), int(label))
        self._refresh(env_index)
        after = self.merits[env_index].max(axis=1)
        gain = float(after.sum() - before.sum())
        refit = gain - (after[item] - before[item])
        self.effects[env_index] = self._right_labels(env_index) - right, refit
        return gain

    def affected_items(self, item: int) -> tuple[int, int]:
        return 0, self.probabilities.shape[1]

    def credit(self, env_index: int, item: int, truth: int) -> float:
        merits, tied = self.merits[env_index, item], 0
        for k in range(len(merits)):
            if merits[k] > merits[truth] + TIE:
                return 0.0
            tied += merits[k] >= merits[truth] - TIE
        return 1 / tied

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        self.write_all(env_index, obs)

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for n in range(self.shown.shape[1]):
            obs[n] = self.shown[env_index, n]


def python_belief(
    factory: Callable[[Problem], Belief], problem: Problem, num_envs: int
) -> PythonBelief:
    beliefs = [_made(factory, problem) for _ in range(num_envs)]
    if len(set(map(id, beliefs))) < num_envs:
        raise InputError("belief must make a new object in each call: one for each episode.")
    n_features = problem.n_items * problem.n_features
    n_public = n_features + problem.n_workers * problem.priced
    return PythonBelief(
        problem,
        beliefs,
        np.zeros((num_envs, problem.n_items, problem.n_classes)),
        np.zeros((num_envs, problem.n_items, problem.n_classes)),
        np.zeros(num_envs, EFFECTS),
        np.zeros((num_envs, problem.observation_size - n_public - 1), np.float32),
        np.zeros(n_features),
    )
