"""The one-coin model by EM: a worker is right with one chance, and otherwise errs evenly."""

import math

import numpy as np

from crowd_env.aggregation.base import Answers, Fit
from crowd_env.aggregation.grouped import Grouped, by_item, normalise
from crowd_env.aggregation.majority import vote_shares
from crowd_env.checks import number, whole
from crowd_env.jit import jit


@jit
def _maximise(answers: Grouped, probabilities: np.ndarray, n_workers: int) -> np.ndarray:
    """The M step. One extra answer, halfway between chance and right, keeps it inside (0, 1)."""
    right, given = np.zeros(n_workers), np.zeros(n_workers)
    for item in range(len(probabilities)):
        for n in range(answers.start[item], answers.start[item + 1]):
            right[answers.worker[n]] += probabilities[item, answers.label[n]]
            given[answers.worker[n]] += 1
    for worker in range(n_workers):
        right[worker] = (right[worker] + 0.5 + 0.5 / probabilities.shape[1]) / (given[worker] + 1)
    return right


@jit
def _expect(answers: Grouped, quality: np.ndarray, probabilities: np.ndarray) -> float:
    """The E step: a vote weighted by log odds, among even classes. Returns the largest change."""
    size = probabilities.shape[1]
    weight, belief, moved = np.empty(len(quality)), np.zeros(size), 0.0
    for worker in range(len(quality)):
        weight[worker] = math.log(quality[worker] * (size - 1) / (1 - quality[worker]))
    for item in range(len(probabilities)):
        if answers.gold[item] >= 0:
            continue
        for n in range(answers.start[item], answers.start[item + 1]):
            belief[answers.label[n]] += weight[answers.worker[n]]
        top = -math.inf
        for k in range(size):
            top = max(top, belief[k])
        for k in range(size):
            belief[k] = math.exp(belief[k] - top)
        normalise(belief)
        for k in range(size):
            moved = max(moved, abs(belief[k] - probabilities[item, k]))
            probabilities[item, k], belief[k] = belief[k], 0.0
    return moved


def fit(answers: Answers, iterations: int = 100, tolerance: float = 1e-4) -> Fit:
    """Start from the vote, and stop once no probability moves by `tolerance`."""
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    grouped, probabilities = by_item(answers), vote_shares(answers)
    if answers.n_classes == 1:
        return Fit(probabilities, np.ones(answers.n_workers))
    for _ in range(iterations):
        quality = _maximise(grouped, probabilities, answers.n_workers)
        if _expect(grouped, quality, probabilities) < tolerance:
            break
    return Fit(probabilities, quality)
