"""Answers grouped by item, the form in which the iterative methods read them."""

from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.base import Answers
from crowd_env.jit import inline, jit

_SHORT = 32  # up to this many answers, insertion beats a general sort


class Grouped(NamedTuple):
    """Item i has the answers `start[i]:start[i + 1]`, ordered by worker and label.

    Sums therefore run in one order, and round alike, whatever the order of the rows was.
    """

    start: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    gold: np.ndarray


@jit
def _sort(keys: np.ndarray, first: int, end: int) -> None:
    if end - first > _SHORT:
        keys[first:end].sort()
        return
    for n in range(first + 1, end):
        key, place = keys[n], n
        while place > first and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key


@jit
def _group(item: np.ndarray, worker: np.ndarray, label: np.ndarray, gold: np.ndarray) -> Grouped:
    start = np.zeros(len(gold) + 1, np.int64)
    for i in item:
        start[i + 1] += 1
    start = np.cumsum(start)
    free = start[:-1].copy()
    keys = np.empty(len(item), np.int64)
    for n, i in enumerate(item):
        keys[free[i]] = np.int64(worker[n]) << 32 | label[n]
        free[i] += 1
    for i in range(len(gold)):
        _sort(keys, start[i], start[i + 1])
    return Grouped(start, (keys >> 32).astype(np.int32), keys.astype(np.int32), gold)


def by_item(answers: Answers) -> Grouped:
    """Group `answers` in linear time."""
    columns = (answers.item, answers.worker, answers.label, answers.gold)
    return _group(*(np.require(column, np.int32, "CW") for column in columns))


@inline
def normalise(belief: np.ndarray) -> float:
    """Scale `belief` to sum to 1, and return what it summed to."""
    total = 0.0
    for k in range(len(belief)):
        total += belief[k]
    scale = 1 / total
    for k in range(len(belief)):
        belief[k] *= scale
    return total


@inline
def begin(belief: np.ndarray, shares: np.ndarray, gold: int) -> None:
    """Set `belief` to what is known before any answer: the gold class, or else the shares."""
    for k in range(len(belief)):
        belief[k] = shares[k] if gold < 0 else k == gold
