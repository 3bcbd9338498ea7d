"""The worker model's posterior by loopy belief propagation (Pearl 1988), on a grid.

The model is Chen, Lin and Zhou's (2013): an item has a bias theta, and a worker a reliability rho.

Write u = 2 theta - 1 and r = 2 rho - 1. An answer z = +-1 then has the likelihood (1 + z u r) / 2,
which is symmetric in items and workers. All the answers of one pair are one factor, an edge: as
separate factors they would form short loops, and their evidence would be counted twice.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, inline, jit, record

# Gauss-Legendre nodes on each half, so that P(u > 0) is as exact as the rest.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
GRID = np.concatenate([_NODES - 1, _NODES + 1]) / 2
SIZE = len(GRID)
POSITIVE_LIKELIHOOD = ((1 + np.outer(GRID, GRID)) / 2).ravel()

EDGE = record(item_index="i4", worker="i4", ones="i4", zeros="i4")


def on_grid(prior: np.ndarray) -> np.ndarray:
    """The Beta distribution of each row (a, b) as weights on the grid."""
    from scipy.special import betainc, softmax

    a, b, theta, widths = prior[:, :1], prior[:, 1:], (GRID + 1) / 2, np.tile(_WEIGHTS, 2) / 4
    smooth = softmax((a - 1) * np.log(theta) + (b - 1) * np.log1p(-theta) + np.log(widths), axis=1)
    # A density with a pole defeats the quadrature; there each node takes the mass of its cell.
    cells = np.diff(betainc(a, b, np.r_[0, widths.cumsum()[:-1], 1]))
    return np.where(np.minimum(a, b) >= 1, smooth, cells) + 1e-200


@inline
def mean_of(weights: np.ndarray) -> float:
    """The mean of u, or of r."""
    mean = 0.0
    for node in range(SIZE):
        mean += weights[node] * GRID[node]
    return mean


@inline
def _divide_out(weights: np.ndarray, message: np.ndarray) -> None:
    """Turn a posterior into the cavity distribution: that without one edge's message."""
    total = 0.0
    for node in range(SIZE):
        weights[node] /= message[node]
    for node in range(SIZE):
        total += weights[node]
    for node in range(SIZE):
        weights[node] *= 1 / total


@inline
def _multiply_in(weights: np.ndarray, message: np.ndarray, new_message: np.ndarray) -> None:
    """Store an edge's new message, and turn the cavity distribution back into a posterior."""
    top, total = 1e-300, 0.0
    for node in range(SIZE):
        top = max(top, new_message[node])
    for node in range(SIZE):
        message[node] = new_message[node] / top + 1e-30
        weights[node] *= message[node]
    for node in range(SIZE):
        total += weights[node]
    for node in range(SIZE):
        weights[node] = weights[node] * (1 / total) + 1e-250


@inline
def _fill_factor(factor: np.ndarray, ones: int, zeros: int) -> None:
    """The likelihood of a pair's answers over its peak, by squaring: it cannot underflow whole."""
    up, down = (ones + zeros) / max(ones, 1), (ones + zeros) / max(zeros, 1)
    bit = 1
    while 2 * bit <= max(ones, zeros):
        bit *= 2
    factor[:] = 1.0
    while bit:
        plus, minus = 1.0 * (ones & bit > 0), 1.0 * (zeros & bit > 0)
        for cell in range(SIZE * SIZE):
            positive = plus * up * POSITIVE_LIKELIHOOD[cell] + (1 - plus)
            negative = minus * down * (1 - POSITIVE_LIKELIHOOD[cell]) + (1 - minus)
            factor[cell] *= factor[cell] * positive * negative
        bit //= 2


@jit
def _pass_messages(
    ones: int,
    zeros: int,
    item: np.ndarray,
    worker: np.ndarray,
    messages: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """The sum-product update of an edge's messages to its item (row 0) and its worker (row 1)."""
    _divide_out(item, messages[0])
    _divide_out(worker, messages[1])
    to_item, to_worker, factor = scratch[:SIZE], scratch[SIZE : 2 * SIZE], scratch[2 * SIZE :]
    if ones + zeros == 1:  # the factor is linear, so only the means matter
        u, r = (ones - zeros) * mean_of(item), (ones - zeros) * mean_of(worker)
        for node in range(SIZE):
            to_item[node], to_worker[node] = 1 + r * GRID[node], 1 + u * GRID[node]
    else:
        _fill_factor(factor, ones, zeros)
        scratch[: 2 * SIZE] = 0.0
        for other in range(SIZE):
            row, u, r = factor[other * SIZE :], item[other], worker[other]
            for node in range(SIZE):
                to_item[node] += r * row[node]
                to_worker[node] += u * row[node]
    _multiply_in(item, messages[0], to_item)
    _multiply_in(worker, messages[1], to_worker)


@compiled
class AnswerGraph(NamedTuple):
    """Posterior weights on the grid for each item and worker, and each edge's two messages."""

    items: np.ndarray
    workers: np.ndarray
    edges: np.ndarray
    messages: np.ndarray
    scratch: np.ndarray

    def connect(self, index: int, item: int, worker: int) -> None:
        """Make `index` an edge with no answer yet."""
        edge = self.edges[index]
        edge.item_index, edge.worker, edge.ones, edge.zeros = item, worker, 0, 0
        self.messages[index] = 1.0

    def update_messages(self, index: int) -> None:
        """Update an edge's two messages, and with them the posteriors of its item and worker."""
        edge = self.edges[index]
        item, worker = self.items[edge.item_index], self.workers[edge.worker]
        messages = self.messages[index]
        _pass_messages(edge.ones, edge.zeros, item, worker, messages, self.scratch)

    def fill_pair(self, cells: np.ndarray, item: int, worker: int, index: int) -> None:
        """A pair's joint posterior on (u, r), row-major. `index` is its edge, or -1 for none."""
        edge, total = self.edges[index], 0.0
        _fill_factor(cells, edge.ones * (index >= 0), edge.zeros * (index >= 0))
        for u in range(SIZE):
            weight = self.items[item, u] / (self.messages[index, 0, u] if index >= 0 else 1.0)
            for r in range(SIZE):
                message = self.messages[index, 1, r] if index >= 0 else 1.0
                cells[u * SIZE + r] *= weight * (self.workers[worker, r] / message)
                total += cells[u * SIZE + r]
        for cell in range(SIZE * SIZE):
            cells[cell] *= 1 / total

    def chance_positive(self, item: int) -> float:
        chance = 0.0
        for node in range(SIZE // 2, SIZE):
            chance += self.items[item, node]
        return chance


def answer_graph(items: np.ndarray, workers: np.ndarray, n_edges: int) -> AnswerGraph:
    """A graph that can hold `n_edges`, starting from these weights."""
    messages, scratch = np.ones((n_edges, 2, SIZE), np.float32), np.zeros(SIZE * (SIZE + 2))
    items, workers = (np.array(weights, order="C") for weights in (items, workers))
    return AnswerGraph(items, workers, np.zeros(n_edges, EDGE), messages, scratch)
