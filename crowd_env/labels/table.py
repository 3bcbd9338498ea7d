"""The label table: who said what about which item."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class LabelTable:
    """One row per answer, as int32 indices into the user's own ids.

    Ids are sorted, numbers by value, so the indices do not depend on the order of the rows.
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
    text = pd.Series(distinct).astype(str)
    keys = pd.DataFrame({"number": pd.to_numeric(text, errors="coerce"), "text": text})
    order = keys.sort_values(["number", "text"]).index.to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank[codes], np.asarray(distinct, dtype=object)[order]
