"""Purchases that need no model, scored on the pilot. A forecast never falls under the best one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowd_env.aggregation.base import TIE
from crowd_env.core.roster import EXPERT, KINDS, Roster
from crowd_env.labels.table import LabelTable

MOST_VOTES = 15


class Purchase(NamedTuple):
    name: str
    scores: np.ndarray
    """The mean of each table of `gains`."""
    spending: np.ndarray
    """By kind of worker, for an item."""


def _panels(table: LabelTable, roster: Roster) -> Iterator[tuple[str, np.ndarray]]:
    """The answers of each worker who has most of the items, and each item's cheapest answers."""
    rows = np.flatnonzero(roster.kind[table.worker] != EXPERT)
    rows = rows[np.argsort(roster.price[table.worker[rows]], kind="stable")]
    turn = pd.Series(rows).groupby(table.item[rows]).cumcount().to_numpy()
    is_first = ~pd.DataFrame({"i": table.item[rows], "w": table.worker[rows]}).duplicated()
    for worker in np.flatnonzero(2 * np.bincount(table.worker[rows[is_first]]) > table.n_items):
        yield (
            f"all from {table.worker_ids[worker]}",
            rows[is_first & (table.worker[rows] == worker)],
        )
    most = turn.max(initial=-1) + 1
    for size in sorted({*range(1, min(most, MOST_VOTES) + 1), most} - {0}):
        yield f"a vote of {size}" if size > 1 else "one label each", rows[turn < size]


def mean_gains(merit: np.ndarray, gains: np.ndarray, table: LabelTable) -> np.ndarray:
    """Each item's scores for its label of most `merit`, with ties at random."""
    top = merit >= merit.max(axis=1, keepdims=True) - TIE
    return ((gains[:, table.truth] * top).sum(axis=2) / top.sum(axis=1)).T


def _voted(table: LabelTable, rows: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's scores under a vote, and the vote's margin."""
    votes = np.zeros((table.n_items, table.n_classes))
    np.add.at(votes, (table.item[rows], table.label[rows]), 1)
    return mean_gains(votes, gains, table), np.diff(np.sort(votes)[:, -2:]).ravel()


def plain_purchases(
    table: LabelTable, roster: Roster, gains: np.ndarray, budgets: np.ndarray
) -> list[list[Purchase]]:
    """For each budget for an item, the panels that it pays for. What is left over sends the
    closest votes to the expert.

    Every item has a truth. `gains` are tables of what a label scores, by true class and label.
    """
    experts = np.intersect1d(np.flatnonzero(roster.kind == EXPERT), table.worker)
    expert = experts[np.argsort(roster.price[experts])[:1]]
    by_expert = _voted(table, np.flatnonzero(np.isin(table.worker, expert)), gains)[0]
    found: list[list[Purchase]] = [[] for _ in budgets]
    for name, rows in _panels(table, roster):
        workers, (scores, margin) = table.worker[rows], _voted(table, rows, gains)
        spent = np.bincount(roster.kind[workers], roster.price[workers], len(KINDS)) / table.n_items
        _, level, sizes = np.unique(margin, return_inverse=True, return_counts=True)
        for own, left in zip(found, budgets - spent.sum()):
            if left > 1e-12 and len(expert):
                price = roster.price[expert[0]]
                labels = table.n_items * (left / price if price else 1)
                sent = np.clip((labels - (sizes.cumsum() - sizes)) / sizes, 0, 1)[level]
                mixed = (scores + sent[:, None] * (by_expert - scores)).mean(axis=0)
                more = sent.mean() * price * (np.arange(len(KINDS)) == EXPERT)
                own.append(
                    Purchase(f"{name}, then {table.worker_ids[expert[0]]}", mixed, spent + more)
                )
            elif left >= -1e-12:
                own.append(Purchase(name, scores.mean(axis=0), spent))
    return found
