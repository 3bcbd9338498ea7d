"""Reading a checked sample back, and making sure that it is the one that was drawn."""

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


class _Draws:
    """Repeats the draws that a file's rows claim to come from."""

    def __init__(self, table: LabelTable, hashes: Fingerprint) -> None:
        self.table, self.fingerprint = table, hashes
        self.known_ids = set(table.item_ids)
        self.orders: dict[int, np.ndarray] = {}
        self.sizes: dict[int, int] = {}

    def item_at(self, audit_id: AuditId) -> int:
        if audit_id.fingerprint.labels != self.fingerprint.labels:
            raise InputError(
                "This sample was drawn from other labels. Give the files and reading options "
                "that it was drawn with, or draw a new sample from these. If they have since been "
                "read with spellings joined, give each spelling as a --class."
            )
        if audit_id.fingerprint.gold != self.fingerprint.gold:
            raise InputError(
                "This sample was drawn with other known answers. Give the same --gold as then: "
                "a checked sample must not inform the labels that it scores."
            )
        seed = audit_id.seed
        if seed not in self.orders:
            self.orders[seed] = draw_order(self.table, seed, self.fingerprint)
        if audit_id.size > len(self.orders[seed]):
            raise InputError(f"crowd audit did not write the {ID_COLUMN} {str(audit_id)!r}.")
        self.sizes[seed] = max(self.sizes.get(seed, 0), audit_id.size)
        return int(self.orders[seed][audit_id.place - 1])

    def items_of(self, sheet: pd.DataFrame) -> list[int]:
        """The item of each row, by its audit id, which must agree with its `item`."""
        if not _ID.candidates(sheet.columns):
            raise InputError(
                f"There is no {ID_COLUMN!r} column, so nothing shows that this sample is random. "
                f"Check a sample that crowd audit drew, and keep that column. {_NOT_RANDOM}"
            )
        items, strangers = [], []
        for cell, text in zip(sheet["item"], sheet[_ID.find(sheet.columns)]):
            audit_id = parse_id(text)
            item = -1 if audit_id is None else self.item_at(audit_id)
            drawn = self.table.item_ids[item]
            if item < 0 or not _could_be_saved_as(drawn, cell, cell in self.known_ids):
                strangers.append(cell)
            items.append(item)
        if unknown := [cell for cell in strangers if cell not in self.known_ids]:
            raise InputError(
                f"The item {listing(unknown, 5)} is not among the labelled ones. "
                "Restore the id that was drawn, or remove a row that was added."
            )
        if strangers:
            raise InputError(
                f"The item {listing(strangers, 5)} was not drawn with the {ID_COLUMN} of its row. "
                f"Remove rows that were added, and keep each row's cells together. {_NOT_RANDOM}"
            )
        return items

    def n_drawn(self) -> int:
        samples = [self.orders[seed][:size] for seed, size in self.sizes.items()]
        return len(np.unique(np.concatenate(samples)))


def _read_file(source: Source, draws: _Draws, classes: list[str]) -> pd.DataFrame:
    """`item` and `truth` as positions, for the rows that have an answer."""
    with reading(source):
        sheet = item_sheet(source, TRUTH, _ID)
        items = np.array(draws.items_of(sheet), np.int64)
        answers = sheet[TRUTH.find(sheet.columns)].str.strip()
        given = (answers != "").to_numpy(bool)
        positions = {answer: _class_of(answer, classes) for answer in answers[given].unique()}
        if unknown := [answer for answer, position in positions.items() if position < 0]:
            raise InputError(
                f"The answer {listing(unknown, 5)} is not one of the classes {listing(classes)}. "
                "Correct it, or name a real class that no worker chose with --extra-class."
            )
    truth = np.array([positions[answer] for answer in answers[given]], np.int64)
    return pd.DataFrame({"item": items[given], "truth": truth})


def read_checked(
    table: LabelTable,
    hashes: Fingerprint,
    sources: Sequence[Source],
    extra_classes: Sequence[str] = (),
) -> Checked:
    """The answers in one or more sample files. Random samples together are a random sample."""
    classes = list(dict.fromkeys([*table.classes, *(str(name).strip() for name in extra_classes)]))
    draws = _Draws(table, hashes)
    rows = pd.concat([_read_file(source, draws, classes) for source in sources]).drop_duplicates()
    if rows.empty:
        raise InputError(
            "No item of the sample is checked. Fill in its 'truth' column, and save it."
        )
    if (repeated := rows["item"].duplicated()).any():
        raise InputError(
            f"The item {listing(table.item_ids[rows['item'][repeated].unique()], 5)} is checked "
            "twice, with different answers. Keep the right one."
        )
    rows = rows.sort_values("item")
    return Checked(rows["item"].to_numpy(), rows["truth"].to_numpy(), classes, draws.n_drawn())


def claimed_labels(source: Source) -> str:
    """The hash of the labels that a sample's file says it was drawn from, or an empty one."""
    with reading(source):
        sheet = item_sheet(source, TRUTH, _ID)
    ids = (parse_id(text) for name in _ID.candidates(sheet.columns) for text in sheet[name])
    return next((found.fingerprint.labels for found in ids if found), "")
