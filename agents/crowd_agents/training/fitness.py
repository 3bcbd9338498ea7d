"""Whole episodes of a graph kernel, and their scores with little noise.

Labels are judged by each item's posterior given the answers and the crowd's hidden parameters. The
chance that a label is right under it has the same mean as whether it is right, and less variance
(Rao-Blackwell). Unlike a policy's own confidence, it cannot be gamed.
"""

from typing import Any

import numpy as np

from crowd_agents.networks.graph_kernel import GraphKernel, graph_kernel
from crowd_env.core.problem import Problem, compact
from crowd_env.jit import jit
from crowd_env.models.annotators.crowd import HARD, AnnotatorCrowd
from crowd_env.models.workers.propagation import GRID, on_grid
from crowd_policies.runtime.rollout import Rollout
from crowd_policies.runtime.task import Task


def _products(rows: np.ndarray, factors: np.ndarray, count: int) -> np.ndarray:
    """The product of the `factors` of each of `count` rows, scaled to a maximum of 1."""
    width = factors.shape[1]
    cells = (rows[:, None] * width + np.arange(width)).ravel()
    logs = np.bincount(cells, np.log(factors + 1e-300).ravel(), count * width).reshape(-1, width)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def _of_annotators(problem: Problem, crowd: AnnotatorCrowd, answers: np.ndarray) -> np.ndarray:
    item, worker, label = answers.astype(np.int64)
    n_items, size, n_groups = problem.n_items, problem.n_classes, crowd.group_confusion.shape[1]
    likelihood, shares = crowd.confusion[0, worker, :, label], crowd.shares[0]
    direct, group = crowd.sees_truth[0, worker], crowd.group[worker]
    member, alone = ~direct & (group >= 0), ~direct & (group < 0)
    rows = item[member] * n_groups + group[member]
    views = _products(rows, likelihood[member], n_items * n_groups).reshape(n_items, n_groups, size)
    of_groups = np.einsum("igv,gkv->igk", views, crowd.group_confusion[0]).reshape(-1, size)
    clear = np.concatenate([likelihood[alone], of_groups])
    blurred = (1 - crowd.hard_noise) * clear + crowd.hard_noise * (clear @ shares)[:, None]
    sources = np.concatenate([item[alone], np.arange(n_items).repeat(n_groups)])
    hard = crowd.settings[0, HARD]
    states = _products(sources, np.hstack([clear, blurred]), n_items)
    states *= np.concatenate([(1 - hard) * shares, hard * shares])
    classes = states @ crowd.truth_given_state[0].reshape(-1, size)
    return classes * _products(item[direct], likelihood[direct], n_items)


def _of_coins(problem: Problem, rho: np.ndarray, answers: np.ndarray) -> np.ndarray:
    item, worker, label = answers.astype(np.int64)
    factors = 1 + np.outer((2 * label - 1) * (2 * rho[worker] - 1), GRID)
    weights = _products(item, factors, problem.n_items) * on_grid(compact(problem.prior))
    return weights.reshape(problem.n_items, 2, -1).sum(axis=2)


def chances_of_truth(
    problem: Problem, crowd: Any, answers: np.ndarray, has_prior: bool
) -> np.ndarray | None:
    """Items by classes, for the first sub-environment. None where the crowd's law is not known."""
    if isinstance(crowd, AnnotatorCrowd):
        weights = _of_annotators(problem, crowd, answers)
    elif has_prior and problem.prior_family == "beta" and hasattr(crowd, "rho"):
        weights = _of_coins(problem, crowd.rho[0], answers)
    else:
        return None
    return weights / weights.sum(axis=1, keepdims=True)


@jit
def _conclude(kernel: GraphKernel, labels: np.ndarray) -> None:
    for item in range(len(labels)):
        labels[item] = kernel.summary.reader.leader(item)


class Fitness:
    """Plays one episode at a time, and keeps its answers and its hidden values for scoring."""

    def __init__(self, task: Task, weights: np.ndarray) -> None:
        self.problem = problem = task.problem
        self.follows_prior = all(task.arguments.get(own) is None for own in ("true_prior", "theta"))
        self.engine = task.spec.engine(1, whole_log=True)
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
