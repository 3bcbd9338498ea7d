"""Sheets with several answers in a row: a column for each worker, item, class or vote."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_COUNT, within_limit
from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, WORKER, listing, named, offered
from crowd_env.labels.items import ROW_NUMBER, item_columns, item_ids, own_id_column
from crowd_env.labels.patterns import globbed, odd_tick, slot_names, slots
from crowd_env.labels.readers.export import ANONYMOUS, Choices, Export, cells, distinct
from crowd_env.labels.readers.rules import is_long, partner_flags
from crowd_env.labels.sheet import MANY_COLUMNS, as_ids, checked_numbers

SUM_ROW = r"(?i)\s*((grand )?totals?|sum):?\s*"
SUM_COLUMN = re.compile(r"(?i)(?<![a-z])(total|sum|all|count|n)$")
UNREAL = {"survey preview": "preview", "survey test": "preview", "spam": "spam"}
"""Qualtrics's `Status` of a response that no worker meant."""


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    flag, pattern = ("--wide", choices.wide) if choices.wide else ("--counts", choices.counts)
    if pattern is None:
        return _unpaired(sheet, choices, str(choices.label_col))
    if choices.worker_col or choices.label_col or (choices.wide and choices.counts):
        raise InputError(
            "--wide or --counts alone names the workers and labels. Leave out the other, and "
            "--worker-col, --label-col and --worker-from-file."
        )
    columns = globbed(pattern, sheet.columns.drop(_ids(sheet, choices), errors="ignore"))
    if not columns:
        raise InputError(
            f"{flag} {pattern!r} matches none of {offered(sheet.columns)}. Give a pattern such as "
            "'rater_*', in quotes, or several names with commas between them."
        )
    notes = []
    if len(sheet) > 2 and sheet.iloc[-1, :1].str.fullmatch(SUM_ROW).any() and not choices.old_rules:
        notes.append(f"Row {sheet.index[-1]} is taken for a sum of the others, and is not read.")
        sheet = sheet.iloc[:-1]
    if choices.counts:
        return replace(_counts(sheet, choices, columns), warnings=notes)
    rows = _answers(sheet, columns, "worker")
    found = _by_row("wide sheet", sheet, choices, columns, rows, {"workers": offered(columns, 30)})
    if flags := partner_flags(sheet.columns, pattern):
        notes.append(f"Each column counts as one worker, but has a partner. To pair them: {flags}.")
    elif who := _respondents(sheet.drop(columns=columns), choices):
        doubt = (
            f"--wide makes each column a worker, but {who!r} suggests that each row is one. Then "
            f"give --label-col {pattern!r} and --worker-col {who!r} in its place."
        )
        if not _ids(sheet, choices):
            raise InputError(f"{doubt} Or name the column of items with --item-col.")
        notes.append(doubt)
    return replace(found, warnings=notes)


def _ids(sheet: pd.DataFrame, choices: Choices) -> list[str]:
    """The columns that identify an item, if the user named any or one has a usual name."""
    if choices.items or ITEM.candidates(sheet.columns):
        return item_columns(sheet.columns, choices.items)
    return []


def _respondents(sheet: pd.DataFrame, choices: Choices) -> str | None:
    """A column that names each row's worker, or shows the rows to be a survey's responses."""
    names = ["ResponseId"] if _ids(sheet, choices) else ["ResponseId", "Timestamp"]
    found = [*WORKER.candidates(sheet.columns), *(named(sheet.columns, name) for name in names)]
    return next(filter(None, found), None)


def _answers(sheet: pd.DataFrame, columns: list[str], name: str) -> pd.DataFrame:
    """A row for each cell, column by column: its `row`, its `label`, and its column as `name`."""
    if len(columns) > MANY_COLUMNS:
        every = pd.Series(sheet[columns].to_numpy().ravel("F"), dtype="str")
    else:
        every = pd.concat([sheet[column] for column in columns], ignore_index=True)
    rows = {name: pd.Index(columns, dtype="str").repeat(len(sheet)), "label": every}
    row = np.tile(np.arange(len(sheet)), len(columns))
    return pd.DataFrame({"row": row, **rows}, copy=False).set_axis(sheet.index[row])


