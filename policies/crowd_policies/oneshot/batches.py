"""Policies whose action scores the items: `random`, `regular`, and the base of those that learn."""

import abc
import copy
from typing import Any

import numpy as np

from crowd_env.checks import number
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_policies.runtime.player import MISSED_STEP
from crowd_policies.runtime.reports import built_for_other, mask_of, seeds_for


class RandomBatches:
    """Every batch is a fresh random choice of items, so some items get few labels."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._random = problem, np.random.default_rng(0)
        self._seed: Any = 0
        self._copies: list[RandomBatches] = []

    def reset(self, seed: Any = None) -> None:
        """Without a seed, random choices go on from the last episode."""
        if seed is not None:
            self._seed, self._copies = seed, []
            self._random = np.random.default_rng(seed)

    def scores(self, obs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        """The action for one observation."""
        return self._random.random(self.problem.n_items, np.float32)

    def act(self, obs: Any, info: dict[str, Any]) -> np.ndarray:
        """The action for an observation. A mask has an entry for each item, and ranks it last."""
        obs = np.asarray(obs)
        if obs.ndim > 2 or obs.shape[-1:] != (self.problem.observation_size,):
            raise built_for_other(self.problem)
        mask = mask_of(info, (*obs.shape[:-1], self.problem.n_items))
        scores = self.scores(obs, info) if obs.ndim == 1 else self._scores_of_batch(obs, info)
        return scores if mask is None else np.where(mask, scores, np.float32(-1))

    def _scores_of_batch(self, obs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        """Each sub-environment is played by a copy."""
        if len(self._copies) != len(obs):
            self._copies = []
            copies = [copy.copy(self) for _ in obs]
            for own, seed in zip(copies, seeds_for(self._seed, len(obs))):
                own.reset(seed)
            self._copies = copies
        rows: dict[str, Any] = {name: info[name] for name in ("items", "labels") if name in info}
        infos = [{name: rows[name][n] for name in rows} for n in range(len(obs))]
        return np.array([own.scores(obs[n], infos[n]) for n, own in enumerate(self._copies)])


class RegularBatches(RandomBatches):
    """A random choice among the items with the fewest labels: a random regular graph."""

    def scores(self, obs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        parts = self.problem.unpack(obs)
        asked = parts.positive + parts.negative
        ahead = asked - asked.min()
        return (super().scores(obs, info) / 2 - ahead) / (ahead.max() + 1)


class LearningBatches(RandomBatches, abc.ABC):
    """The next worker gets the items with the smallest margins, and a share `anchors` of others.

    Those are drawn from the surer half: a worker who meets only uncertain items cannot be told
    from a spammer.
    """

    def __init__(self, problem: Problem, anchors: float) -> None:
        super().__init__(problem)
        self._anchors = int(number("anchors", anchors, 0, 1, "[)") * (problem.batch + 1e-9))
        self._remaining: float | None = None
        self._workers, self._last = 0, np.zeros((2, 0), np.int64)

    @abc.abstractmethod
    def begin(self) -> None:
        """A new episode starts."""

    @abc.abstractmethod
    def learn(self, worker: int, answers: np.ndarray) -> None:
        """Take in a whole batch, as a row of items and a row of labels."""

    @abc.abstractmethod
    def margins(self) -> np.ndarray:
        """How sure each item is, from 0 up."""

    def reset(self, seed: Any = None) -> None:
        super().reset(seed)
        self._remaining = None

    def _observe(self, remaining: float, items: np.ndarray, labels: np.ndarray) -> None:
        problem, shape = self.problem, (self.problem.batch,)
        whole = items.dtype.kind in "iu" and labels.dtype.kind in "iu"
        if not (whole and items.shape == labels.shape == shape and remaining <= problem.budget):
            raise built_for_other(problem)
        answers = np.array([items, labels], np.int64)
        if items[0] < 0:
            self.begin()
            self._workers = 0
        elif remaining == 0 and self._remaining is not None:
            pass  # the last batch, which no decision follows
        elif self._remaining == remaining + problem.batch and remaining > 0:
            if answers.min() < 0 or items.max() >= problem.n_items or labels.max() > 1:
                raise built_for_other(problem)
            self.learn(self._workers, answers)
            self._workers += 1
        elif self._remaining != remaining or not np.array_equal(self._last, answers):
            raise InputError(MISSED_STEP)
        self._remaining, self._last = remaining, answers

    def scores(self, obs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        if "items" not in info or "labels" not in info:
            raise InputError("act() needs the environment's info, with items and labels.")
        self._observe(float(obs[-1]), np.asarray(info["items"]), np.asarray(info["labels"]))
        margin = self.margins() + super().scores(obs, info) / 1000  # ties at random
        scores = (1 / (2 + margin)).astype(np.float32)
        uncertain = min(len(scores) // 2, len(scores) - self._anchors)
        surer = np.argpartition(margin, uncertain)[uncertain:]
        scores[self._random.choice(surer, self._anchors, replace=False)] = 1
        return scores
