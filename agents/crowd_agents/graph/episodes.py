"""Whole episodes of a graph kernel, as fast as they go, and their scores with little noise."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowd_agents.graph.kernel import GraphKernel, graph_kernel
from crowd_agents.graph.oracle import chances_of_truth
from crowd_env.core.spec import Spec
from crowd_env.jit import compiled, jit
from crowd_policies.runtime.player import Kernel
from crowd_policies.runtime.rollout import Rollout, blank_episodes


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


def follows_prior(arguments: dict[str, Any]) -> bool:
    """Whether an environment with these arguments draws its items from the problem's prior."""
    return arguments.get("true_prior") is None and arguments.get("theta") is None


class Episodes:
    """Plays one episode at a time, and keeps its answers and its hidden values for scoring."""

    def __init__(self, spec: Spec, kernel: Kernel, has_prior: bool) -> None:
        """`has_prior` is from `follows_prior`."""
        self.problem, self.has_prior = spec.problem, has_prior
        self.engine = spec.engine(1, whole_log=True)
        self._rollout = Rollout(self.problem, self.engine, kernel)
        self.played = blank_episodes(1, self.problem.n_items, self.problem.most_labels)

    def play(self, key: int) -> np.ndarray:
        """The episode's items, workers and labels."""
        self._rollout(np.array([key]), self.played)
        return self.played.history[0, :, : self.played.labels[0]]

    def score(self, answers: np.ndarray, labels: np.ndarray) -> float:
        """The expected share of right `labels`, less the worth of the money spent."""
        problem, truth = self.problem, self.played.truth[0]
        chances = chances_of_truth(problem, self.engine.crowd, answers, self.has_prior)
        if chances is None:
            right = (labels == truth)[truth >= 0].mean()
        else:
            right = chances[np.arange(len(labels)), labels].mean()
        return float(right - problem.cost_weight * self.played.spent[0] / problem.n_items)


class GraphEpisodes(Episodes):
    def __init__(self, spec: Spec, weights: np.ndarray, has_prior: bool) -> None:
        self.kernel, nothing = graph_kernel(spec.problem, weights), NoBelief(spec.problem.n_items)
        super().__init__(replace(spec, belief=lambda _: nothing), self.kernel, has_prior)  # type: ignore[arg-type, return-value]
        self._conclude = _conclude.bind(self.kernel)

    def fitness(self, weights: np.ndarray, key: int) -> float:
        """The score of these weights, with the labels of the kernel's own posterior."""
        self.kernel.weights[:] = weights
        answers, labels = self.play(key), np.zeros(self.problem.n_items, np.int64)
        self._conclude.call(labels)
        return self.score(answers, labels)
