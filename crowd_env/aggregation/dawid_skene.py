"""Dawid and Skene's (1979) EM: one confusion matrix per worker."""

import math

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_cells
from crowd_env.aggregation.grouped import SAFE_FACTORS, Grouped, by_item, unfold
from crowd_env.aggregation.majority import agreement, vote_shares
from crowd_env.checks import number, whole
from crowd_env.jit import inline, jit

FLOOR = 1e-10  # added to every count, so that no answer is impossible

# Tables are true class by cell, where an answer's cell is worker * classes + label.


@inline
def _count(
    cells: np.ndarray, first: int, end: int, k: int, weight: float, counts: np.ndarray
) -> None:
    for n in range(np.uint64(first), np.uint64(end)):
        counts[k, cells[n]] += weight


@inline
def _likelihood(cells: np.ndarray, first: int, end: int, k: int, chance: np.ndarray) -> float:
    product = 1.0
    for n in range(np.uint64(first), np.uint64(end)):
        product *= chance[k, cells[n]]
    return product


@jit
def _maximise(counts: np.ndarray, chance: np.ndarray) -> None:
    """The M step: each row of each worker's counts, scaled to sum to 1. Empties the counts."""
    size = len(counts)
    for k in range(size):
        for first in range(0, counts.shape[1], size):
            total = size * FLOOR
            for cell in range(first, first + size):
                total += counts[k, cell]
            for cell in range(first, first + size):
                chance[k, cell] = (counts[k, cell] + FLOOR) / total
                counts[k, cell] = 0.0


@jit
def _expect(
    answers: Grouped,
    cells: np.ndarray,
    chance: np.ndarray,
    sizes: np.ndarray,
    probabilities: np.ndarray,
    counts: np.ndarray,
) -> float:
    """The E step, which also gathers the next `counts` and `sizes`. Returns the largest change."""
    size, moved = len(sizes), 0.0
    belief, logs, shares = np.empty(size), np.zeros(size), np.empty(size)
    for k in range(size):
        shares[k], sizes[k] = sizes[k] + FLOOR, 0.0
    for item in range(len(probabilities)):
        first, end, gold = answers.start[item], answers.start[item + 1], answers.gold[item]
        if end - first <= SAFE_FACTORS:
            for k in range(size):
                belief[k] = shares[k] * _likelihood(cells, first, end, k, chance)
        else:
            for k in range(size):
                belief[k] = shares[k]
                for n in range(first, end, SAFE_FACTORS):
                    stop = min(n + SAFE_FACTORS, end)
                    logs[k] += math.log(_likelihood(cells, n, stop, k, chance))
            unfold(belief, logs)
        total = 0.0
        for k in range(size):
            total += belief[k]
        for k in range(size):
            probability = belief[k] / total if gold < 0 else 1.0 * (k == gold)
            moved = max(moved, abs(probability - probabilities[item, k]))
            probabilities[item, k] = probability
            sizes[k] += probability
            _count(cells, first, end, k, probability, counts)
    return moved


@jit
def _iterate(
    answers: Grouped, n_workers: int, probabilities: np.ndarray, iterations: int, tolerance: float
) -> None:
    size = probabilities.shape[1]
    cells, sizes = np.empty(len(answers.label), np.uint32), np.zeros(size)
    counts, chance = np.zeros((size, n_workers * size)), np.zeros((size, n_workers * size))
    for n in range(len(cells)):
        cells[n] = answers.worker[n] * size + answers.label[n]
    for item in range(len(probabilities)):
        first, end = answers.start[item], answers.start[item + 1]
        for k in range(size):
            sizes[k] += probabilities[item, k]
            _count(cells, first, end, k, probabilities[item, k], counts)
    for _ in range(iterations):
        _maximise(counts, chance)
        if _expect(answers, cells, chance, sizes, probabilities, counts) < tolerance:
            break


def fit(answers: Answers, iterations: int = 100, tolerance: float = 1e-4) -> Fit:
    """Start from the vote, and stop once no probability moves by `tolerance`."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    check_cells(
        f"The matrices of {answers.n_workers:,} workers and {answers.n_classes:,} classes",
        answers.n_workers * answers.n_classes**2,
        "Use bayes-ds or one-coin.",
    )
    probabilities = vote_shares(answers)
    _iterate(by_item(answers), answers.n_workers, probabilities, iterations, tolerance)
    return Fit(probabilities, agreement(answers, probabilities))
