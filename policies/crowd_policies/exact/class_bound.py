"""The upper bound of `bound.py` for `MultiClass-v0` with a symmetric prior and few classes."""

import numpy as np
from scipy.optimize import minimize_scalar

from crowd_env.jit import jit
from crowd_env.models.classes.belief import summarise
from crowd_env.models.classes.largest_gamma import ALPHA, ROWS

MAX_STATES = 40_000  # an item that gets further than these reach is told its class for free


@jit
def _accuracies(alphas: np.ndarray) -> np.ndarray:
    """The chance that the likeliest class is the true one, for each row."""
    table, found = np.zeros((ROWS, alphas.shape[1])), np.zeros(len(alphas))
    for row in range(len(alphas)):
        for c in range(alphas.shape[1]):
            table[ALPHA, c] = alphas[row, c]
        found[row] = 1 - summarise(table)[0]
    return found


def class_bound(n_items: int, budget: int, n_classes: int, prior: float = 1.0) -> float:
    """No policy has a higher expected accuracy."""
    levels: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    counts, states = np.zeros((1, n_classes), int), 0
    while len(levels) < budget and (states := states + len(counts)) < MAX_STATES:
        alpha = counts + prior
        grown = np.sort(counts[:, None] + np.eye(n_classes, dtype=int), axis=2)
        counts, children = np.unique(grown.reshape(-1, n_classes), axis=0, return_inverse=True)
        chances = alpha / alpha.sum(axis=1, keepdims=True)
        levels.append((_accuracies(alpha), chances, children.reshape(alpha.shape)))
    last = _accuracies(counts + prior) if len(levels) == budget else np.ones(len(counts))

    def dual(price: float) -> float:
        values = last
        for accuracy, chances, children in reversed(levels):
            values = np.maximum(accuracy, (chances * values[children]).sum(axis=1) - price)
        return values[0] + price * budget / n_items

    return float(minimize_scalar(dual, bounds=(0, 1), options={"xatol": 1e-9}).fun)
