"""A DataFrame of answers as a label table."""

import pandas as pd

from crowd_env.checks import MAX_CLASSES, MAX_ITEMS, within_limit
from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, LABEL, WORKER
from crowd_env.labels.confidence import read_confidence
from crowd_env.labels.sheet import as_text
from crowd_env.labels.table import LabelTable, index_ids
from crowd_env.labels.wording import warn


def check_sizes(n_items: int, n_classes: int) -> None:
    """Refuse a job past the stated limits."""
    within_limit("The number of items", n_items, MAX_ITEMS)
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"The labels have {n_classes:,} different values, past the limit of {MAX_CLASSES:,} "
            "classes. Check that the label column holds classes and not free text, or name the "
            "classes with --class."
        )


def _blank(values: pd.Series) -> pd.Series:
    return values.isna() | values.isin([""])


def table_from_frame(frame: pd.DataFrame) -> LabelTable:
    """The table of a frame with `item` (or `task`), `worker` and `label`.

    Ids and classes keep their types. Rows with no label are dropped; repeated rows all count.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a label table or a DataFrame, not a {type(frame).__name__}. "
            "Read a file with crowd_env.read_labels."
        )
    if frame.columns.empty:
        raise InputError("The table is empty. It needs the columns item, worker and label.")
    names = [
        role.name if list(frame.columns).count(role.name) == 1 else role.find(frame.columns)
        for role in (ITEM, WORKER, LABEL)
    ]
    empty = _blank(frame[names[2]]).to_numpy()
    rows = frame.loc[~empty, names]
    if rows.empty:
        raise InputError("The table is empty: no row has a label. Give at least one.")
    for name in names[:2]:
        if (blank := _blank(rows[name])).any():
            raise InputError(f"Row {blank.idxmax()} has no {name!r}. Fill it in, or remove it.")
    (item, items), (worker, workers), (label, classes) = (index_ids(rows[name]) for name in names)
    check_sizes(len(items), len(classes))
    dropped = {"empty": int(empty.sum())} if empty.any() else {}
    notes: list[str] = []
    own = frame.loc[~empty].filter(regex="(?i)^confidence$").apply(as_text)
    found = read_confidence(own, None, notes)
    warn(notes, 3)
    confidence = None if found is None or found.isna().all() else found.to_numpy()
    ids = (items, workers, classes)
    return LabelTable(item, worker, label, *ids, dropped=dropped, confidence=confidence)
