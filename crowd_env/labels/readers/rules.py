"""The general rules, which turn any layout into one row for each answer before a reader sees it."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels import nested
from crowd_env.labels.columns import ITEM, WORKER, name_key, named, offered
from crowd_env.labels.patterns import companions, slots, stacked
from crowd_env.labels.readers.export import Choices, Export

FILE_NAME = "_file_name"
MANY = 0.1  # the share of answers that may lack a worker without a warning


class Prefixes(NamedTuple):
    """What a platform puts before the names of inputs and answers. The user may leave it out."""

    input: str = ""
    answer: str = ""


def apply(
    sheet: pd.DataFrame, choices: Choices, prefixes: Prefixes, worker: str, notes: list[str]
) -> tuple[pd.DataFrame, Choices]:
    """`sheet` with a column for each path and pattern in `choices`, and those columns' names.

    `worker` is the name of the file's one worker, where the user asked for that.
    """
    columns = _Columns(sheet)
    items = tuple(columns.resolve(name, prefixes.input, "--item-col") for name in choices.items)
    columns.opened.clear()  # a cell that holds the item's id is still one of its inputs
    who, label, wide, sure = (
        None if name is None else columns.resolve(name, prefix, flag)
        for name, prefix, flag in [
            (choices.worker_col, prefixes.input, "--worker-col"),
            (choices.label_col, prefixes.answer, "--label-col"),
            (choices.wide, "", "--wide"),
            (choices.confidence_col, prefixes.answer, "--confidence-col"),
        ]
    )
    if columns.added:
        sheet = pd.concat([sheet.drop(columns=list(columns.opened)), *columns.added], axis=1)
        sheet = sheet.loc[:, ~sheet.columns.duplicated()]
    partners = [name for name in (*items, who) if name and "*" in name and name not in sheet]
    if label and "*" in label and label not in sheet:
        sheet = stacked(sheet, label, partners, notes)
    elif partners:
        raise InputError(
            f"The pattern {partners[0]!r} pairs with nothing. Give --label-col a pattern that the "
            f"same text completes, among {offered(sheet.columns)}."
        )
    if choices.worker_from_file:
        sheet, who = sheet.assign(**{FILE_NAME: worker}), FILE_NAME
    if sure and not named(sheet.columns, sure):
        sure = named(sheet.columns, prefixes.answer + sure) or sure
    return sheet, replace(
        choices, item_col=items, worker_col=who, label_col=label, wide=wide, confidence_col=sure
    )


class _Columns:
    """Finds what the user's names stand for, and unpacks the nested fields that they ask for."""

    def __init__(self, sheet: pd.DataFrame) -> None:
        self.sheet = sheet
        self.unpacked: dict[str, pd.DataFrame] = {}
        self.opened: set[str] = set()
        self.added: list[pd.DataFrame] = []

    def resolve(self, name: str, prefix: str, flag: str) -> str:
        """The full spelling of a path or a pattern. A plain name is left to the reader."""
        spellings = list(dict.fromkeys([name, prefix + name]))
        if any(named(self.sheet.columns, full) for full in spellings):
            return name
        paths: list[str] = []
        for full in spellings:
            if _matching(full, self.sheet.columns, flag):
                return full
            for root in self._roots(full):
                if root not in self.unpacked:
                    self.unpacked[root] = nested.fields(self.sheet[root])
                inner = self.unpacked[root]
                if found := _matching(full, inner.columns, flag):
                    self.opened.add(root)
                    self.added.append(inner[found])
                    return full
                paths += list(inner.columns)
        if paths:
            raise InputError(
                f"No record has the field {name!r}. Give {flag} one of {offered(paths)}."
            )
        return name

    def _roots(self, path: str) -> list[str]:
        """The columns in whose cells `path` may continue."""
        heads = [path[: dot.start()] for dot in re.finditer(r"\.", path)]
        return [root for head in heads for root in slots(head, self.sheet.columns)]


def _matching(name: str, columns: Iterable[str], flag: str) -> list[str]:
    if flag == "--wide":
        return [column for column in columns if fnmatch.fnmatchcase(column.lower(), name.lower())]
    return list(slots(name, columns))


def sheet_warnings(sheet: pd.DataFrame, export: Export, prefixes: Prefixes) -> list[str]:
    """What the columns that were not read say about those that were."""
    if "label" not in export.columns:
        return []
    label = named(sheet.columns, prefixes.answer + export.columns["label"])
    unread = _unread_slots(sheet, label or export.columns["label"], prefixes)
    return unread + _missing_workers(sheet, export)


def partner_flags(columns: pd.Index, pattern: str, prefix: str = "") -> str:
    """Flags that would pair the columns of `pattern` with their workers or items, if any do."""
    answers = slots(pattern, columns)
    for partner in companions(columns.drop(list(answers)), list(answers.values())):
        stem = name_key(re.sub(r"[A-Z]?\*", "", partner))
        if WORKER.knows(stem):
            return f"--label-col {pattern!r} with --worker-col {partner!r}"
        if ITEM.knows(stem) or (prefix and partner.lower().startswith(prefix.lower())):
            return f"--label-col {pattern!r} with --item-col {partner!r}"
    return ""


def _unread_slots(sheet: pd.DataFrame, label: str, prefixes: Prefixes) -> list[str]:
    """Columns named like the answer's, but for a number or a final letter."""
    slot = r"\d+|(?<=[_. -])[A-Za-z]$"
    pattern = re.sub(slot, "*", label) if re.search(slot, label) else f"{label}*"
    others = [
        name
        for name, texts in slots(pattern, sheet.columns).items()
        if name != label
        and all(re.fullmatch(r"\d+|[_. -]\d+|[_. -]?[A-Z]|[a-z]", t) for t in texts)
    ]
    if "*" in label or not any(sheet[name].ne("").any() for name in others):
        return []
    fix = partner_flags(sheet.columns, pattern, prefixes.input) or (
        f"--label-col {pattern!r} with a like pattern in --item-col or --worker-col"
    )
    return [f"Only {label!r} is read, not {offered(others)}. To read them all, give {fix}."]


def _missing_workers(sheet: pd.DataFrame, export: Export) -> list[str]:
    answered = export.rows["label"] != ""
    lost = answered & (export.rows["worker"] == "")
    if lost.sum() <= MANY * answered.sum():
        return []
    filled = sheet.loc[lost.index[lost]].ne("").all()
    others = [name for name in filled.index[filled] if WORKER.knows(name)]
    fix = f"They do have {offered(others)}: name it" if others else "Name a column that they have"
    return [
        f"{lost.sum():,} of {answered.sum():,} answers have no {export.columns['worker']!r}, and "
        f"are left out. {fix} with --worker-col, or give --worker-from-file."
    ]
