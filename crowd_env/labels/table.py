"""The label table: who said what about which item."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from crowd_env.core.roster import Roster
from crowd_env.labels import validation

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class LabelTable:
    """One row per answer, as int32 indices into the user's own ids.

    Ids are sorted, numbers by value, so the indices do not depend on the order of the rows.
    Every field is checked when a table is built, and the indices are copied.
    """

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    item_ids: np.ndarray
    worker_ids: np.ndarray
    classes: np.ndarray
    truth: np.ndarray | None = None
    """Each item's right class, or -1. It only scores."""
    gold: np.ndarray | None = None
    """Each item's class as known to the requester, or -1. It informs aggregators."""
    features: np.ndarray | None = None
    """One row of unscaled numbers per item."""
    inputs: pd.DataFrame | None = None
    """One row per item, with the columns that were uploaded to the platform."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Rows of the source that were left out, by reason."""
    credit: str = ""
    """The study whose labellers made the data."""
    roster: Roster | None = None
    """Each worker's kind, group, price and capacity. None stands for people."""
    predictions: np.ndarray | None = None
    """A classifier's probabilities, items by classes. An item with none has a row of NaN."""
    confidence: np.ndarray | None = None
    """For each answer, the worker's own probability that it is right, or NaN."""
    stray: np.ndarray | None = None
    """For each class, 0 if it is real, 1 if one worker alone gives it, and 2 for a placeholder."""
    chosen_blind: bool = False
    """Whether all items with gold or an expert's label were chosen before their class was known."""

    def __post_init__(self) -> None:
        validation.check(vars(self))  # the class is frozen

    def checked(self) -> LabelTable:
        """A copy, checked again. Its owner may have written to a table's arrays, so a public
        function that takes one passes this copy on to compiled code."""
        return replace(self)

    def with_rows(self, rows: np.ndarray) -> LabelTable:
        """The table of these answers, with all the items, workers and classes."""
        item, worker, label = self.item[rows], self.worker[rows], self.label[rows]
        confidence = None if self.confidence is None else self.confidence[rows]
        return replace(self, item=item, worker=worker, label=label, confidence=confidence)

    def with_items(self, items: np.ndarray) -> LabelTable:
        """The table of the items at these positions. If one comes twice, all are numbered anew."""
        import pandas as pd

        old, new = (pd.DataFrame({"item": each}).reset_index() for each in (self.item, items))
        rows, item = old.merge(new, on="item")[["index_x", "index_y"]].to_numpy().T
        names = "item_ids", "truth", "gold", "features", "predictions"
        own = {name: vars(self)[name][items] for name in names if vars(self)[name] is not None}
        if not new["item"].is_unique:
            own["item_ids"] = np.arange(len(items)).astype(object)
        if self.inputs is not None:
            own["inputs"] = self.inputs.iloc[items].reset_index(drop=True)
        return replace(self.with_rows(rows), item=item, **own)

    def answer_counts(self) -> np.ndarray:
        """How many answers each item has."""
        return np.bincount(self.item, minlength=self.n_items)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def n_workers(self) -> int:
        return len(self.worker_ids)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        return (
            f"LabelTable({len(self)} labels, {self.n_items} items, "
            f"{self.n_workers} workers, {self.n_classes} classes)"
        )


def index_ids(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each value's index among the sorted distinct values, and those values."""
    import pandas as pd

    codes, distinct = pd.factorize(pd.Series(values))
    rank, ids = sort_ids(distinct)
    return rank[codes], ids


def sort_ids(distinct: Any) -> tuple[np.ndarray, np.ndarray]:
    """As `index_ids`, for values that are all different."""
    import pandas as pd

    text = pd.Series(distinct).astype(str)
    whole = text.str.fullmatch("[0-9]{1,18}").all()  # the usual ids, which Arrow parses faster
    number = text.astype("int64[pyarrow]") if whole else pd.to_numeric(text, errors="coerce")
    keys = pd.DataFrame({"number": number, "text": text})
    order = keys.sort_values("number").index.to_numpy()
    ranked = number.array[order]
    if number.hasnans or (ranked[1:] == ranked[:-1]).any():  # sorting by text is slow
        order = keys.sort_values(["number", "text"]).index.to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank, np.asarray(distinct, dtype=object)[order]
