"""Reading a requester's files."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign, combine
from crowd_env.labels.items import read_answers
from crowd_env.labels.known import with_answers
from crowd_env.labels.readers import read_export
from crowd_env.labels.readers.export import Choices, Export
from crowd_env.labels.sheet import Source, as_text, reading
from crowd_env.labels.table import LabelTable

Sources: TypeAlias = Source | LabelTable | Sequence[Source | LabelTable]


def read_labels(
    path: Source | Sequence[Source],
    *,
    item_col: str | None = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    wide: str | None = None,
    truth: Source | None = None,
    gold: Source | None = None,
    exclude_workers: Iterable[object] = (),
) -> LabelTable:
    """The labels of one file or DataFrame, or of several that make one campaign.

    The format is recognised by its columns. `wide` is a pattern for the columns of a sheet that
    has one per annotator. `truth` and `gold` are tables of `item` and `truth`: the first only
    scores, the second informs aggregators. Ids and classes are text.
    """
    choices = Choices(item_col, worker_col, label_col, wide)
    campaign = read_campaign(path, choices, truth=truth, gold=gold, exclude_workers=exclude_workers)
    warn(campaign.warnings)
    return campaign.labelled()


def warn(messages: Iterable[str]) -> None:
    """Pass warnings on to the caller of a public function."""
    for message in messages:
        warnings.warn(message, stacklevel=3)


def as_list(sources: Any) -> list[Any]:
    """One source, several or none, as a list."""
    if isinstance(sources, list | tuple):
        return list(sources)
    return [] if sources is None else [sources]


def read_campaign(
    sources: Sources | None,
    choices: Choices,
    *,
    truth: Source | None = None,
    gold: Source | None = None,
    items: pd.DataFrame | None = None,
    exclude_workers: Iterable[object] = (),
) -> Campaign:
    """As `read_labels`. `items`, from `read_items`, adds items that may have no label yet."""
    exports = [
        _table_export(source) if isinstance(source, LabelTable) else read_export(source, choices)
        for source in as_list(sources)
    ]
    if items is not None:
        rows = pd.DataFrame({"task": np.empty(0, np.int32), "worker": "", "label": ""})
        exports.insert(0, Export("item list", rows, items.set_index("item"), own_ids=True))
    if not exports:
        raise InputError("There is nothing to read. Give at least one file of labels.")
    if isinstance(exclude_workers, str | int):
        exclude_workers = [exclude_workers]
    campaign = combine(exports, [str(worker).strip() for worker in exclude_workers])
    if truth is None and isinstance(sources, LabelTable) and sources.truth is not None:
        truth = pd.DataFrame({"item": sources.item_ids, "truth": _names(sources, sources.truth)})
    return _with_file(_with_file(campaign, "gold", gold), "truth", truth)


def _with_file(
    campaign: Campaign, field: Literal["gold", "truth"], source: Source | None
) -> Campaign:
    if source is None:
        return campaign
    answers = read_answers(source)
    with reading(source):
        table = with_answers(campaign.table, field, answers)
    unused = answers.index.difference(table.item_ids[np.unique(table.item)])
    if len(unused) and len(table):
        campaign.warnings.append(
            f"{len(unused):,} of the {len(answers):,} items in --{field} have no label, "
            f"such as {unused[0]!r}."
        )
    return replace(campaign, table=table)


def _text(ids: np.ndarray) -> pd.Index:
    return pd.Index(as_text(pd.Series(ids)))


def _names(table: LabelTable, classes: np.ndarray) -> pd.Index:
    """The names of `classes`, where -1 has an empty one."""
    return _text(table.classes).append(pd.Index([""]))[classes]


def _table_export(table: LabelTable) -> Export:
    rows = pd.DataFrame(
        {
            "task": table.item,
            "worker": _text(table.worker_ids)[table.worker],
            "label": _names(table, table.label),
        }
    )
    if table.gold is not None:
        rows["gold"] = _names(table, table.gold[table.item])
    inputs = pd.DataFrame(index=range(table.n_items)) if table.inputs is None else table.inputs
    return Export("label table", rows, inputs.set_axis(_text(table.item_ids)), own_ids=True)
