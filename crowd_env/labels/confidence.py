"""A worker's own probability that an answer is right."""

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import chosen, named
from crowd_env.labels.sheet import checked_numbers
from crowd_env.labels.spelling import MISSING


def read_confidence(sheet: pd.DataFrame, choice: str | None, notes: list[str]) -> pd.Series | None:
    """The column that the user named, or else `confidence` if it holds numbers from 0 to 1."""
    if choice is not None:
        name = chosen(sheet.columns, choice, "--confidence-col")
    elif not (name := named(sheet.columns, "confidence") or ""):
        return None
    cells = sheet[name].mask(sheet[name].isin(MISSING), "")
    try:
        return checked_numbers(cells, "confidence", "a probability from 0 to 1", 1).rename(name)
    except InputError as error:
        if choice is not None:
            raise
        notes.append(f"The column {name!r} is not read. {error}")
        return None
