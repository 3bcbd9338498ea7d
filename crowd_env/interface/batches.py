"""Environments whose action scores the items. The highest go to a new worker, as one round."""

import heapq
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces

from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import TIE, Answers, accuracy
from crowd_env.core.engine import Engine
from crowd_env.core.spec import Spec
from crowd_env.errors import InputError
from crowd_env.interface.single import CrowdEnv, Step
from crowd_env.interface.stepper import EXPECTED_ACCURACY, REWARD, Stepper
from crowd_env.interface.vector import CrowdVectorEnv, Info
from crowd_env.jit import allocating, jit


@allocating
def _send(engine: Engine, env_index: int, scores: np.ndarray, batch: np.ndarray) -> float:
    """Request the items that score highest, and return the reward. Ties go to the lowest index.

    The rows of `batch` become the items, best first, and their labels, padded with -1.
    """
    episode = engine.episodes[env_index]
    size = engine.queue.round_size
    count, worker = min(size, episode.remaining), episode.answers // size
    best = [(scores[item], -item) for item in range(count)]
    heapq.heapify(best)
    for item in range(count, len(scores)):
        if scores[item] > best[0][0]:
            heapq.heapreplace(best, (scores[item], -item))
    for place in range(size - 1, -1, -1):
        batch[0, place], batch[1, place] = -heapq.heappop(best)[1] if place < count else -1, -1
    for place in range(count):
        batch[1, place] = engine.request(env_index, batch[0, place], worker)[1]
    return float(engine.deliver(env_index, count))


@jit
def _send_one(engine: Engine, scores: np.ndarray, batch: np.ndarray) -> float:
    return _send(engine, 0, scores, batch)


@jit
def _send_all(stepper: Stepper, scores: np.ndarray, batches: np.ndarray) -> int:
    """Step every episode, or restart it if it had ended. Returns how many end."""
    engine, numbers = stepper.engine, stepper.numbers
    for env_index in range(len(scores)):
        if not stepper.over[env_index]:
            reward = _send(engine, env_index, scores[env_index], batches[env_index])
            numbers[REWARD, env_index] = reward
            numbers[EXPECTED_ACCURACY, env_index] = engine.expected_accuracy(env_index)
    return stepper.autoreset()


def _checked_scores(action: Any, space: spaces.Space) -> np.ndarray:
    scores = np.asarray(action)
    if scores.shape != space.shape or scores.dtype.kind not in "biuf" or not abs(scores).max() <= 1:
        raise InputError(f"The action {reprlib.repr(action)} is not in {space}.")
    return np.array(scores, np.float64, order="C")


def _conclude(spec: Spec, engine: Engine, env_index: int) -> tuple[float, float, float]:
    """Aggregate an episode's log. Returns the expected accuracy, the accuracy and the reward.

    The expectation is over the truth, given the answers and who gave them. Unlike an aggregator's
    own confidence, it cannot be raised without being right more often. A user's crowd has no
    such oracle, and there the accuracy stands in for its own mean.
    """
    truth, size = engine.crowd.truth[env_index], engine.queue.round_size
    item, worker, label = engine.queue.log[env_index, : engine.episodes[env_index].answers].T.copy()
    n_workers, gold = max(-(-len(item) // size), 1), np.full(len(truth), -1, np.int32)
    answers = Answers(item, worker, label, len(truth), n_workers, 2, gold)
    found = find_aggregator(str(spec.aggregator))(answers).probabilities
    expected = right = accuracy(found, truth)
    if hasattr(engine.crowd, "oracle"):
        padding = (0, n_workers * size - len(item))
        rows = (
            np.pad(each, padding, constant_values=-1).reshape(-1, size) for each in (item, label)
        )
        belief, lead = engine.crowd.oracle(env_index, *rows), found[:, 1] - found[:, 0]
        expected = float(0.5 + np.mean(np.sign(lead) * (np.abs(lead) > TIE) * (belief - 0.5)))
    return expected, right, len(truth) * ((right if spec.reward == "true" else expected) - 0.5)


class BatchEnv(CrowdEnv):
    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        super().__init__(render_mode, **arguments)
        self._step = _send_one.bind(self._engine, small=self._small)

    def scores(self) -> dict[str, float]:
        if self.crowd_spec.aggregator is None:
            return super().scores()
        expected, right, _ = _conclude(self.crowd_spec, self._engine, 0)
        return {"expected_accuracy": expected, "accuracy": right}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        obs, _ = super().reset(seed=seed, options=options)
        return obs, {name: np.full(self.problem.batch, -1) for name in ("items", "labels")}

    def step(self, action: Any) -> Step:
        self._check_running()
        scores = _checked_scores(action, self.action_space)
        batch, self._over = np.empty((2, self.problem.batch), np.int64), True
        reward = self._step.call(scores, batch)
        self._over = bool(self._engine.is_over(0))
        info: dict[str, Any] = {"items": batch[0], "labels": batch[1]}
        if self._over and self.crowd_spec.aggregator:
            verdict = _conclude(self.crowd_spec, self._engine, 0)
            info["expected_accuracy"], info["accuracy"], reward = verdict
        elif self._over:
            info |= self.scores()
        return self.observation(), reward, self._over, False, info


class BatchVectorEnv(CrowdVectorEnv):
    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self._step = _send_all.bind(self._stepper, small=self._small)
        self._batches = np.zeros((self.num_envs, 2, self.problem.batch), np.int64)

    def _advance(self, actions: Any) -> int:
        scores, self._started = _checked_scores(actions, self.action_space), False
        ended, self._started = self._step.call(scores, self._batches), True
        spec, numbers = self.crowd_spec, self._stepper.numbers
        for env_index in np.flatnonzero(self._stepper.over).tolist() if spec.aggregator else ():
            numbers[:, env_index] = _conclude(spec, self._engine, env_index)
        return ended

    def _info(self, copy: Any) -> Info:
        self._batches[self._engine.episodes["answers"] == 0] = -1
        info = {"items": self._batches[:, 0].copy(), "labels": self._batches[:, 1].copy()}
        info |= {f"_{name}": self._all.copy() for name in info}
        if (over := self._stepper.over).any():
            info["expected_accuracy"] = self._stepper.numbers[EXPECTED_ACCURACY] * over
            info["_expected_accuracy"] = over.copy()
        return info
