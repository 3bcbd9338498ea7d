"""How pairs of workers agree: who copies whom, and how much their errors depend."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

MIN_SHARED = 30  # items that two workers must share to be compared
MIN_VARIED = 15  # chance disagreements, short of which a correlation cannot reach 1
MAX_COMPARED = 500  # the busiest workers
NEAR_COPY = 0.98  # the correlation of answers from which workers are near copies
DEPENDENCE_STRENGTH = 500.0  # in shared items: holds the dependence to none
LIKELIEST = 3  # classes of an item, under which errors are compared
_DENSE = 0.05  # from this share of filled cells, a dense product is faster than a sparse one


class Pairs(NamedTuple):
    """The busiest workers, their answers, and square tables over them."""

    workers: np.ndarray
    item: np.ndarray
    column: np.ndarray
    """Each answer's worker, as a place in `workers`."""
    label: np.ndarray
    shared: np.ndarray
    """The number of items that both answered, or 0 if that is too few."""
    correlation: np.ndarray
    """Of their answers: agreement beyond chance, over the geometric mean of the most it can be."""


def _table(row: np.ndarray, column: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    shape = (int(row.max(initial=0)) + 1, width)
    if len(values) < _DENSE * shape[0] * width:
        return sparse.csr_array((values, (row, column)), shape=shape)
    table = np.zeros(shape)
    table[row, column] = values
    return table


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    found = left.T @ right
    return found.toarray() if sparse.issparse(found) else found


def compare(item: np.ndarray, worker: np.ndarray, label: np.ndarray, n_classes: int) -> Pairs:
    """Compare workers by their answers, of which each has at most one on an item."""
    given = np.bincount(worker)
    crowded_out = np.sort(given)[-MAX_COMPARED - 1] if len(given) > MAX_COMPARED else 0
    busy = (given >= MIN_SHARED) & (given > crowded_out)
    workers, kept = np.flatnonzero(busy), busy[worker]
    item, column, label = item[kept], (np.cumsum(busy) - 1)[worker[kept]], label[kept]
    width, ones = len(workers), np.ones(len(item))
    answered = _table(item, column, ones, width)
    said = _table(item.astype(np.int64) * n_classes + label, column, ones, width)
    uses = _table(item, column * n_classes + label, ones, width * n_classes)
    habits = _products(uses, answered).reshape(width, n_classes, width)  # of j, on k's items
    shared = habits.sum(axis=1)
    habits /= np.maximum(shared, 1)[:, None]
    beyond_chance = _products(said, said) / np.maximum(shared, 1)
    beyond_chance -= np.einsum("jck,kcj->jk", habits, habits)
    spread = 1 - np.einsum("jck,jck->jk", habits, habits)
    spread = np.maximum(spread, MIN_VARIED / np.maximum(shared, 1))
    shared[shared < MIN_SHARED] = 0
    np.fill_diagonal(shared, 0)
    correlation = np.clip(beyond_chance / np.sqrt(spread * spread.T), -1, 1) * (shared > 0)
    return Pairs(workers, item, column, label, shared, correlation)


def near_copies(pairs: Pairs) -> list[np.ndarray]:
    """Sets of workers who are linked by all but equal answers."""
    close = pairs.correlation >= NEAR_COPY
    if not close.any():
        return []
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(close, directed=False)
    return [pairs.workers[component == n] for n in np.flatnonzero(np.bincount(component) > 1)]


def error_correlation(pairs: Pairs, chances: np.ndarray) -> np.ndarray:
    """For each pair, the correlation of giving the item's class, given that class.

    An item counts under each of its likeliest classes, by their `chances`. Under its likeliest
    alone, workers who are independent would seem to avoid each other's errors.
    """
    width, size = len(pairs.workers), chances.shape[1]
    likeliest = np.argsort(-chances, axis=1)[:, :LIKELIEST].T
    weights = np.take_along_axis(chances.T, likeliest, 0)
    given, right = np.full(width * size, 1e-100), np.zeros(width * size)
    for classes, weight in zip(likeliest, weights):
        cell, weight = pairs.column * size + classes[pairs.item], weight[pairs.item]
        given += np.bincount(cell, weight, width * size)
        right += np.bincount(cell, weight * (cell % size == pairs.label), width * size)
    products, squares = np.zeros((width, width)), np.zeros(len(pairs.item))
    for classes, weight in zip(likeliest, np.sqrt(weights)):
        own = classes[pairs.item]
        usual = (right / given)[pairs.column * size + own]
        residual = ((own == pairs.label) - usual) * weight[pairs.item]
        residuals = _table(pairs.item, pairs.column, residual, width)
        products, squares = products + _products(residuals, residuals), squares + residual**2
    tables = (_table(pairs.item, pairs.column, each, width) for each in (squares, 1 + 0 * squares))
    spread = _products(*tables) + 0.5  # one slip proves no correlation
    return products / np.sqrt(spread * spread.T)


def dependence(correlation: np.ndarray, shared: np.ndarray, counted: np.ndarray) -> float:
    """The root mean square of the pairs' `correlation` beyond noise.

    A pair's weight is its `shared` items, times how much it is `counted`.
    """
    excess = (counted * (shared * correlation**2 - (shared > 0))).sum() / 2
    return float(np.sqrt(max(excess, 0) / ((counted * shared).sum() / 2 + DEPENDENCE_STRENGTH)))
