"""Argilla: exported records, each with its responses.

Version 2 nests them as `responses.question`, or flattens them to the parallel lists
`question.responses`, `.users` and `.status`. Version 1 has a list of `responses` with their
`values`, or a column for each question.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.nested import cell_text, parsed
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import NO_ROW, Choices, Export, cells, prefixed
from crowd_env.labels.readers.rules import Prefixes
from crowd_env.labels.records import Record

PREFIXES = Prefixes("fields.", "responses.")
OWN = re.compile(
    r"(?i)id|external_id|_server_id|status|inserted_at|updated_at|metadata|vectors|suggestions|"
    r"fields|responses|.+\.responses(\.\w+)?|.+[.-]suggestion([.-]\w+)?"
)
EXPORT = "Export them with dataset.records.to_datasets().to_parquet(path)"
KNOWN = re.compile(r"(?i)fields|responses|.*(\.responses(\.users)?|-suggestion)")


def _own_case(name: str) -> str:
    """What Argilla names is in lower case, whatever a spreadsheet made of it."""
    own = re.search(r"(?i)(\.responses|[.-]suggestion).*|^\w+$", name)
    return name[: own.start()] + own[0].lower() if own and OWN.fullmatch(name) else name


def recognises(sheet: pd.DataFrame) -> bool:
    names = set(map(_own_case, sheet.columns))
    return {"fields", "responses"} <= names or any(
        name.endswith(".responses.users") or f"{name}-suggestion" in names for name in names
    )


def _responses(record: dict[str, str]) -> Iterator[tuple[str, Record]]:
    """Each question with each of its responses: `user_id`, `value` and perhaps `status`."""
    nested = parsed(record.get("responses", "")) or {}
    if isinstance(nested, list):
        for response in nested:
            for question, answer in (response["values"] or {}).items():
                yield question, {**response, **answer}
    else:
        yield from ((question, r) for question, given in nested.items() for r in given or [])
    for name, text in record.items():
        given: Any = []
        if f"{name}.users" in record:
            keys = {"value": name, "user_id": f"{name}.users", "status": f"{name}.status"}
            given = {key: parsed(record.get(column, "")) or [] for key, column in keys.items()}
        elif f"{name}-suggestion" in record:
            given = parsed(text) or []
        if isinstance(given, dict):
            if any(isinstance(part, str) for part in given.values()):
                raise TypeError(f"{name} is no list")
            given = [dict(zip(given, values)) for values in zip_longest(*given.values())]
        yield from ((name.removesuffix(".responses"), response) for response in given)


def _rows(place: int, record: dict[str, str]) -> list[dict[str, str]]:
    """A row for each user who responded to the record."""
    loose = {
        name: text
        for name, text in record.items()
        if not OWN.fullmatch(name) and f"{name}-suggestion" not in record
    }
    inputs = parsed(record.get("fields", "")) or loose
    shared = {
        "id": record.get("external_id") or record.get("id") or str(place),
        "metadata": record.get("metadata", ""),
        **{f"fields.{name}": cell_text(value) for name, value in inputs.items()},
    }
    users: dict[str, dict[str, str]] = {}
    for question, response in _responses(record):
        user = cell_text(response.get("user_id"))
        row = users.setdefault(user, {**shared, "user_id": "" if user == "None" else user})
        row[f"responses.{question}"] = cell_text(response.get("value"))
        row["status"] = cell_text(response.get("status"))
    return list(users.values()) or [{**shared, "user_id": "", "status": NO_ROW}]


def unpacked(sheet: pd.DataFrame, choices: Choices) -> tuple[pd.DataFrame, Choices]:
    if choices.old_rules:  # which lost a record whose lists NumPy had printed
        sheet = sheet[
            [not re.search(r"'\s+'", "".join(n)) for n in sheet.filter(like=".users").values]
        ]
    rows = []
    for place, record in zip(sheet.index, sheet.rename(columns=_own_case).to_dict("records")):
        try:
            rows += _rows(place, record)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"Record {place} is not laid out as Argilla exports it ({error}). {EXPORT}."
            ) from None
    table = pd.DataFrame(rows, columns=None if rows else ["id", "user_id"], dtype=object)
    label = choices.label_col and choices.label_col.removesuffix(".responses")
    return table.where(table.notna(), "").astype("str"), replace(choices, label_col=label)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    questions = list(prefixed(sheet.columns, "responses."))
    column = export.question(sheet, questions, choices.label_col, "responses.")
    status = export.review(cells(sheet, "status"))["reason"]
    rows = {
        "reason": status,
        "answer": sheet["id"],  # a user has one response to a record, which begins as a draft
        "version": status.ne("draft").astype("str"),
    }
    found = export.platform_export(
        "Argilla",
        sheet,
        choices,
        rows,
        inputs=prefixed(sheet.columns, "fields."),
        task="id",
        worker="user_id",
        label=column,
        batch=export.one_upload(sheet["id"]),
        apart=export.fingerprints(sheet.filter(regex=r"^(id$|fields\.)")),
    )
    note = (
        "The responses have no status, as after to_json, so drafts and discarded ones count too. "
        f"{EXPORT}, which keeps it."
    )
    unknown = (cells(sheet, "status").eq("") & sheet[column].ne("")).any()
    return replace(found, warnings=[note] * int(unknown))
