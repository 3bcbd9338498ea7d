"""The worker model's posterior by belief propagation, with theta and rho on one grid.

Write u = 2 theta - 1 and r = 2 rho - 1. An answer z = +-1 then has the chance (1 + z u r) / 2, so
items and workers play the same part. All the answers of one pair are one factor, an edge: as
separate factors they would form loops, and vouch for each other.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, inline, jit

# Gauss-Legendre nodes on each half, so that the chance of u > 0 is as exact as the rest.
_NODES, _WIDTHS = np.polynomial.legendre.leggauss(16)
GRID = np.concatenate([_NODES - 1, _NODES + 1]) / 2
SIZE = len(GRID)
AGREES = ((1 + np.outer(GRID, GRID)) / 2).ravel()

EDGE = np.dtype([("item", "i4"), ("worker", "i4"), ("ones", "i4"), ("zeros", "i4")])


def on_grid(prior: np.ndarray) -> np.ndarray:
    """Each row (a, b) as weights on the grid."""
    from scipy.special import betainc, softmax

    a, b, theta, widths = prior[:, :1], prior[:, 1:], (GRID + 1) / 2, np.tile(_WIDTHS, 2) / 4
    smooth = softmax((a - 1) * np.log(theta) + (b - 1) * np.log1p(-theta) + np.log(widths), axis=1)
    # A density with a pole is beyond the rule; there each node takes the mass of its cell.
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
def _take_out(weights: np.ndarray, message: np.ndarray) -> None:
    total = 0.0
    for node in range(SIZE):
        weights[node] /= message[node]
    for node in range(SIZE):
        total += weights[node]
    for node in range(SIZE):
        weights[node] *= 1 / total


@inline
def _put_in(weights: np.ndarray, message: np.ndarray, news: np.ndarray) -> None:
    top, total = 1e-300, 0.0
    for node in range(SIZE):
        top = max(top, news[node])
    for node in range(SIZE):
        message[node] = news[node] / top + 1e-30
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
    for cell in range(SIZE * SIZE):
        factor[cell] = 1.0
    while bit:
        plus, minus = 1.0 * (ones & bit > 0), 1.0 * (zeros & bit > 0)
        for cell in range(SIZE * SIZE):
            positive = plus * up * AGREES[cell] + (1 - plus)
            negative = minus * down * (1 - AGREES[cell]) + (1 - minus)
            factor[cell] *= factor[cell] * positive * negative
        bit //= 2


@jit
def _pass_messages(
    ones: int, zeros: int, item: np.ndarray, worker: np.ndarray, sent: np.ndarray, room: np.ndarray
) -> None:
    """Replace what one edge has told its item (`sent[0]`) and its worker (`sent[1]`)."""
    _take_out(item, sent[0])
    _take_out(worker, sent[1])
    to_item, to_worker, factor = room[:SIZE], room[SIZE : 2 * SIZE], room[2 * SIZE :]
    if ones + zeros == 1:  # the factor is linear, so only the means matter
        u, r = (ones - zeros) * mean_of(item), (ones - zeros) * mean_of(worker)
        for node in range(SIZE):
            to_item[node], to_worker[node] = 1 + r * GRID[node], 1 + u * GRID[node]
    else:
        _fill_factor(factor, ones, zeros)
        for node in range(2 * SIZE):
            room[node] = 0.0
        for other in range(SIZE):
            row, u, r = factor[other * SIZE :], item[other], worker[other]
            for node in range(SIZE):
                to_item[node] += r * row[node]
                to_worker[node] += u * row[node]
    _put_in(item, sent[0], to_item)
    _put_in(worker, sent[1], to_worker)


@compiled
class AnswerGraph(NamedTuple):
    """Posterior weights on the grid for each item and worker, and the messages they are made of."""

    items: np.ndarray
    workers: np.ndarray
    edges: np.ndarray
    sent: np.ndarray
    room: np.ndarray

    def connect(self, index: int, item: int, worker: int) -> None:
        """Make `index` an edge with no answer yet."""
        edge = self.edges[index]
        edge.item, edge.worker, edge.ones, edge.zeros = item, worker, 0, 0
        for node in range(SIZE):
            self.sent[index, 0, node] = self.sent[index, 1, node] = 1.0

    def reread(self, index: int) -> None:
        """Weigh an edge's answers by what the other edges now say of its item and worker."""
        edge = self.edges[index]
        item, worker = self.items[edge.item], self.workers[edge.worker]
        _pass_messages(edge.ones, edge.zeros, item, worker, self.sent[index], self.room)

    def fill_pair(self, cells: np.ndarray, item: int, worker: int, index: int) -> None:
        """Weights on (u, r), u by u, for a pair whose edge is `index`, or -1 if it has none."""
        edge, total = self.edges[index], 0.0
        _fill_factor(cells, edge.ones * (index >= 0), edge.zeros * (index >= 0))
        for u in range(SIZE):
            weight = self.items[item, u] / (self.sent[index, 0, u] if index >= 0 else 1.0)
            for r in range(SIZE):
                other = self.workers[worker, r] / (self.sent[index, 1, r] if index >= 0 else 1.0)
                cells[u * SIZE + r] *= weight * other
                total += cells[u * SIZE + r]
        for cell in range(SIZE * SIZE):
            cells[cell] *= 1 / total

    def chance_positive(self, item: int) -> float:
        chance = 0.0
        for node in range(SIZE // 2, SIZE):
            chance += self.items[item, node]
        return chance


def answer_graph(items: np.ndarray, workers: np.ndarray, n_edges: int) -> AnswerGraph:
    """A graph with room for `n_edges`, starting from these weights."""
    sent, room = np.ones((n_edges, 2, SIZE), np.float32), np.zeros(SIZE * (SIZE + 2))
    items, workers = (np.array(weights, order="C") for weights in (items, workers))
    return AnswerGraph(items, workers, np.zeros(n_edges, EDGE), sent, room)
