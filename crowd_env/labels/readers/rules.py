"""The general rules, which turn any layout into one row for each answer before a reader sees it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels import nested
from crowd_env.labels.columns import ITEM, WORKER, name_key, named, offered
from crowd_env.labels.patterns import companions, globbed, slot_names, slots, stacked, ticked
from crowd_env.labels.readers.export import FILE_NAME, Choices, Export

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
    who, label, wide, counts, sure = (
        None if name is None else columns.resolve(name, prefix, flag)
        for name, prefix, flag in [
            (choices.worker_col, prefixes.input, "--worker-col"),
            (choices.label_col, prefixes.answer, "--label-col"),
            (choices.wide, "", "--wide"),
            (choices.counts, "", "--counts"),
            (choices.confidence_col, prefixes.answer, "--confidence-col"),
        ]
    )
    columns.check_lengths([*items, who, label])
    if columns.added:
        sheet = pd.concat([sheet.drop(columns=list(columns.opened)), *columns.added], axis=1)
        sheet = sheet.loc[:, ~sheet.columns.duplicated()]
    partners = [name for name in (*items, who) if name and "*" in name and name not in sheet]
    if label and "*" in label and label not in sheet:
        if not (matched := slots(label, sheet.columns)):
            raise InputError(f"--label-col {label!r} matches none of {offered(sheet.columns)}.")
        if partners:
            sheet = stacked(sheet, label, partners, notes)
        else:
            sheet = _one_hot(sheet, choices, label, [n for n in matched if n not in (who, *items)])
    elif partners:
        raise InputError(
            f"The pattern {partners[0]!r} pairs with nothing. Give --label-col a pattern that the "
            f"same text completes, among {offered(sheet.columns)}."
        )
    if choices.worker_from_file:
        sheet, who = sheet.assign(**{FILE_NAME: worker}), FILE_NAME
    if sure and not named(sheet.columns, sure):
        sure = named(sheet.columns, prefixes.answer + sure) or sure
    choices = replace(choices, item_col=items, worker_col=who, label_col=label)
    return sheet, replace(choices, wide=wide, counts=counts, confidence_col=sure)


def is_long(ids: pd.Series, workers: pd.Series) -> bool:
    """Whether a column that is named like an item's is one. A survey's `ID` counts responses."""
    numbers_rows = name_key(ids.name) == "id" and ids.is_unique
    return ids.nunique() > 1 and not (numbers_rows and 2 * workers.nunique() > len(workers))


def _one_hot(sheet: pd.DataFrame, choices: Choices, label: str, boxes: list[str]) -> pd.DataFrame:
    """`sheet` with one column, called `label`, in place of a tick box for each class.

    Other columns are left alone. So is a survey's, where each worker has one row of many ticks.
    """
    workers = [choices.worker_col] if choices.worker_col else WORKER.candidates(sheet.columns)
    worker = named(sheet.columns, workers[0]) if workers else None
    if not boxes or not (worker or choices.worker_from_file):
        return sheet
    picks = ticked(sheet[boxes], slot_names(label, boxes))
    if picks is None:
        return sheet
    several = nested.single_choice(picks)[1] != ""
    if several.any() and not choices.items:
        ids = ITEM.candidates(sheet.columns.drop([*boxes, worker], errors="ignore"))
        if not ids or (worker and not is_long(sheet[ids[0]], sheet[worker])):
            return sheet
    if several.any() and choices.classes is None:
        raise InputError(
            f"Row {several.idxmax()} has several classes, {picks[several].iloc[0]}, as "
            f"{several.sum():,} in all do. Keep one in each, or name the classes with --class to "
            "leave such rows out."
        )
    return sheet.drop(columns=boxes).assign(**{label: picks})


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
                    cells = self.sheet[root]
                    listed = full.lower() == f"{root}.*".lower() and flag != "--counts"
                    self.unpacked[root] = nested.fields(nested.as_lists(cells) if listed else cells)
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

    def check_lengths(self, patterns: Iterable[str | None]) -> None:
        """Refuse a row whose lists, which are read side by side, differ in length."""
        roots = [named(self.unpacked, p[:-2]) for p in patterns if p and p.endswith(".*")]
        lengths = pd.DataFrame(
            {n: nested.as_lists(self.sheet[n]).map(_length) for n in roots if n and len(roots) > 1}
        )
        if (unequal := lengths.ne(lengths.max(axis=1), axis=0).any(axis=1)).any():
            sizes = " and ".join(f"{n} in {r!r}" for r, n in lengths.loc[unequal.idxmax()].items())
            raise InputError(
                f"Row {unequal.idxmax()} has lists of unequal length: {sizes}. Give them an entry "
                "for each answer."
            )

    def _roots(self, path: str) -> list[str]:
        """The columns in whose cells `path` may continue."""
        heads = [path[: dot.start()] for dot in re.finditer(r"\.", path)]
        return [root for head in heads for root in slots(head, self.sheet.columns)]


def _length(text: str) -> int:
    value = nested.parsed(text)
    return int(value != "") if isinstance(value, str) else len(value)


def _matching(name: str, columns: Iterable[str], flag: str) -> list[str]:
    return globbed(name, columns) if flag in ("--wide", "--counts") else list(slots(name, columns))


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
