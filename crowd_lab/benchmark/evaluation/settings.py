"""Arguments written as text: `n_items=20`, or `cvar,alpha=0.3`."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from crowd_env.errors import InputError


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _read(path: Path) -> Any:
    """The value in a JSON file, or a table of numbers: a list if it has one column, else rows."""
    if path.suffix.lower() == ".json":
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
    try:
        text = path.read_text("utf-8-sig").replace('"', "")
        separator = next((mark for mark in ";\t," if mark in text), None)
        if separator != ",":
            text = text.replace(",", ".")  # a decimal comma
        lines = (line.rstrip(",; \t") for line in text.splitlines())
        rows = [line.split(separator) for line in lines if line]
        if rows and not any(_is_number(cell) for cell in rows[0]):
            del rows[0]
        if not rows or len({len(row) for row in rows}) > 1:
            raise ValueError("its rows differ in length." if rows else "it has none.")
        table = np.array(rows, float)
    except ValueError as error:
        raise InputError(
            f"{path} must hold rows of numbers, under one header at most: {error}"
        ) from None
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
