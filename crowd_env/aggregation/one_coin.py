"""The one-coin model by EM: a worker is right with one chance, and otherwise errs evenly."""

import numpy as np

from crowd_env.aggregation.base import Answers, Fit
from crowd_env.aggregation.grouped import Grouped, begin, by_item, normalise
from crowd_env.aggregation.majority import vote_shares
from crowd_env.checks import number, whole
from crowd_env.jit import jit


@jit
def _estimate_workers(answers: Grouped, probabilities: np.ndarray, n_workers: int) -> np.ndarray:
    n_classes = probabilities.shape[1]
    right, given = np.full(n_workers, 0.5 + 0.5 / n_classes), np.ones(n_workers)
    for item in range(len(probabilities)):
        for n in range(answers.start[item], answers.start[item + 1]):
            right[answers.worker[n]] += probabilities[item, answers.label[n]]
            given[answers.worker[n]] += 1
    return right / given


@jit
def _estimate_items(answers: Grouped, quality: np.ndarray, probabilities: np.ndarray) -> float:
    n_classes = probabilities.shape[1]
    odds = quality * (n_classes - 1) / (1 - quality)
    belief, even, moved = np.empty(n_classes), np.ones(n_classes), 0.0
    for item in range(len(probabilities)):
        begin(belief, even, answers.gold[item])
        for n in range(answers.start[item], answers.start[item + 1]):
            belief[answers.label[n]] *= odds[answers.worker[n]]
            normalise(belief)
        normalise(belief)
        for k in range(n_classes):
            moved = max(moved, abs(belief[k] - probabilities[item, k]))
            probabilities[item, k] = belief[k]
    return moved


def fit(answers: Answers, iterations: int = 100, tolerance: float = 1e-4) -> Fit:
    """Start from the vote, and stop once no probability moves by `tolerance`."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    grouped, probabilities = by_item(answers), vote_shares(answers)
    if answers.n_classes == 1:
        return Fit(probabilities, np.ones(answers.n_workers))
    for _ in range(iterations):
        quality = _estimate_workers(grouped, probabilities, answers.n_workers)
        if _estimate_items(grouped, quality, probabilities) < tolerance:
            break
    return Fit(probabilities, quality)
