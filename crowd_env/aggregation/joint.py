"""`joint`: the posterior of Chen, Lin and Zhou's worker model, given all answers at once."""

import functools
from typing import Any

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_cells, check_two_classes
from crowd_env.beliefs.propagation import GRID, SIZE, AnswerGraph, answer_graph, mean_of, on_grid
from crowd_env.checks import prior_rows
from crowd_env.jit import jit

MAX_SWEEPS = 100


@jit
def _moved(weights: np.ndarray, means: np.ndarray) -> float:
    """Bring `means` up to date, and return the largest change."""
    moved = 0.0
    for row in range(len(means)):
        before, means[row] = means[row], mean_of(weights[row])
        moved = max(moved, abs(means[row] - before))
    return moved


@jit
def _settle(graph: AnswerGraph) -> None:
    items, workers = np.zeros(len(graph.items)), np.zeros(len(graph.workers))
    for _ in range(MAX_SWEEPS):
        for index in range(len(graph.edges)):
            graph.reread(index)
        if max(_moved(graph.items, items), _moved(graph.workers, workers)) < 1e-6:
            break


@functools.lru_cache(maxsize=2)
def _weights(prior: bytes) -> np.ndarray:
    """A benchmark asks for the same two priors in every episode."""
    return on_grid(np.frombuffer(prior).reshape(-1, 2))


def fit(answers: Answers, prior: Any = (1, 1), worker_prior: Any = (4, 1)) -> Fit:
    """Beta priors on each item's bias and each worker's reliability: a pair, or one for each."""
    check_two_classes(answers, "joint")
    n_items, n_workers = answers.n_items, answers.n_workers
    if answers.n_classes == 1:
        return Fit(np.ones((n_items, 1)), np.ones(n_workers))
    pairs, edge = np.unique(
        answers.item * np.int64(n_workers) + answers.worker, return_inverse=True
    )
    cells = (len(pairs) + n_items + n_workers) * SIZE
    check_cells("The grids of joint", cells, "Use bayes-ds.")
    items = _weights(prior_rows("prior", prior, n_items).tobytes())
    workers = _weights(prior_rows("worker_prior", worker_prior, n_workers, row="worker").tobytes())
    possible = (answers.gold[:, None] < 0) | (answers.gold[:, None] == (GRID > 0))
    items = items * possible
    items /= items.sum(axis=1, keepdims=True)
    graph = answer_graph(items, np.broadcast_to(workers, (n_workers, SIZE)), len(pairs))
    graph.edges["item"], graph.edges["worker"] = np.divmod(pairs, n_workers)
    graph.edges["ones"] = np.bincount(edge, answers.label, len(pairs))
    graph.edges["zeros"] = np.bincount(edge, 1 - answers.label, len(pairs))
    _settle(graph)
    halves = (graph.items * possible).reshape(n_items, 2, -1).sum(axis=2)
    mean = graph.workers @ GRID
    spread = np.sqrt(np.maximum(graph.workers @ GRID**2 - mean**2, 0))
    return Fit(halves / halves.sum(axis=1, keepdims=True), (1 + mean) / 2, spread / 2)
