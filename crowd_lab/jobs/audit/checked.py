"""Reading a checked sample back, and making sure that it is the one that was drawn."""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import TRUTH, Role, listing
from crowd_env.labels.items import item_sheet
from crowd_env.labels.sheet import Source, reading
from crowd_env.labels.spelling import class_key
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.audit.sample import ID_COLUMN, AuditId, Fingerprint, draw_order, parse_id

_ID = Role(ID_COLUMN, ("auditid",))
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_OR_TIME = re.compile(rf"\d+([-/:. T]\d+)+|(\d+[-/ ]?)?{_MONTH}[-/ ]?\d*", re.IGNORECASE)
_NOT_RANDOM = "Items that were chosen another way can be scored as --truth, without intervals."


class Checked(NamedTuple):
    items: np.ndarray
    """Positions in the table."""
    truth: np.ndarray
    """Positions in `classes`."""
    classes: list[str]
    """The table's classes, then any others that the checker may use."""
    n_drawn: int


def _number(text: str) -> float:
    """NaN if `text` is no number."""
    return float(pd.to_numeric(text.replace(",", "."), errors="coerce"))


def _could_be_saved_as(item: str, cell: str, is_other_item: bool) -> bool:
    """Whether a spreadsheet may have rewritten the id `item` as `cell`: 007 as 7, 1-2 as a date."""
    if class_key(item) == class_key(cell) or _number(item) == _number(cell):
        return True
    if is_other_item:
        return False
    if re.sub(r"[,.'\s](?=\d{3})", "", cell) == item:  # separators of thousands
        return True
    rounded = math.isclose(_number(item), _number(cell), rel_tol=1e-2 if "E" in cell else 1e-14)
    return rounded or bool(_DATE_OR_TIME.fullmatch(item) and re.search(r"\d", cell))


def _class_of(answer: str, classes: list[str]) -> int:
    """The one class that `answer` is, if need be in another case or number format. Else -1."""
    for key in (str, class_key, _number):
        found = [position for position, name in enumerate(classes) if key(name) == key(answer)]
        if len(found) == 1:
            return found[0]
    return -1


def _sheet(source: Source) -> pd.DataFrame:
    """The cells `item` and `truth`, and the `AuditId` of each row or None."""
    with reading(source):
        sheet = item_sheet(source, TRUTH, _ID)
        if not _ID.candidates(sheet.columns):
            raise InputError(
                f"There is no {ID_COLUMN!r} column, so nothing shows that this sample is random. "
                f"Check a sample that crowd audit drew, and keep that column. {_NOT_RANDOM}"
            )
        ids = [parse_id(text) for text in sheet[_ID.find(sheet.columns)]]
        truth = sheet[TRUTH.find(sheet.columns)].str.strip()
    return sheet[["item"]].assign(truth=truth, id=pd.Series(ids, sheet.index, object))


def claimed_hashes(source: Source) -> Fingerprint:
    """Of the labels that a sample's file says it was drawn from."""
    return next((found.fingerprint for found in _sheet(source)["id"] if found), Fingerprint("", ""))


def _drawn_item(audit_id: AuditId, hashes: Fingerprint, order: np.ndarray) -> int:
    if audit_id.fingerprint.labels != hashes.labels:
        raise InputError(
            "This sample was drawn from other labels. Give the files and reading options that it "
            "was drawn with, or draw a new sample from these."
        )
    if audit_id.fingerprint.gold != hashes.gold:
        raise InputError(
            "This sample was drawn with other known answers. Give the same --gold as then: "
            "a checked sample must not inform the labels that it scores."
        )
    if audit_id.size > len(order):
        raise InputError(f"crowd audit did not write the {ID_COLUMN} {str(audit_id)!r}.")
    return int(order[audit_id.place - 1])


def _check_items(table: LabelTable, cells: pd.Series, items: Sequence[int]) -> None:
    """Each row's id must be that of the item which its audit id draws."""
    known = set(table.item_ids)
    strangers = [
        cell
        for cell, item in zip(cells, items)
        if item < 0 or not _could_be_saved_as(table.item_ids[item], cell, cell in known)
    ]
    if unknown := [cell for cell in strangers if cell not in known]:
        raise InputError(
            f"The item {listing(unknown, 5)} is not among the labelled ones. "
            "Restore the id that was drawn, or remove a row that was added."
        )
    if strangers:
        raise InputError(
            f"The item {listing(strangers, 5)} was not drawn with the {ID_COLUMN} of its row. "
            f"Remove rows that were added, and keep each row's cells together. {_NOT_RANDOM}"
        )


def read_checked(
    table: LabelTable, hashes: Fingerprint, sources: Sequence[Source], extra_classes: Sequence[str]
) -> Checked:
    """The answers in one or more sample files. Random samples together are a random sample."""
    classes = list(dict.fromkeys([*table.classes, *(str(name).strip() for name in extra_classes)]))
    order = functools.cache(lambda seed: draw_order(table, seed, hashes))
    parts, drawn = [], set[int]()
    for source in sources:
        sheet = _sheet(source)
        with reading(source):
            items = [_drawn_item(n, hashes, order(n.seed)) if n else -1 for n in sheet["id"]]
            _check_items(table, sheet["item"], items)
            rows = sheet.assign(item=items)[sheet["truth"] != ""]
            positions = {answer: _class_of(answer, classes) for answer in rows["truth"].unique()}
            if unknown := [answer for answer, position in positions.items() if position < 0]:
                raise InputError(
                    f"The answer {listing(unknown, 5)} is not one of the classes {listing(classes)}"
                    ". Correct it, or name a real class that no worker chose with --extra-class."
                )
        parts.append(rows[["item"]].assign(truth=rows["truth"].map(positions)))
        drawn.update(*(order(seed)[:size] for size, seed in {n[1:3] for n in sheet["id"]}))
    rows = pd.concat(parts).astype(int).drop_duplicates().sort_values("item")
    if rows.empty:
        raise InputError("No item of the sample is checked. Fill in its 'truth' column.")
    if (repeated := rows["item"].duplicated()).any():
        raise InputError(
            f"The item {listing(table.item_ids[rows['item'][repeated].unique()], 5)} is checked "
            "twice, with different answers. Keep the right one."
        )
    return Checked(rows["item"].to_numpy(), rows["truth"].to_numpy(), classes, len(drawn))
