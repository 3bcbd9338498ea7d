"""Ids and classes are read as text, and go back to a Python caller in the types they had."""

from typing import Any

import pandas as pd

from crowd_env.labels.campaign import Campaign
from crowd_env.labels.columns import ITEM, WORKER
from crowd_env.labels.read import Sources, as_list
from crowd_env.labels.readers.export import Export
from crowd_env.labels.sheet import Source, as_ids
from crowd_env.labels.table import LabelTable


def as_given(
    frame: pd.DataFrame,
    roles: tuple[str, ...],
    campaign: Campaign,
    labels: Sources | None,
    items: Source | None = None,
    roster: Source | None = None,
) -> pd.DataFrame:
    """`frame` with the caller's own values for the text in `roles`, so that it joins back."""
    sources = as_list(labels)
    exports = campaign.exports[len(campaign.exports) - len(sources) :]
    for role in roles:
        given = [_values(source, role, export) for source, export in zip(sources, exports)]
        listed, names = (roster, WORKER) if role == "worker" else (items, ITEM)
        if isinstance(listed, pd.DataFrame):
            given += [listed[name] for name in names.candidates(listed.columns)]
        frame = retyped(frame, role, *given)
    return frame


def retyped(frame: pd.DataFrame, role: str, *given: pd.Series) -> pd.DataFrame:
    """`frame` with those of the `given` values that the text in its column `role` stands for."""
    own: dict[str, Any] = {}
    for values in given:
        if values.dtype == object:  # a reader has unpacked lists and objects
            values = values[values.map(pd.api.types.is_scalar).astype(bool)]
        own.update(zip(as_ids(values := values.drop_duplicates()), values))
    return frame.assign(**{role: [own.get(text, text) for text in frame[role]]})


def _values(source: Source | LabelTable, role: str, export: Export) -> pd.Series:
    if isinstance(source, LabelTable):
        ids = {"item": source.item_ids, "worker": source.worker_ids, "label": source.classes}
        return pd.Series(ids[role])
    if isinstance(source, pd.DataFrame):
        column = export.columns.get(role)
        if role == "label" and column is None:  # a wide sheet, whose workers are columns
            cells = source.filter(export.rows["worker"].unique())
            return pd.Series(cells.to_numpy().ravel()).dropna().convert_dtypes()
        if column in source.columns:
            return source[column]
        if column is not None and column in source.index.names:
            return source.index.get_level_values(column).to_series()
    return pd.Series([], dtype="str")
