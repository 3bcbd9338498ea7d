"""Karger, Oh and Shah's algorithm in "Iterative Learning" (2011), normalised by degree.

It is the power iteration for `low-rank`'s singular vector, with each edge's own message left out.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.base import Answers, Fit
from crowd_env.aggregation.spectral.signed import REGULARIZATION, Graph, fit_signed
from crowd_env.checks import number, whole
from crowd_env.jit import allocating, look_ahead, subroutine

NOT_CONVERGED = 0.1  # the change in the last iteration at which the weights are discarded
_TOTAL, _SCALE, _NEXT = range(3)  # columns of `workers`: one row is one cache miss


@subroutine
def _iterate(graph: Graph, workers: np.ndarray, message: np.ndarray, score: np.ndarray) -> None:
    """Update the messages from workers to items, then those from items to workers.

    `message` holds, for each edge, how far the item's other answers support this one.
    """
    for row in range(len(score)):
        first, end, total = graph.start[row], graph.start[row + 1], 0.0
        for edge in range(first, end):
            look_ahead(workers, graph.worker, edge)
            j = graph.worker[edge]
            message[edge] = (workers[j, _TOTAL] - message[edge]) * workers[j, _SCALE]
            total += graph.sign[edge] * message[edge]
        score[row], scale = total, 1 / (end - first + graph.regularization)
        for edge in range(first, end):
            message[edge] = (graph.sign[edge] * total - message[edge]) * scale
            workers[graph.worker[edge], _NEXT] += message[edge]


class MessagePassing(NamedTuple):
    iterations: int
    tolerance: float
    message: np.ndarray

    @allocating
    def weigh(self, graph: Graph, score: np.ndarray) -> np.ndarray:
        """The weights are zeros if the messages do not converge."""
        size, change = len(graph.degree), math.inf
        workers, weight = np.ones((size, 3)), np.zeros(size)
        workers[:, _NEXT] = 0.0
        for _ in range(self.iterations):
            _iterate(graph, workers, self.message, score)
            norm = change = 0.0
            for j in range(size):
                norm += (workers[j, _NEXT] / (graph.degree[j] + graph.regularization)) ** 2
            if norm < 1e-20:  # on a tree the messages run out
                return np.zeros(size)
            for j in range(size):
                own = workers[j]
                own[_TOTAL], own[_NEXT] = own[_NEXT], 0.0
                own[_SCALE] = 1 / ((graph.degree[j] + graph.regularization) * math.sqrt(norm))
                change += (own[_TOTAL] * own[_SCALE] - weight[j]) ** 2
                weight[j] = own[_TOTAL] * own[_SCALE]
            if change <= self.tolerance**2:
                return weight
        return weight if change < NOT_CONVERGED**2 else np.zeros(size)


def fit(
    answers: Answers,
    iterations: int = 100,
    tolerance: float = 1e-6,
    regularization: float = REGULARIZATION,
) -> Fit:
    """Iterate until the weights move by less than `tolerance`. If they never do, vote.

    `regularization` is added to each degree by which a message is normalised.
    """
    iterations, tolerance = whole("iterations", iterations), number("tolerance", tolerance, 0, 1)
    method = MessagePassing(iterations, tolerance, np.zeros(len(answers.item)))
    return fit_signed(answers, "message-passing", method, regularization)
