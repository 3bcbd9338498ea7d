"""Karger, Oh and Shah's (2011) low-rank approximation: the signs of the top singular vector."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.base import Answers, Fit
from crowd_env.aggregation.spectral.signed import REGULARIZATION, Graph, fit_signed, weighted_vote
from crowd_env.checks import number, whole
from crowd_env.core.randomness import uniform
from crowd_env.jit import allocating, jit, look_ahead, subroutine


@subroutine
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@subroutine
def _axpby(out: np.ndarray, a: float, x: np.ndarray, b: float, y: np.ndarray) -> None:
    """out = a x + b y."""
    for j in range(len(out)):
        out[j] = a * x[j] + b * y[j]


@subroutine
def _multiply(graph: Graph, v: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
    """out = B'B v in one pass over the edges, where B is A normalised by degree.

    A worker's input and output share a row of `scratch`, and so one cache miss.
    """
    for j in range(len(v)):
        scratch[j, 0], scratch[j, 1] = v[j] / math.sqrt(graph.degree[j] + graph.regularization), 0.0
    for row in range(len(graph.start) - 1):
        first, end, u = graph.start[row], graph.start[row + 1], 0.0
        for edge in range(first, end):
            look_ahead(scratch, graph.worker, edge)
            u += graph.sign[edge] * scratch[graph.worker[edge], 0]
        u /= end - first + graph.regularization
        for edge in range(first, end):
            scratch[graph.worker[edge], 1] += graph.sign[edge] * u
    for j in range(len(v)):
        out[j] = scratch[j, 1] / math.sqrt(graph.degree[j] + graph.regularization)


@jit
def _top_singular_vector(graph: Graph, iterations: int, tolerance: float) -> np.ndarray:
    """Maximise the Rayleigh quotient of B'B by conjugate gradients (Polak and Ribière 1969).

    An iteration costs one product, as in the power method, and has an exact line search.
    Where the power method needs n iterations, as for a weak crowd, this needs about sqrt(n).
    """
    size = len(graph.degree)
    work, scratch = np.zeros((6, size)), np.empty((size, 2))
    v, image, step, step_image = work[0], work[1], work[2], work[3]
    residual, previous = work[4], work[5]
    for j in range(size):  # the vote, perturbed so that no eigenvector is orthogonal to it
        v[j] = (1 + uniform(0, j) / 10) * math.sqrt(graph.degree[j] + graph.regularization)
    _axpby(v, 1 / math.sqrt(_dot(v, v)), v, 0.0, v)
    _multiply(graph, v, image, scratch)
    last_squared_residual = math.inf
    for _ in range(iterations):
        eigenvalue = _dot(v, image)
        _axpby(residual, 1.0, image, -eigenvalue, v)
        squared_residual = _dot(residual, residual)
        if squared_residual <= (tolerance * eigenvalue) ** 2:
            break
        momentum = max(0.0, (squared_residual - _dot(residual, previous)) / last_squared_residual)
        _axpby(step, 1.0, residual, momentum, step)
        _axpby(step, 1.0, step, -_dot(step, v), v)
        _multiply(graph, step, step_image, scratch)
        length = math.sqrt(_dot(step, step))
        gap = eigenvalue - _dot(step, step_image) / length**2
        angle = math.atan2(2 * _dot(step, residual) / length, gap) / 2
        _axpby(v, math.cos(angle), v, math.sin(angle) / length, step)
        _axpby(image, math.cos(angle), image, math.sin(angle) / length, step_image)
        residual, previous, last_squared_residual = previous, residual, squared_residual
    return v


class LowRank(NamedTuple):
    iterations: int
    tolerance: float

    @allocating
    def weigh(self, graph: Graph, score: np.ndarray) -> np.ndarray:
        weight = _top_singular_vector(graph, self.iterations, self.tolerance)
        for j in range(len(weight)):
            weight[j] /= math.sqrt(graph.degree[j] + graph.regularization)
        weighted_vote(graph, weight, score)
        return weight


def fit(
    answers: Answers,
    iterations: int = 300,
    tolerance: float = 1e-6,
    regularization: float = REGULARIZATION,
) -> Fit:
    """Iterate until the singular vector's relative residual is below `tolerance`.

    `regularization` is added to each degree by which the matrix is normalised.
    """
    method = LowRank(whole("iterations", iterations), number("tolerance", tolerance, 1e-14, 1))
    return fit_signed(answers, "low-rank", method, regularization)
