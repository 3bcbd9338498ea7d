"""Arguments written as text: `n_items=20`, or `cvar,alpha=0.3`."""

import json
import re
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError


def _read(path: Path) -> Any:
    """The value in a JSON file, or a table of numbers: a list if it has one column, else rows."""
    if path.suffix.lower() == ".json":
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
    from crowd_env.labels.sheet import read_numbers, reading  # loads pandas

    with reading(path):
        table = read_numbers(path)
    return (table[:, 0] if table.shape[1] == 1 else table).tolist()


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """`key=value` pairs as a dict. A value is JSON, a bare word such as `gain`, or `@file`."""
    settings = {}
    for pair in pairs or []:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"Expected key=value, such as n_items=20, not {pair!r}.")
        try:
            settings[key] = _read(Path(text[1:])) if text.startswith("@") else json.loads(text)
        except json.JSONDecodeError:
            if text.startswith(("[", "{", "(", '"')):
                raise InputError(
                    f"The value in {pair!r} is not JSON. Write a list as in 'prior=[4,4]'."
                ) from None
            settings[key] = text
    return settings


def split_options(text: str) -> tuple[str, list[str]]:
    """The name and the pairs of `cvar,alpha=0.3`. A comma inside brackets belongs to a value."""
    name, *pairs = re.split(r",(?![^\[]*\])(?![^=]*\])", text)
    return name.strip(), pairs
