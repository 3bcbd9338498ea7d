"""A Gittins index for a belief held on the grid, where answers come through a noisy partner."""

import numpy as np

from crowd_env.jit import jit
from crowd_env.models.workers.propagation import GRID

DEPTH = 24  # answers looked ahead


def likelihoods() -> np.ndarray:
    """Pair of nodes by k: the chance of one sequence of DEPTH answers with k ones."""
    agrees, ones = (1 + np.outer(GRID, GRID)).reshape(-1, 1) / 2, np.arange(DEPTH + 1)
    return agrees**ones * (1 - agrees) ** (DEPTH - ones)


@jit
def grid_index(
    weights: np.ndarray, payoffs: np.ndarray, table: np.ndarray, horizon: int, scratch: np.ndarray
) -> float:
    """The best gain per answer, for one who will take `payoffs` if their mean is positive.

    `table` has a row of `likelihoods()` for each weight. The worth and the chance of a shorter
    sequence are sums of those of its two extensions, so only the longest meet the grid.
    """
    worth, chance, gains, answers = scratch[0], scratch[1], scratch[2, 0], scratch[2, 1]
    worth[DEPTH] = chance[DEPTH] = 0.0
    for node in range(len(weights)):
        if weights[node] < 1e-7:
            continue
        weight, weighted = weights[node], weights[node] * payoffs[node]
        for ones in range(DEPTH + 1):
            worth[DEPTH, ones] += weighted * table[node, ones]
            chance[DEPTH, ones] += weight * table[node, ones]
    for n in range(DEPTH - 1, -1, -1):
        for ones in range(n + 1):
            worth[n, ones] = worth[n + 1, ones] + worth[n + 1, ones + 1]
            chance[n, ones] = chance[n + 1, ones] + chance[n + 1, ones + 1]
    price = 0.0
    while True:
        for ones in range(horizon + 1):
            gains[ones], answers[ones] = max(worth[horizon, ones], 0.0), 0.0
        for n in range(horizon - 1, -1, -1):
            for ones in range(n + 1):
                now, later = max(worth[n, ones], 0.0), gains[ones] + gains[ones + 1]
                count = chance[n, ones] + answers[ones] + answers[ones + 1]
                pays = (later - now > price * count) | (n == 0)
                gains[ones], answers[ones] = (later if pays else now), count * pays
        ratio = (gains[0] - max(worth[0, 0], 0.0)) / answers[0]
        if ratio <= price * 1.01 + 1e-12:
            return max(ratio, price)
        price = ratio


def index_scratch() -> np.ndarray:
    return np.zeros((3, DEPTH + 1, DEPTH + 1))
