"""Scoring a network during training, on episodes that neither training nor benchmarks use."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import crowd_policies
from crowd_agents.play import player
from crowd_agents.settings import variants
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import VALIDATION, episode_keys
from crowd_policies import needs
from crowd_policies.runtime import track
from crowd_policies.runtime.score import BELIEF, score
from crowd_policies.runtime.task import Task


class Validation:
    """The same episodes each time, shared among the variants of the environment."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        each = [track.ARGUMENTS] if settings.track else variants(settings)
        self.tasks = [Task(settings.env_id, own) for own in each]
        count, first = max(settings.validation_episodes, len(self.tasks)), self.tasks[0]
        self.keys = np.array_split(episode_keys(VALIDATION, settings.seed, count), len(self.tasks))
        self.problem, self.metric = first.problem, "accuracy"
        self.baseline, self.aggregator = "okg", BELIEF
        if settings.net == "graph" and needs.coins_and_workers(self.problem):
            self.baseline = self.aggregator = "joint"
        elif settings.net == "graph" or self.problem.priced:
            self.baseline, self.aggregator = "voi", "auto"
        # An exact belief's own figure has the same mean and less noise. Any other can be gamed.
        exact = self.aggregator == BELIEF and all(task.spec.exact_belief for task in self.tasks)
        if first.is_wrapped:  # a wrapper may have set another goal
            self.metric = "return"
        elif exact or not first.spec.has_truth:
            self.metric = "expected_accuracy"

    def _values(self, build: Callable[[Problem], Any], task: Task, keys: np.ndarray) -> np.ndarray:
        scores = score(build, task, keys, [self.aggregator] * (self.metric == "accuracy"))
        if self.metric != "accuracy":
            return scores.extras.get("return", scores.expected_accuracy)
        charge = task.problem.cost_weight * scores.extras.get("spent", 0) / task.problem.n_items
        return 1 - scores.loss[self.aggregator].by_episode - charge

    def of(self, build: Callable[[Problem], Any]) -> float:
        each = [self._values(build, task, keys) for task, keys in zip(self.tasks, self.keys)]
        return float(np.concatenate(each).mean())

    def of_baseline(self) -> float:
        return self.of(partial(crowd_policies.make, self.baseline))

    def of_weights(self, weights: Any) -> float:
        return self.of(partial(player, self.settings, weights))
