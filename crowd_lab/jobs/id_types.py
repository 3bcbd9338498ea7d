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
        own: dict[str, Any] = {}
        for values in map(_distinct, given):
            own.update(zip(as_ids(values), values))
        frame[role] = pd.Series([own.get(text, text) for text in frame[role]], frame.index)
    return frame


def _distinct(values: pd.Series) -> pd.Series:
    """The different values, without lists and objects, which a reader has unpacked."""
    if values.dtype == object:
        values = values[values.map(pd.api.types.is_scalar).astype(bool)]
    return values.drop_duplicates()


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
