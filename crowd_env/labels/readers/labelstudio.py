"""Label Studio: the JSON export, a list of tasks with their annotations."""

from dataclasses import replace
from typing import Any

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ASSIGNEE, chosen, named, only
from crowd_env.labels.nested import cell_text, choice_text
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import NO_ROW, Choices, Export, prefixed
from crowd_env.labels.readers.rules import Prefixes
from crowd_env.labels.records import Record

PREFIXES = Prefixes("data.", "result.")
KINDS = {"choices": "choices", "taxonomy": "taxonomy", "rating": "rating", "pairwise": "selected"}
"""The types of result that are classes, each with the key of its value."""
FIELDS = ["id", "completed_by", "answer", "version", "reason", "ground_truth", "other results"]


def recognises(tasks: pd.DataFrame) -> bool:
    """Whether these are tasks. Other tools have `data` or `annotations` too, but no `result`."""
    if not tasks.columns.is_unique:
        return False
    first = next((a[0] for a in tasks.get("annotations", []) if isinstance(a, list) and a), None)
    if first is not None:
        return isinstance(first, dict) and ("result" in first or "completed_by" in first)
    has_data = any(isinstance(data, dict) for data in tasks.get("data", []))
    return has_data and (
        "annotations" in tasks or set(tasks) <= {"id", "data", "predictions", "meta"}
    )


def as_sheet(tasks: pd.DataFrame) -> pd.DataFrame:
    """A row for each annotation, with a column for each input and each question."""
    records = tasks.astype(object).where(tasks.notna(), None).to_dict("records")
    try:
        rows = [
            {"id": cell_text(place + 1 if task.get("id") is None else task["id"]), **row}
            | {f"data.{key}": cell_text(value) for key, value in (task.get("data") or {}).items()}
            | _assignee(task.get("meta"))
            for place, task in enumerate(records)
            for row in list(map(_row, task.get("annotations") or [])) or [{"reason": NO_ROW}]
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"This is not laid out as a Label Studio export ({error!r}). Export as JSON again."
        ) from None
    sheet = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    sheet = sheet.reindex(columns=[*FIELDS, *sheet.columns.drop(FIELDS, errors="ignore")])
    return sheet.astype(object).where(sheet.notna(), "").astype("str")


def _assignee(meta: Any) -> dict[str, str]:
    given = isinstance(meta, dict) and ASSIGNEE in meta
    return {f"meta.{ASSIGNEE}": cell_text(meta[ASSIGNEE])} if given else {}


def picks(value: Record) -> list[str]:
    """The options picked in a result's value. A taxonomy's path is one option."""
    found: Any = next((value[key] for key in KINDS.values() if key in value), None)
    if found is None or value.get("selected") == "none":
        return []
    options = found if isinstance(found, list) else [found]
    return [" > ".join(map(str, o)) if isinstance(o, list) else cell_text(o) for o in options]


def _row(annotation: Record) -> dict[str, str]:
    results = annotation["result"] or []
    picked: dict[str, list[str]] = {}
    for result in results:
        if result["type"] in KINDS:
            picked.setdefault(f"result.{result['from_name']}", []).extend(picks(result["value"]))
    worker = annotation.get("completed_by")
    person = worker if isinstance(worker, dict) else {"id": worker}
    rejected = "rejected" if annotation.get("last_action") == "rejected" else ""
    return {
        **{f"completed_by.{key}": cell_text(value) for key, value in person.items()},
        "completed_by": cell_text(person.get("id", person.get("email"))),
        "answer": cell_text(annotation.get("id")),
        "version": cell_text(annotation.get("updated_at")),
        "reason": "cancelled" if annotation.get("was_cancelled") else rejected,
        "ground_truth": "true" if annotation.get("ground_truth") else "",
        "other results": " ".join({result["type"] for result in results} - set(KINDS)),
        **{name: choice_text(options) for name, options in picked.items()},
    }


def _question(sheet: pd.DataFrame, choice: str | None) -> str:
    """The column of the question to read, or an empty one while there are no results."""
    columns = {name: column for column, name in prefixed(sheet.columns, "result.").items()}
    if not columns:
        if kinds := sorted(set(" ".join(sheet["other results"].unique()).split())):
            raise InputError(
                f"The annotations hold {', '.join(kinds)}. Only {', '.join(KINDS)} can be read."
            )
        return "other results"
    if choice is None:
        return columns[only(sorted(columns), "label", "--label-col")]
    if not named(columns, choice) and (column := named(columns.values(), choice)):
        return column
    return columns[chosen(sorted(columns), choice, "--label-col")]


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    column = _question(sheet, choices.label_col)
    gold = sheet[column].where((sheet["ground_truth"] != "") & (sheet["reason"] == ""), "")
    inputs = prefixed(sheet.columns, "data.")
    found = export.platform_export(
        "Label Studio",
        sheet,
        choices,
        {"gold": gold, **sheet[["reason", "answer", "version"]]},
        inputs=inputs,
        task="id",
        worker="completed_by",
        label=column,
        apart=export.fingerprints(sheet[["id", *inputs]]),  # each installation counts from 1
    )
    # The CSV export names an annotator by this address.
    emails = dict(zip(sheet.get("completed_by.email", ()), sheet["completed_by"]))
    persons = {email: person for email, person in emails.items() if email}
    columns = {**found.columns, "label": column.removeprefix("result.")}
    return replace(found, columns=columns, persons=persons)
