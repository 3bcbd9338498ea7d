"""Whole episodes of a graph kernel, as fast as they go, and their scores with little noise."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowd_agents.networks.graph_kernel import GraphKernel, graph_kernel
from crowd_agents.training.posterior import chances_of_truth
from crowd_env.jit import compiled, jit
from crowd_policies.runtime.rollout import Rollout
from crowd_policies.runtime.task import Task


@compiled
class NoBelief(NamedTuple):
    """A kernel keeps its own belief, so the engine's would only double the work."""

    n_items: int

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        return 0.0

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        """The kernel reads only prices from the observation."""

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        return 0.0

    def credit(self, env_index: int, item: int, truth: int) -> float:
        return 0.0


@jit
def _conclude(kernel: GraphKernel, labels: np.ndarray) -> None:
    for item in range(len(labels)):
        labels[item] = kernel.summary.reader.leader(item)


class Fitness:
    """Plays one episode at a time, and keeps its answers and its hidden values for scoring."""

    def __init__(self, task: Task, weights: np.ndarray) -> None:
        self.problem = problem = task.problem
        self.follows_prior = all(task.arguments.get(own) is None for own in ("true_prior", "theta"))
        nothing: Any = NoBelief(problem.n_items)
        self.engine = replace(task.spec, belief=lambda _: nothing).engine(1, whole_log=True)
        self.kernel, self.played = graph_kernel(problem, weights), task.blank(1, with_history=True)
        self._rollout = Rollout(problem, self.engine, self.kernel)
        self._conclude = _conclude.bind(self.kernel)

    def __call__(self, weights: np.ndarray, key: int) -> float:
        """Less the expected loss of the kernel's own labels, and the worth of the money spent."""
        problem, labels = self.problem, np.zeros(self.problem.n_items, np.int64)
        self.kernel.weights[:] = weights
        self._rollout(np.array([key]), self.played)
        self._conclude.call(labels)
        (answers,), (truth,) = self.played.answers(), self.played.truth
        chances = chances_of_truth(problem, self.engine.crowd, answers, self.follows_prior)
        if chances is None:
            chances, labels = np.eye(problem.n_classes)[truth[truth >= 0]], labels[truth >= 0]
        loss = problem.loss.risks(chances)[np.arange(len(labels)), labels].mean()
        return -float(loss + problem.cost_weight * self.played.spent[0] / problem.n_items)
