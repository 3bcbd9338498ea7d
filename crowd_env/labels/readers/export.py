"""What every reader takes and gives."""

import fnmatch
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import chosen, listing, name_key, named, only

ACCEPTED = ("", "submitted", "approved", "accepted")
SEVERAL = "several_choices"


@dataclass(frozen=True)
class Choices:
    """The columns that the user named. None leaves a column to be recognised."""

    item_col: str | None = None
    worker_col: str | None = None
    label_col: str | None = None
    wide: str | None = None

    def is_annotator(self, name: str) -> bool:
        return self.wide is not None and fnmatch.fnmatchcase(name.lower(), self.wide.lower())

    def knows(self, name: str) -> bool:
        given = (self.item_col, self.worker_col, self.label_col)
        return self.is_annotator(name) or name_key(name) in [name_key(n) for n in given if n]


@dataclass(frozen=True)
class Export:
    """One file's rows, before any is left out."""

    platform: str
    rows: pd.DataFrame
    """Text columns `worker` and `label`, and `task`, a position in `tasks`. Where the format has
    them: `reason` to leave the row out, `gold`, the platform's id of the `answer`, and a `version`
    that sorts a later download of that answer after an earlier one."""
    tasks: pd.DataFrame
    """The input columns, indexed by the task's id."""
    own_ids: bool
    """Whether those ids are the user's, and so the same in every upload."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Where the item, the worker and the label were read."""
    batches: np.ndarray | None = None
    """Each task's upload, where the platform records it."""
    source: str = ""


def distinct(values: pd.Series) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Each id's position among the distinct ones, those ids, and the first row of each."""
    codes, ids = pd.factorize(values.str.strip())
    first = np.empty(len(ids), np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return codes.astype(np.int32), ids, first


def steady(sheet: pd.DataFrame, ids: pd.Series) -> list[str]:
    """The columns that have one value for each id."""
    if sheet.columns.empty:
        return []
    codes, _, first = distinct(ids)
    values = ((name, pd.factorize(sheet[name])[0]) for name in sheet)
    return [name for name, value in values if (value == value[first][codes]).all()]


def prefixed(columns: Iterable[str], prefix: str) -> dict[str, str]:
    """The columns that start with `prefix`, each with the rest of its name."""
    return {name: name[len(prefix) :] for name in columns if name.lower().startswith(prefix)}


def cells(sheet: pd.DataFrame, name: str) -> pd.Series:
    """A platform's own column in lower case. It is empty where the download left it out."""
    found = named(sheet.columns, name)
    return sheet[found].str.strip().str.lower() if found else pd.Series("", sheet.index, "str")


def review(status: pd.Series) -> dict[str, pd.Series]:
    """`reason` and `version` from a status. Work may be rejected, and approved after that."""
    version = status.map({"rejected": "1", "approved": "2", "accepted": "2"}).fillna("0")
    return {"reason": status.mask(status.isin(ACCEPTED), ""), "version": version}


def question(sheet: pd.DataFrame, candidates: list[str], choice: str | None, prefix: str) -> str:
    """The column with the answer: the user's choice, or the only candidate that holds any."""
    if choice is not None:
        return named(candidates, prefix + choice) or chosen(sheet.columns, choice, "--label-col")
    if not candidates:
        raise InputError(
            f"No answer column is among {listing(sheet.columns, 60)}. Name it with --label-col."
        )
    filled = [name for name in candidates if sheet[name].str.strip().ne("").any()]
    if len(filled) > 1:
        return only(candidates, "label", "--label-col")
    return (filled or candidates)[0]


def joined(labels: pd.Series, separator: str) -> pd.Series:
    """Which labels are several ticked boxes, which the platform joins with `separator`."""
    seen = set(labels.unique()) - {""}
    return labels.isin(
        [n for n in seen if separator in n and seen.intersection(n.split(separator))]
    )


def platform_export(
    platform: str,
    sheet: pd.DataFrame,
    choices: Choices,
    rows: Mapping[str, pd.Series],
    *,
    inputs: Mapping[str, str],
    task: str | None,
    worker: str | None,
    label: str,
    batch: pd.Series | None = None,
    apart: pd.Series | None = None,
) -> Export:
    """The export of a sheet whose `inputs` columns hold what was uploaded, under those names.

    `apart` is text that tells tasks apart, where their ids may coincide.
    """
    if choices.worker_col is not None:
        worker = chosen(sheet.columns, choices.worker_col, "--worker-col")
    if worker is None:
        raise InputError(
            f"This {platform} file has no worker column. Download the results with one row for "
            "each answer and its worker's id, or name the column with --worker-col."
        )
    own = _own_id(sheet, inputs, choices.item_col)
    kept = {column: name for column, name in inputs.items() if (column, name) != (own, "item")}
    uploaded = sheet[list(kept)].rename(columns=kept)
    if own is None and task is None and not inputs:
        raise InputError(f"This {platform} file has no input columns. Give --item-col.")
    id_column = own or task
    ids = sheet[id_column] if id_column else fingerprints(uploaded)
    codes, _, first = distinct(ids if own or apart is None else ids + apart)
    item = own or (" + ".join(inputs) if inputs else str(task))
    return Export(
        platform,
        pd.DataFrame({"task": codes, "worker": sheet[worker], **rows}),
        uploaded.iloc[first].set_axis(ids.iloc[first].str.strip()),
        own_ids=own is not None,
        columns={"item": item, "worker": worker, "label": label},
        batches=None if batch is None else batch.to_numpy()[first],
    )


def _own_id(sheet: pd.DataFrame, inputs: Mapping[str, str], choice: str | None) -> str | None:
    """The column of the user's ids: their choice, or an input `item` that fixes the others."""
    columns = {name: column for column, name in inputs.items()}
    found = named(columns, choice or "item")
    if choice is not None:
        return columns[found] if found else chosen(sheet.columns, choice, "--item-col")
    if found is None:
        return None
    ids = sheet[columns[found]]
    is_id = ids.ne("").all() and len(steady(sheet[list(inputs)], ids)) == len(inputs)
    return columns[found] if is_id else None


def fingerprints(inputs: pd.DataFrame) -> pd.Series:
    """A short text for each row, the same for equal rows."""
    hashes = pd.util.hash_pandas_object(inputs[sorted(inputs, key=name_key)], index=False)
    return hashes.map("{:016x}".format).astype("str")
