"""Prodigy: the output of `db-out`, with a record for each annotation.

In a choice task the class is in `accept`, and `answer` says whether the annotation stands. In a
binary task `answer` is the class. `_input_hash` stands for the text or image, and `_task_hash`
for the question about it.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import chosen, listing, named, offered
from crowd_env.labels.nested import cell_text, parsed
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import Choices, Export, cells

BINARY_VIEWS = r"classification|text|html|image|audio|ner|spans|pos|dep|compare|diff|"
NOT_INPUTS = ("answer", "accept", "config", "options", "tokens", "flagged")
REVIEW_FIELDS = ("versions", "sessions", "view_id")
KNOWN = re.compile(r"(?i)_(input_hash|task_hash|annotator_id|session_id)")


def recognises(sheet: pd.DataFrame) -> bool:
    names = set(sheet.columns.str.lower())
    return "answer" in names and bool(names & {"_input_hash", "_task_hash"})


def _reviews(sheet: pd.DataFrame) -> pd.Series:
    return cells(sheet, "_view_id") == "review"


def _persons(sessions: Iterable[str]) -> dict[str, str]:
    """The name in each session id, `<data set>-<name>`. Either may have hyphens of its own, so the
    data set is the longest start that another id shares. An unnamed session ends in a time."""
    starts = {
        session: [session[: found.end()] for found in re.finditer("-(?=.)", session)]
        for session in sessions
        if not re.search(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$", session)
    }
    times = Counter(start for own in starts.values() for start in own)
    return {
        session: session.removeprefix(max(own, key=lambda start: (times[start] > 1, len(start))))
        for session, own in starts.items()
        if own
    }


def _question(sheet: pd.DataFrame, choice: str | None) -> str:
    if choice is not None:
        return chosen(sheet.columns, choice, "--label-col")
    if accept := named(sheet.columns, "accept"):
        return accept
    views = cells(sheet, "_view_id").mask(_reviews(sheet), cells(sheet, "view_id")).unique()
    if manual := [view for view in views if not re.fullmatch(BINARY_VIEWS, view)]:
        raise InputError(
            f"These Prodigy annotations are from the interface {listing(manual)}, where 'answer' "
            "only says whether one stands. If a field holds a class, give --label-col one of "
            f"{offered(name for name in sheet if not name.startswith('_'))}."
        )
    return chosen(sheet.columns, "answer", "--label-col")


def _option_set(text: str) -> str:
    options = parsed(text)
    return "".join(sorted(map(cell_text, options))) if isinstance(options, list) else text


def _hash_column(sheet: pd.DataFrame, binary: bool) -> str:
    """Shuffled options change a choice task's hash, so there the input's stands where it can."""
    task, text = (named(sheet.columns, name) for name in ("_task_hash", "_input_hash"))
    if task and text and not binary:
        options = cells(sheet, "options").str.normalize("NFC").map(_option_set)
        asked = pd.DataFrame({"options": options, "label": cells(sheet, "label")})
        return text if export.identifies(asked, sheet[text]) else task
    return str(task or text)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    column = _question(sheet, choices.label_col)
    binary = column.lower() == "answer"
    statuses = {"ignore": "ignored"} if binary else {"ignore": "ignored", "reject": "rejected"}
    status = cells(sheet, "answer").map(lambda answer: statuses.get(answer, "")).astype("str")
    workers = [n for name in ("_annotator_id", "_session_id") if (n := named(sheet.columns, name))]
    worker = max(workers, key=lambda name: sheet[name].ne("").sum(), default=None)
    task = _hash_column(sheet, binary)
    others = [
        n
        for n in sheet
        if n[0] != "_" and n.lower() not in (*NOT_INPUTS, *REVIEW_FIELDS, column.lower())
    ]
    inputs = export.steady(sheet[others], sheet[task])
    if not choices.items:  # the hashes are the same in every data set
        own = "item" in inputs and export.identifies(sheet[inputs], sheet["item"])
        choices = replace(choices, item_col="item" if own else task)
    rows, notes = {"reason": status}, []
    settled = _reviews(sheet) & (status == "")
    if settled.any() and choices.platform_gold and not choices.old_rules:
        rows["gold"] = sheet[column].where(settled, "")
        notes.append(
            f"{settled.sum():,} records are from a review, whose verdict settles its item. To "
            "count each as one more vote, give --no-platform-gold."
        )
    found = export.platform_export(
        "Prodigy",
        sheet,
        choices,
        rows,
        inputs={name: name for name in inputs},
        task=task,
        worker=worker if worker and sheet[worker].ne("").any() else None,
        label=column,
    )
    return replace(found, warnings=notes, persons=_persons(found.rows["worker"].unique()))
