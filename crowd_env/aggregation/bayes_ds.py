"""Dawid-Skene with a Dirichlet prior, in which no answer vouches for itself."""

import numpy as np

from crowd_env.aggregation.base import Answers, Fit, check_cells
from crowd_env.aggregation.grouped import Grouped, begin, by_item, normalise
from crowd_env.aggregation.majority import agreement, vote_shares
from crowd_env.jit import jit


@jit
def _sweep(answers: Grouped, prior: np.ndarray, probabilities: np.ndarray, n_workers: int) -> None:
    n_classes = probabilities.shape[1]
    counts = np.zeros((n_workers, n_classes, n_classes)) + prior
    for item in range(len(probabilities)):
        for n in range(answers.start[item], answers.start[item + 1]):
            for k in range(n_classes):
                counts[answers.worker[n], answers.label[n], k] += probabilities[item, k]
    totals = counts.sum(axis=1)
    belief, shares = np.empty(n_classes), probabilities.sum(axis=0) + 10
    for item in range(len(probabilities)):
        begin(belief, shares, answers.gold[item])
        for n in range(answers.start[item], answers.start[item + 1]):
            worker, label = answers.worker[n], answers.label[n]
            for k in range(n_classes):
                own = probabilities[item, k]
                belief[k] *= (counts[worker, label, k] - own) / (totals[worker, k] - own)
            normalise(belief)
        normalise(belief)
        for k in range(n_classes):
            probabilities[item, k] = belief[k]


def fit(answers: Answers) -> Fit:
    """Start from the vote."""
    check_cells("The matrices", answers.n_workers * answers.n_classes**2, "Use one-coin.")
    grouped, probabilities = by_item(answers), vote_shares(answers)
    prior = np.where(np.eye(answers.n_classes), 3, 1 / max(answers.n_classes - 1, 1))
    for _ in range(30):
        _sweep(grouped, prior, probabilities, answers.n_workers)
    return Fit(probabilities, agreement(answers, probabilities))