def _by_row(
    layout: str,
    sheet: pd.DataFrame,
    choices: Choices,
    columns: list[str],
    rows: pd.DataFrame,
    read_from: dict[str, str],
) -> Export:
    """The export of a sheet with a row for each item, whose answers are in `columns`."""
    rest = sheet.drop(columns=columns)
    items = _ids(rest, choices) or own_id_column(rest)
    codes, ids, first = distinct(item_ids(rest[items]))
    return Export(
        layout,
        rows.drop(columns="row").assign(task=codes[rows["row"].to_numpy()]),
        rest.drop(columns=items if len(items) == 1 else []).iloc[first].set_axis(ids),
        own_ids=True,
        columns={"item": " + ".join(items) or ROW_NUMBER, **read_from},
    )


def _counts(sheet: pd.DataFrame, choices: Choices, columns: list[str]) -> Export:
    wanted = f"a whole number of votes from 0 to {MAX_COUNT:,}"
    votes = [checked_numbers(sheet[n], "count", wanted, MAX_COUNT, whole=True) for n in columns]
    grid = np.nan_to_num(np.column_stack(votes)).astype(np.int64)
    is_total = (2 * grid == grid.sum(axis=1, keepdims=True)).all(axis=0) & (len(columns) > 2)
    grid[:, [n for n in np.flatnonzero(is_total) if SUM_COLUMN.search(columns[n])]] = 0
    times = grid.ravel()
    within_limit("The number of votes", int(times.sum()), MAX_COUNT)
    row, column = np.divmod(np.repeat(np.arange(len(times)), times), len(columns))
    classes = pd.Index(slot_names(str(choices.counts), columns), dtype="str")
    rows = pd.DataFrame(
        {"row": row, "worker": ANONYMOUS, "label": classes[column]}, sheet.index[row]
    )
    found = _by_row("vote counts", sheet, choices, columns, rows, {"votes": offered(columns, 30)})
    return replace(found, pooled=True)


def _unpaired(sheet: pd.DataFrame, choices: Choices, pattern: str) -> Export:
    """Without a worker, a list holds an item's votes. Without an item, the columns are items."""
    worker = None
    if choices.worker_col is not None or WORKER.candidates(sheet.columns):
        worker = WORKER.find(sheet.columns, choices.worker_col, "--worker-col")
    found = slots(pattern, sheet.columns.drop([worker] if worker else []))
    columns = list(found)
    if worker is None and ".*" in pattern and all("".join(s).isdecimal() for s in found.values()):
        rows = _answers(sheet, columns, "worker").assign(worker=ANONYMOUS)
        rows = rows[rows["label"] != ""]  # the lists differ in length
        votes = _by_row("lists of votes", sheet, choices, columns, rows, {"votes": pattern})
        return replace(votes, pooled=True)
    ids = ITEM.candidates(sheet.columns.drop([*columns, worker], errors="ignore"))
    if not worker or choices.items or (ids and is_long(sheet[ids[0]], sheet[worker])):
        raise InputError(
            f"--label-col {pattern!r} matches {offered(columns)}, which pair with no column among "
            f"{offered(sheet.columns.drop(columns))}. Give --item-col or --worker-col a pattern "
            "that the same text completes. If each is a worker's, use --wide; if each is an "
            "item's, --worker-col alone; if each is another question, name one. One-hot classes "
            f"must hold only 0 and 1, or ticks.{odd_tick(sheet[columns])}"
        )
    rows = _answers(sheet, columns, "task")
    row = rows.pop("row").to_numpy()
    rows["task"] = np.arange(len(columns), dtype=np.int32).repeat(len(sheet))
    rows["worker"] = sheet[worker].array[row]
    if (status := cells(sheet, "Status").map(UNREAL)).notna().any():
        rows["reason"] = pd.Series(status.array[row], rows.index).fillna("")
    items = slot_names(pattern, columns) if ".*" in pattern else columns
    return Export(
        "a row for each worker",
        rows,
        pd.DataFrame(index=pd.Index(as_ids(items))),
        own_ids=True,
        columns={"items": listing(columns, 4), "worker": worker},
    )
