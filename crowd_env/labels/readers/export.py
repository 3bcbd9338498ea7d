"""What every reader takes and gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowd_env.checks import flag
from crowd_env.errors import InputError
from crowd_env.labels.columns import ASSIGNEE, chosen, name_key, named, offered, only
from crowd_env.labels.items import ROW_NUMBER, item_ids
from crowd_env.labels.patterns import globbed, slots
from crowd_env.labels.sheet import as_ids

ACCEPTED = ("", "submitted", "approved", "accepted")
NO_ROW = "no answer"  # the reason of a row that stands for a task which nobody has done
FILE_NAME = "_file_name"  # the column of a worker who is named after the file
ANONYMOUS = "pool"  # the worker of votes that name none


@dataclass(frozen=True)
class Choices:
    """How the user asked for the files to be read. None leaves a column to be recognised."""

    item_col: str | Sequence[str] | None = None
    worker_col: str | None = None
    label_col: str | None = None
    wide: str | None = None
    worker_from_file: bool = False
    platform_gold: bool = True
    classes: Sequence[str] | None = None
    confidence_col: str | None = None
    counts: str | None = None
    old_rules: bool = field(default=False, kw_only=True)
    """Those of release 898da53, by which its audit samples are checked. No user chooses them."""

    def __post_init__(self) -> None:
        flag("worker_from_file", self.worker_from_file)
        flag("platform_gold", self.platform_gold)
        for name in ("worker_col", "label_col", "wide", "confidence_col", "counts"):
            if isinstance(getattr(self, name), list | tuple):
                raise InputError(f"{name} is one name. For several columns, use a * in it.")
            if getattr(self, name) is not None:
                vars(self)[name] = str(getattr(self, name))  # a frame's columns may be numbers
        if self.classes is not None:
            given = (
                list(self.classes) if pd.api.types.is_list_like(self.classes) else [self.classes]
            )
            names = as_ids(pd.Series(given, dtype=object)).unique().tolist()
            if not names or "" in names:
                raise InputError("--class is empty. Give the name of each class.")
            vars(self)["classes"] = names

    @property
    def items(self) -> tuple[str, ...]:
        """The columns that together identify an item, if the user named any."""
        if isinstance(self.item_col, list | tuple):
            return tuple(dict.fromkeys(map(str, self.item_col)))
        return () if self.item_col is None else (str(self.item_col),)

    def knows(self, name: str) -> bool:
        """Whether the user named this column, a field within it, or a pattern that it fits."""
        key = name_key(name)
        given = [name_key(n) for n in (*self.items, self.worker_col, self.label_col) if n]
        globs = filter(None, (self.wide, self.counts))
        return any(globbed(pattern, [name]) for pattern in globs) or any(
            n.startswith(f"{key}.") or slots(n, [key]) for n in given
        )


@dataclass(frozen=True)
class Export:
    """One file's rows, before any is left out."""

    platform: str
    rows: pd.DataFrame
    """Text columns `worker` and `label`, and `task`, a position in `tasks`. Where the format has
    them: `reason` to leave the row out, `gold`, the platform's id of the `answer`, a `version` that
    sorts a later download of that answer after an earlier one, whom it was `requested` from, and
    the number `confidence`."""
    tasks: pd.DataFrame
    """The input columns, indexed by the task's id."""
    own_ids: bool
    """Whether those ids are the user's, and so the same in every upload."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Where the item, the worker and the label were read."""
    batches: np.ndarray | None = None
    """Each task's upload, where the platform records it."""
    declared: np.ndarray | None = None
    """The user's own id of each task, or an empty one, where only some of the tasks have it."""
    pooled: bool = False
    """Whether the answers are votes of the `ANONYMOUS` pool."""
    persons: Mapping[str, str] = field(default_factory=dict)
    """Whom a worker's id stands for, where the platform gives one person several."""
    source: str = ""
    warnings: Sequence[str] = ()

    @property
    def numbered(self) -> bool:
        """Whether items are known by nothing but their row."""
        return self.columns.get("item") == ROW_NUMBER


