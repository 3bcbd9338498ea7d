"""Dawid and Skene's (1979) EM: one confusion matrix per worker."""

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_cells
from crowd_env.aggregation.grouped import Grouped, begin, by_item, normalise
from crowd_env.aggregation.majority import agreement, vote_shares
from crowd_env.checks import number, whole
from crowd_env.jit import jit

FLOOR = 1e-10


@jit
def _estimate_workers(answers: Grouped, probabilities: np.ndarray, n_workers: int) -> np.ndarray:
    n_classes = probabilities.shape[1]
    counts = np.full((n_workers, n_classes, n_classes), FLOOR)
    for item in range(len(probabilities)):
        for n in range(answers.start[item], answers.start[item + 1]):
            for k in range(n_classes):
                counts[answers.worker[n], answers.label[n], k] += probabilities[item, k]
    return counts / counts.sum(axis=1).reshape(n_workers, 1, n_classes)


@jit
def _estimate_items(answers: Grouped, chance: np.ndarray, probabilities: np.ndarray) -> float:
    n_classes = probabilities.shape[1]
    belief, shares, moved = np.empty(n_classes), probabilities.sum(axis=0), 0.0
    for item in range(len(probabilities)):
        begin(belief, shares, answers.gold[item])
        for n in range(answers.start[item], answers.start[item + 1]):
            for k in range(n_classes):
                belief[k] *= chance[answers.worker[n], answers.label[n], k]
            normalise(belief)
        normalise(belief)
        for k in range(n_classes):
            moved = max(moved, abs(belief[k] - probabilities[item, k]))
            probabilities[item, k] = belief[k]
    return moved


def fit(answers: Answers, iterations: int = 100, tolerance: float = 1e-4) -> Fit:
    """Start from the vote, and stop once no probability moves by `tolerance`."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    check_cells("The matrices", answers.n_workers * answers.n_classes**2, "Use one-coin.")
    grouped, probabilities = by_item(answers), vote_shares(answers)
    for _ in range(iterations):
        chance = _estimate_workers(grouped, probabilities, answers.n_workers)
        if _estimate_items(grouped, chance, probabilities) < tolerance:
            break
    return Fit(probabilities, agreement(answers, probabilities))
