"""Finding the header among a table's first rows, and naming the columns by it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import listing, name_key

Knows = Callable[[str], bool]
"""Whether a cell is a column name that the caller looks for. It tells the header from a title."""

TOP_ROWS = 50  # the header is among these
SUBHEADERS = 6  # the rows under it that may continue it, with empty ones
PADDING = " \t\ufeff"
FENCE = "```"  # ends a table that was pasted from Markdown
IMPORT_ID = re.compile(r"\s*\{.ImportId")


def header_place(rows: Sequence[Sequence[str]], knows: Knows) -> tuple[tuple[int, int], int]:
    """How much the likeliest row looks like a header, and its position. The first wins a tie."""
    names = [{cell.strip() for cell in row} - {""} for row in rows]
    known = [sum(map(knows, row)) for row in names]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    scores = list(zip(known, filled))
    return (max(scores), scores.index(max(scores))) if scores else ((0, 0), 0)


def check_header(rows: Sequence[Sequence[str]], knows: Knows) -> None:
    """Refuse a first row that is data: its cells come again in their columns, or are numbers."""
    header = list(rows[0])
    own = [1 + number for number in _subheaders(rows[1:], header)]
    rows = [row for number, row in enumerate(rows) if number not in own]
    below = {cell for row in rows if list(row) != header for cell in enumerate(row)}
    cells = [(place, name) for place, name in enumerate(header) if name.strip()]
    again = [cell in below for cell in cells]
    like_data = all(seen or name.isdecimal() for seen, (_, name) in zip(again, cells))
    numbered = header == list(map(str, range(len(header))))  # as pandas names columns
    if any(again) and not numbered and (like_data or not any(map(knows, header))):
        raise InputError(
            f"The file has no header: its first row, {listing(header, 6)}, looks like data. Add a "
            "row above it that names the columns, such as item, worker and label."
        )


def _subheaders(rows: Sequence[Sequence[str]], header: Sequence[str]) -> list[int]:
    """Which of `rows` belong to the header: Qualtrics adds the questions' text and ids."""
    ids = {place for place, name in enumerate(header) if name_key(name) == "responseid"}
    return [
        number
        for number, row in enumerate(rows[:SUBHEADERS])
        if any(IMPORT_ID.match(cell) for cell in row[:2])
        or any(name_key(row[place]) == "responseid" for place in ids if place < len(row))
    ]


def tidy(cells: pd.DataFrame, header: Sequence[str], repeats: bool = False) -> pd.DataFrame:
    """Name the columns. Leave out empty rows, and further headers, as of files that were joined.

    With `repeats`, columns of one name are numbered.
    """
    names = [name.strip() for name in header]
    if own := _subheaders(cells.head(SUBHEADERS).to_numpy().tolist(), names):
        cells = cells.drop(index=cells.index[own])
    if names:
        first = cells.iloc[:, 0].str.strip(PADDING)
        few = cells[first.isin(["", FENCE, names[0]])].apply(lambda text: text.str.strip(PADDING))
        is_blank = few.iloc[:, 0].isin(["", FENCE]) & few.iloc[:, 1:].eq("").all(axis=1)
        if (idle := is_blank | few.eq(names).all(axis=1)).any():
            cells = cells.drop(index=few.index[idle])
    kept = [n for n, name in enumerate(names) if name or cells.iloc[:, n].ne("").any()]
    names = [names[n] or f"column {n + 1}" for n in kept]
    times, seen = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        if times[name] > 1 and not repeats:
            raise InputError(f"{times[name]} columns are called {name!r}. Give each its own name.")
        seen[name] += 1
        names[place] = f"{name} ({seen[name]})" if times[name] > 1 else name
    return cells.iloc[:, kept].set_axis(names, axis=1)
