"""A JSON or JSON Lines file as a list of records."""

import json
import re
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, LABEL, WORKER

LINES = (".jsonl", ".ndjson")
NOT_UTF8 = "The file is not UTF-8 text. Save it as UTF-8."
EMPTY = "The file is empty. Check that it is the right one."

ROLES = (ITEM, WORKER, LABEL)

Record = dict[str, Any]


def is_json(path: Path) -> bool:
    """Whether a file's name says so, or it begins as JSON records do."""
    if path.suffix.lower() in (".json", *LINES):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:', file.read(4096)))


def read_records(path: Path) -> list[Record]:
    """The objects of a JSON list, of a file with one on each line, or within one object."""
    text = path.read_text(encoding="utf-8-sig").strip()
    if "\0" in text:
        raise InputError(NOT_UTF8)
    if not text:
        raise InputError(EMPTY)
    decoder, values, end = json.JSONDecoder(), [], 0
    try:
        while end < len(text):
            value, end = decoder.raw_decode(text, end)
            values.append(value)
            while end < len(text) and text[end].isspace():
                end += 1
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The file is truncated, or is not JSON ({error}). Download or export it again."
        ) from None
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict) and path.suffix.lower() not in LINES:
        values = _within(values[0])
    if not all(isinstance(record, dict) for record in values):
        raise InputError("The JSON is not a list of objects. Give one for each task or row.")
    return values


def _within(content: Record) -> list[Record]:
    """The records of an object that is keyed by their ids or its columns, or has one list."""
    if isinstance(content.get("data"), dict):  # a single Label Studio task
        return [content]
    lists = {
        name
        for name, value in content.items()
        if isinstance(value, list) and value and all(isinstance(inner, dict) for inner in value)
    }
    if len(lists) == 1:
        (listed,) = lists
        shared = {name: value for name, value in content.items() if name != listed}
        return [shared | record for record in content[listed]]
    values = content.values()
    roles = sum(any(map(role.knows, list(content)[:100])) for role in ROLES)
    if roles < 1 + all(isinstance(value, dict) for value in values):
        entries = (value if name in lists else [value] for name, value in content.items())
        return [_keyed(key, entry) for key, several in zip(content, entries) for entry in several]
    if all(isinstance(value, dict) for value in values):  # columns, as pandas writes them
        rows = dict.fromkeys(row for column in values for row in column)
        return [{name: column.get(row) for name, column in content.items()} for row in rows]
    if all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return [dict(zip(content, row)) for row in zip(*values)]
    return [content]


def _keyed(key: str, entry: Any) -> Record:
    record = entry if isinstance(entry, dict) else {"label": entry}
    return {"key" if "id" in record else "id": key, **record}
