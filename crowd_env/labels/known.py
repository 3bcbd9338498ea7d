"""Putting known answers, gold or truth, beside a table's labels."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_env.labels.frames import check_sizes
from crowd_env.labels.sheet import as_ids
from crowd_env.labels.spelling import all_numbers, index_classes, match_classes, plain_number
from crowd_env.labels.table import LabelTable, index_ids

Known = Literal["gold", "truth"]


def with_classes(table: LabelTable, more: Any) -> LabelTable:
    """`table` with further classes, which no worker chose."""
    moved, classes = index_ids([*table.classes, *more])
    check_sizes(table.n_items, len(classes))
    moved = np.append(moved[: table.n_classes], np.int32(-1))  # so that -1 stays -1
    gold, truth = (None if old is None else moved[old] for old in (table.gold, table.truth))
    predictions = None
    if table.predictions is not None:
        predictions = np.zeros((table.n_items, len(classes)))
        predictions[:, moved[:-1]] = table.predictions
        predictions[np.isnan(table.predictions).all(axis=1)] = np.nan
    stray = None
    if table.stray is not None:
        stray = np.zeros(len(classes), np.int32)
        stray[moved[:-1]] = table.stray
    known: dict[str, Any] = {"gold": gold, "truth": truth, "predictions": predictions}
    return replace(table, label=moved[table.label], classes=classes, stray=stray, **known)


def item_positions(table: LabelTable, items: pd.Index) -> np.ndarray:
    """The index of each of `items` in the table, or -1. Items that all miss are refused."""
    position = pd.Index(as_ids(table.item_ids)).get_indexer(as_ids(items))
    if (position < 0).all():
        raise InputError(
            f"None of its items ({listing(items[:3])}) is among the labelled ones "
            f"({listing(table.item_ids[:3])}). Use the same ids as in the labels, whose column "
            "--item-col names."
        )
    return position


def _matched(table: LabelTable, answers: pd.Series) -> pd.Series:
    """The answers about the table's items, indexed by position. A plain mismatch is refused."""
    if answers.empty:
        raise InputError("There is no answer under the header. Add some, or leave the file out.")
    position = item_positions(table, answers.index)
    found = answers.set_axis(position)[position >= 0]
    label, names, _ = index_classes(found)
    own = match_classes(found, table.classes)
    if all_numbers([*table.classes, *names]):
        names = np.array([plain_number(name) for name in names], object)
    found = pd.Series(
        np.where(own < 0, names[label], np.append(table.classes, "")[own]), found.index
    )
    strange = sorted(set(found[own < 0]))
    if table.n_classes > 1 and len(strange) == found.nunique() > 1:
        raise InputError(
            f"None of its answers ({listing(strange, 5)}) is among the classes "
            f"({listing(table.classes, 5)}). Use the same names."
        )
    return found


def with_answers(table: LabelTable, field: Known, answers: pd.Series) -> LabelTable:
    """`table` with `answers`, by item id, written over that field. A new class is added."""
    found = _matched(table, answers)
    table = with_classes(table, found.unique())
    old = getattr(table, field)
    known = np.full(table.n_items, -1, np.int32) if old is None else old.copy()
    known[found.index] = pd.Index(table.classes).get_indexer(found)
    return replace(table, gold=known) if field == "gold" else replace(table, truth=known)
