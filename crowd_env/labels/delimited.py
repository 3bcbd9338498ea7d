"""The cells of a CSV or TSV file. pandas does the parsing."""

import csv
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.header import FENCE, TOP_ROWS, Knows, check_header, header_place, tidy
from crowd_env.labels.records import EMPTY, NOT_UTF8

SEPARATORS = ",\t;|"
TRUNCATED = "The file is truncated: {}. Download or copy it again."


def is_formula(text: pd.Series) -> pd.Series:
    """What a spreadsheet would run or rewrite. In a CSV file an apostrophe goes before it."""
    harmless = text.str.fullmatch(r"\s*([+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?|[+-]+)\s*")
    return text.str.match(r"\s*([=+-]|@\s*[^\s(|]*[(|])") & ~harmless


def _unguarded(cells: pd.Series) -> pd.Series:
    quoted = cells.str.startswith("'")
    return cells.mask(quoted & is_formula(cells.str[1:]), cells.str[1:]) if quoted.any() else cells


def _records(path: Path, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file, delimiter=separator)


def read_rows(path: Path) -> pd.DataFrame:
    """Every cell of a file of numbers, which need have no header. Their commas may be decimal."""
    tops = {sep: list(itertools.islice(_records(path, sep), TOP_ROWS)) for sep in ";\t|,"}
    widths = {sep: max(map(len, top), default=1) for sep, top in tops.items()}
    separator = next((sep for sep in widths if widths[sep] > 1), ",")
    cells = _parse(path, separator, [], max(widths[separator], 1))
    cells.attrs["separator"] = separator
    return cells


def read_delimited(path: Path, knows: Knows, repeats: bool) -> pd.DataFrame:
    """The table under the header, with the separator that makes that likeliest."""
    tops = {sep: list(itertools.islice(_records(path, sep), TOP_ROWS)) for sep in SEPARATORS}
    places = {sep: header_place(top, knows) for sep, top in tops.items()}
    separator = max(places, key=lambda sep: places[sep][0])
    (_, filled), place = places[separator]
    if not filled:
        raise InputError(EMPTY)
    header = tops[separator][place]
    if any("\0" in name for name in header):
        raise InputError(NOT_UTF8)
    check_header(tops[separator][place:], knows)
    cells = _parse(path, separator, header, max(map(len, tops[separator]))).iloc[place + 1 :]
    spilt = cells.iloc[:, len(header) :].ne("").any(axis=1)
    if spilt.any():
        raise _too_long(spilt.idxmax(), separator)

    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        open_end = file.read() not in b"\r\n"
    open_end = open_end and len(cells) > 0 and cells.iat[-1, 0] != FENCE
    if open_end and cells.iat[-1, len(header) - 1] == "":
        _check_last_row(path, separator, place)
    cells = pd.DataFrame({n: _unguarded(cells[n]) for n in range(len(header))}, copy=False)
    sheet = tidy(cells, _unguarded(pd.Series(header, dtype="str")).tolist(), repeats)
    sheet.attrs.update(open_end=open_end, separator=separator)
    return sheet


def _parse(path: Path, separator: str, header: list[str], width: int) -> pd.DataFrame:
    try:
        cells = pd.read_csv(
            path,
            sep=separator,
            names=range(width),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=len(header) > 1 and all(name[:1] == " " for name in header[1:]),
            encoding="utf-8-sig",
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(int(found[1]), separator) from None
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            cause = f"a quote that opens in row {int(found[1]) + 1} never closes"
            raise InputError(TRUNCATED.format(cause)) from None
        raise InputError(f"The file is not a table ({error}). Save it as CSV again.") from None
    cells.index += 1
    return cells


def _too_long(row: object, separator: str) -> InputError:
    return InputError(
        f"Row {row} has more fields than the header. Put text that holds {separator!r} in quotes."
    )


def _check_last_row(path: Path, separator: str, place: int) -> None:
    """Refuse a last row shorter than all others. The header is no guide: MTurk's is longer."""
    widths = [len(row) for row in itertools.islice(_records(path, separator), place, None) if row]
    usual = min(widths[1:-1], default=widths[0] - 2)
    if widths[-1] < usual:
        raise InputError(TRUNCATED.format(f"its last row has {widths[-1]} of {usual} fields"))
