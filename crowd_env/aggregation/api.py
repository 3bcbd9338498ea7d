"""`crowd_env.aggregate`: a table of answers in, labels and worker quality out."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from crowd_env.aggregation import find_aggregator
from crowd_env.aggregation.base import Answers, Fit, check_cells
from crowd_env.aggregation.diagnostics import find_warnings
from crowd_env.aggregation.gold import fit_with_gold
from crowd_env.checks import MAX_CLASSES, MAX_ITEMS
from crowd_env.core.answers import leaders
from crowd_env.core.loss import ACCURACY, Loss, make_loss
from crowd_env.errors import InputError, check_keywords
from crowd_env.labels.table import LabelTable

if TYPE_CHECKING:
    from os import PathLike

    import pandas as pd


class Aggregation:
    """The result of `aggregate`. Arrays follow `item_ids`, `worker_ids` and `classes`."""

    def __init__(
        self,
        table: LabelTable,
        fit: Fit,
        aggregator: str = "auto",
        loss: Loss = ACCURACY,
        barred: np.ndarray | None = None,
    ) -> None:
        self.item_ids = table.item_ids
        self.worker_ids = table.worker_ids
        self.classes = table.classes
        self.probabilities = fit.probabilities
        """Items by classes. Rows sum to 1."""
        risks = loss.risks(fit.probabilities)
        if barred is not None:
            risks[barred] = risks.max() + 1
        chosen = leaders(-risks).argmax(axis=1)
        self.labels: np.ndarray = table.classes[chosen]
        """Each item's class of least expected loss, by default its most probable one. A tie goes
        to the first in `classes`."""
        self.confidence: np.ndarray = fit.probabilities[np.arange(len(chosen)), chosen]
        """The probability of each item's label."""
        self.worker_quality = fit.quality
        """Each worker's estimated chance of giving the right label."""
        self._table, self._fit, self._aggregator = table, fit, aggregator

    @cached_property
    def warnings(self) -> list[str]:
        """Reasons to doubt the result, each in plain sentences that say what to do."""
        return find_warnings(self._table, as_answers(self._table), self._fit, self._aggregator)

    @cached_property
    def worker_quality_sd(self) -> np.ndarray:
        """The standard deviation of each `worker_quality`."""
        if self._fit.quality_sd is not None:
            return self._fit.quality_sd
        given = np.bincount(self._table.worker, minlength=len(self.worker_ids))
        mean = (self.worker_quality * given + 1) / (given + 2)  # of a Beta from a flat prior
        return np.sqrt(mean * (1 - mean) / (given + 3))

    @cached_property
    def confusion(self) -> np.ndarray:
        """Each worker's expected confusion matrix, true class by answer. Built on first use."""
        n_workers, n_classes = len(self.worker_ids), len(self.classes)
        check_cells(
            f"The confusion matrices of {n_workers:,} workers and {n_classes:,} classes",
            n_workers * n_classes**2,
            "Use worker_quality instead.",
        )
        if self._fit.confusion is not None:
            return self._fit.confusion()
        return _counted_confusion(self._table, self._fit)

    def to_frame(self, probabilities: bool = False) -> pd.DataFrame:
        """One row per item: `item`, `label`, `confidence`, and `votes`, its number of answers.

        With `probabilities`, also a column `p_<class>` for each class.
        """
        import pandas as pd

        columns = {
            "item": self.item_ids,
            "label": self.labels,
            "confidence": self.confidence,
            "votes": np.bincount(self._table.item, minlength=len(self.item_ids)),
        }
        if probabilities:
            columns |= {f"p_{name}": own for name, own in zip(self.classes, self.probabilities.T)}
        return pd.DataFrame(columns).infer_objects()

    def __repr__(self) -> str:
        return (
            f"Aggregation({len(self.item_ids)} items, {len(self.worker_ids)} workers, "
            f"{len(self.classes)} classes)"
        )


def _counted_confusion(table: LabelTable, fit: Fit) -> np.ndarray:
    """Expected counts, plus one answer a row that is right as often as the worker is."""
    size = table.n_classes
    quality = fit.quality[:, None, None]
    counts = np.where(np.eye(size, dtype=bool), quality, (1 - quality) / max(size - 1, 1))
    cells = table.worker.astype(np.int64) * size + table.label
    for truth in range(size):
        found = np.bincount(cells, fit.probabilities[table.item, truth], table.n_workers * size)
        counts[:, truth] += found.reshape(-1, size)
    counts /= counts.sum(axis=2, keepdims=True)
    return counts


def as_table(labels: LabelTable | pd.DataFrame) -> LabelTable:
    if isinstance(labels, LabelTable):
        return labels.checked()
    from crowd_env.labels.frames import table_from_frame  # loads pandas

    return table_from_frame(labels)


def as_answers(table: LabelTable) -> Answers:
    if len(table) == 0:
        raise InputError("The table is empty. Give it at least one row of item, worker and label.")
    n_items, n_classes = table.n_items, table.n_classes
    for what, size, limit in [("items", n_items, MAX_ITEMS), ("classes", n_classes, MAX_CLASSES)]:
        if size > limit:
            raise InputError(
                f"The table has {size:,} {what}, past the limit of {limit:,}. "
                "Check that its columns are the right ones, or split it."
            )
    check_cells(
        f"The probabilities of {n_items:,} items and {n_classes:,} classes",
        n_items * n_classes,
        "Aggregate the items in parts.",
    )
    gold = np.full(n_items, -1, np.int32) if table.gold is None else table.gold
    columns, sizes = (table.item, table.worker, table.label), (n_items, table.n_workers, n_classes)
    return Answers(
        *columns,
        *sizes,
        gold=gold,
        roster=table.roster,
        predictions=table.predictions,
        confidence=table.confidence,
        chosen_blind=bool(table.chosen_blind),
    )


def aggregate(
    labels: LabelTable | pd.DataFrame,
    aggregator: str = "auto",
    *,
    roster: str | PathLike[str] | pd.DataFrame | None = None,
    predictions: str | PathLike[str] | pd.DataFrame | None = None,
    loss: Any = "accuracy",
    **options: Any,
) -> Aggregation:
    """Infer each item's class and each worker's quality, whatever the order of the rows.

    `labels` is a `LabelTable`, or a DataFrame with the columns `item` (or `task`), `worker` and
    `label`. A table's `gold` informs the result; its `truth` is never read. `roster` and
    `predictions`, each a file or a DataFrame, replace the table's own; only `auto` reads them.
    `loss` says what a wrong label costs: "accuracy", "balanced", "absolute", or a matrix of true
    class by label. `options` go to the aggregator.
    """
    fit = find_aggregator(aggregator)
    check_keywords(fit, options, f"{aggregator} option")
    table = as_table(labels)
    if roster is not None:
        from crowd_env.labels.roster import with_roster

        table = with_roster(table, roster)
    if predictions is not None:
        from crowd_env.labels.predictions import with_predictions

        table = with_predictions(table, predictions)
    barred = None
    if table.stray is not None:
        from crowd_env.labels.strays import set_aside  # loads pandas

        table, barred = set_aside(table)
    answers, loss = as_answers(table), make_loss(loss, table.classes)
    method = partial(fit, **options)
    found = (
        method(answers) if aggregator in ("auto", "majority") else fit_with_gold(method, answers)
    )
    if barred is not None:
        allowed = np.where(barred, 0, found.probabilities + np.finfo(float).tiny)
        found = found._replace(probabilities=allowed / allowed.sum(axis=1, keepdims=True))
    return Aggregation(table, found, aggregator, loss, barred)
