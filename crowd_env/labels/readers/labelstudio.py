"""Label Studio: the JSON export, a list of tasks with their annotations."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import chosen, only
from crowd_env.labels.readers.export import SEVERAL, Choices, Export, fingerprints, platform_export

KINDS = ("choices", "taxonomy", "rating")
FIELDS = ["id", "completed_by", "answer", "version", "label", "reason", "gold"]
NO_ROW = "no annotation"

Record = dict[str, Any]


def recognises(records: list[Record]) -> bool:
    return any("annotations" in task or isinstance(task.get("data"), dict) for task in records)


def read(tasks: list[Record], choices: Choices) -> Export:
    try:
        name = _question(tasks, choices.label_col)
        rows = [
            {"id": _text(task.get("id", place + 1)), **row, **_inputs(task)}
            for place, task in enumerate(tasks)
            for row in [_row(a, name) for a in task.get("annotations") or []]
            or [{"reason": NO_ROW}]
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"This is not laid out as a Label Studio export ({error!r}). Export as JSON again."
        ) from None
    sheet = pd.DataFrame(rows, dtype="str")
    inputs = {column: column.removeprefix("data.") for column in sheet if column not in FIELDS}
    sheet = sheet.reindex(columns=[*FIELDS, *inputs]).astype("str").fillna("")
    sheet.index += 1
    found = platform_export(
        "Label Studio",
        sheet,
        choices,
        {field: sheet[field] for field in FIELDS[2:]},
        inputs=inputs,
        task="id",
        worker="completed_by",
        label=name,
        apart=fingerprints(sheet[["id", *inputs]]),  # each installation counts its ids from 1
    )
    return replace(found, rows=found.rows[found.rows["reason"] != NO_ROW])


def _text(value: Any) -> str:
    if value is None:
        return ""
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def _inputs(task: Record) -> dict[str, str]:
    return {f"data.{key}": _text(value) for key, value in task.get("data", {}).items()}


def _question(tasks: list[Record], choice: str | None) -> str:
    results = [
        result
        for task in tasks
        for annotation in task.get("annotations") or []
        for result in annotation["result"] or []
    ]
    names = sorted({result["from_name"] for result in results if result["type"] in KINDS})
    if results and not names:
        kinds = ", ".join(sorted({result["type"] for result in results}))
        raise InputError(f"The annotations hold {kinds}. Only {', '.join(KINDS)} can be read.")
    if not names:
        return choice or "result"
    return chosen(names, choice, "--label-col") if choice else only(names, "label", "--label-col")


def _picks(result: Record) -> list[str]:
    value = result["value"].get(result["type"])
    picks = value if isinstance(value, list) else [] if value is None else [value]
    return [" > ".join(pick) if isinstance(pick, list) else _text(pick) for pick in picks]


def _row(annotation: Record, name: str) -> dict[str, str]:
    results = [
        r for r in annotation["result"] or [] if r["type"] in KINDS and r["from_name"] == name
    ]
    picks = [pick for result in results for pick in _picks(result)]
    worker = annotation.get("completed_by")
    reason = ""
    if annotation.get("was_cancelled"):
        reason = "cancelled"
    elif annotation.get("last_action") == "rejected":
        reason = "rejected"
    elif len(picks) > 1:
        reason = SEVERAL
    label = picks[0] if picks else ""
    return {
        "completed_by": _text(
            worker.get("id", worker.get("email")) if isinstance(worker, dict) else worker
        ),
        "answer": _text(annotation.get("id")),
        "version": _text(annotation.get("updated_at")),
        "label": label,
        "reason": reason,
        "gold": label if annotation.get("ground_truth") and not reason else "",
    }
