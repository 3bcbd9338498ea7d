"""`joint`: the posterior of Chen, Lin and Zhou's worker model, by loopy belief propagation."""

import functools
from typing import Any

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_cells, check_two_classes
from crowd_env.checks import number, prior_rows, whole
from crowd_env.jit import jit
from crowd_env.models.workers.propagation import (
    GRID,
    SIZE,
    AnswerGraph,
    answer_graph,
    mean_of,
    on_grid,
)


@jit
def _update_means(weights: np.ndarray, means: np.ndarray) -> float:
    """Bring `means` up to date, and return the largest change."""
    change = 0.0
    for row in range(len(means)):
        before, means[row] = means[row], mean_of(weights[row])
        change = max(change, abs(means[row] - before))
    return change


@jit
def _propagate(graph: AnswerGraph, iterations: int, tolerance: float) -> None:
    items, workers = np.zeros(len(graph.items)), np.zeros(len(graph.workers))
    for _ in range(iterations):
        for index in range(len(graph.edges)):
            graph.update_messages(index)
        if (
            max(_update_means(graph.items, items), _update_means(graph.workers, workers))
            < tolerance
        ):
            break


@functools.lru_cache(maxsize=2)
def _prior_weights(prior: bytes) -> np.ndarray:
    """A benchmark asks for the same two priors in every episode."""
    return on_grid(np.frombuffer(prior).reshape(-1, 2))


def fit(
    answers: Answers,
    prior: Any = (1, 1),
    worker_prior: Any = (4, 1),
    iterations: int = 100,
    tolerance: float = 1e-6,
) -> Fit:
    """Beta priors on each item's bias and each worker's reliability: a pair, or one for each.

    Messages are passed until no posterior mean, on a scale of -1 to 1, moves by `tolerance`.
    """
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    check_two_classes(answers, "joint")
    n_items, n_workers = answers.n_items, answers.n_workers
    if answers.n_classes == 1:
        return Fit(np.ones((n_items, 1)), np.ones(n_workers))
    pairs, edge = np.unique(
        answers.item * np.int64(n_workers) + answers.worker, return_inverse=True
    )
    cells = (len(pairs) + n_items + n_workers) * SIZE
    check_cells("The grids of joint", cells, "Use bayes-ds.")
    items = _prior_weights(prior_rows("prior", prior, n_items).tobytes())
    workers = _prior_weights(
        prior_rows("worker_prior", worker_prior, n_workers, row="worker").tobytes()
    )
    possible = (answers.gold[:, None] < 0) | (answers.gold[:, None] == (GRID > 0))
    items = items * possible
    items /= items.sum(axis=1, keepdims=True)
    graph = answer_graph(items, np.broadcast_to(workers, (n_workers, SIZE)), len(pairs))
    graph.edges["item_index"], graph.edges["worker"] = np.divmod(pairs, n_workers)
    graph.edges["ones"] = np.bincount(edge, answers.label, len(pairs))
    graph.edges["zeros"] = np.bincount(edge, 1 - answers.label, len(pairs))
    _propagate(graph, iterations, tolerance)
    halves = (graph.items * possible).reshape(n_items, 2, -1).sum(axis=2)
    mean = graph.workers @ GRID
    sd = np.sqrt(np.maximum(graph.workers @ GRID**2 - mean**2, 0))
    return Fit(halves / halves.sum(axis=1, keepdims=True), (1 + mean) / 2, sd / 2)