def distinct(values: pd.Series) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Each id's position among the distinct ones, those ids, and the first row of each."""
    codes, spellings = pd.factorize(values)
    ids = pd.Index(as_ids(spellings))
    if not ids.equals(spellings):
        merged, ids = pd.factorize(ids)
        codes = merged[codes]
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


def identifies(inputs: pd.DataFrame, ids: pd.Series) -> bool:
    """Whether every row has an id, and rows with one id have the same inputs."""
    return bool(ids.ne("").all()) and len(steady(inputs, ids)) == len(inputs.columns)


def one_upload(tasks: pd.Series) -> pd.Series:
    """A name for the upload, where a file holds only one: its first task's id."""
    return pd.Series(tasks.iloc[0] if len(tasks) else "", tasks.index)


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
            f"No answer column is among {offered(sheet.columns)}. Name it with --label-col."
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

    `rows` has further columns of `Export.rows`. `apart` tells tasks apart whose ids may coincide.
    """
    if choices.worker_col is not None:
        worker = chosen(sheet.columns, choices.worker_col, "--worker-col")
    if worker is None:
        raise InputError(
            f"This {platform} file has no worker column. Download the results with one row for "
            "each answer and its worker's id, name the column with --worker-col, or give "
            "--worker-from-file if each file is one worker's."
        )
    if requested := next((name for name in sheet if name.endswith(ASSIGNEE)), None):
        rows = {**rows, "requested": as_ids(sheet[requested])}
        inputs = {column: name for column, name in inputs.items() if column != requested}
    own = _own_ids(sheet, inputs, choices.items)
    declared = None if own else _partly_declared(sheet, inputs)
    kept = {
        column: name
        for column, name in inputs.items()
        if column != declared and (own != [column] or name != "item")
    }
    uploaded = sheet[list(kept)].rename(columns=kept)
    if not own and task is None and not inputs:
        raise InputError(f"This {platform} file has no input columns. Give --item-col.")
    ids = item_ids(sheet[own]) if own else sheet[task] if task else fingerprints(uploaded)
    codes, _, first = distinct(ids if own or apart is None else ids + apart)
    answers = pd.DataFrame({"task": codes, "worker": sheet[worker], "label": sheet[label], **rows})
    return Export(
        platform,
        answers[answers["reason"] != NO_ROW] if "reason" in rows else answers,
        uploaded.iloc[first].set_axis(pd.Index(as_ids(ids.iloc[first]))),
        own_ids=bool(own),
        columns={"item": " + ".join(own or kept or [str(task)]), "worker": worker, "label": label},
        batches=None if batch is None else batch.to_numpy()[first],
        declared=None if declared is None else as_ids(sheet[declared].iloc[first]).to_numpy(),
    )


def _own_ids(sheet: pd.DataFrame, inputs: Mapping[str, str], names: Sequence[str]) -> list[str]:
    """The columns of the user's ids: their choice, or an input `item` that fixes the others."""
    columns = {name: column for column, name in inputs.items()}
    if names:
        return [
            columns.get(named(columns, name) or "") or chosen(sheet.columns, name, "--item-col")
            for name in names
        ]
    column = columns.get(named(columns, "item") or "")
    return [column] if column and identifies(sheet[list(inputs)], sheet[column]) else []


def _partly_declared(sheet: pd.DataFrame, inputs: Mapping[str, str]) -> str | None:
    """The input `item`, where our upload joined tasks that do not have it."""
    column = next((column for column, name in inputs.items() if name == "item"), None)
    if column is None or len(inputs) == 1:
        return None
    ours = sheet[sheet[column] != ""]
    return column if identifies(ours[list(inputs)], ours[column]) else None


def fingerprints(inputs: pd.DataFrame) -> pd.Series:
    """A short text for each row, the same for equal rows."""
    hashes = pd.util.hash_pandas_object(inputs[sorted(inputs, key=name_key)], index=False)
    return hashes.map("{:016x}".format).astype("str")
