"""A CSV, TSV, xlsx or Parquet file as a table of text. pandas does the parsing."""

import contextlib
import csv
import itertools
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ASSIGNEE, listing
from crowd_env.labels.nested import cell_text
from crowd_env.labels.records import EMPTY, NOT_UTF8, Record, is_json, read_records

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Knows = Callable[[str], bool]
"""Whether a cell is a column name that the caller looks for. It tells the header from a title."""

SEPARATORS = ",\t;|"
TOP_ROWS = 50  # the header is among these
FORMULA = r"\s*(?:=|[+@-]\s*[^\s(|]*[(|])"
"""The start of text that a spreadsheet would run. In a CSV file an apostrophe goes before it."""

TRUNCATED = "The file is truncated: {}. Download or copy it again."


@contextlib.contextmanager
def reading(source: Source) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    where = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    except FileNotFoundError:
        raise InputError(f"{where}There is no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{where}This is a folder. Name the files in it.") from None
    except UnicodeDecodeError as error:
        # A last accented letter in Windows-1252 looks the same, unless UTF-8 came before it.
        at_end = error.reason == "unexpected end of data"
        if at_end and not Path(str(source)).read_bytes()[: error.start - error.end].isascii():
            raise InputError(where + TRUNCATED.format("it ends inside a character")) from None
        raise InputError(where + NOT_UTF8) from None
    except UnicodeEncodeError as error:
        text = error.object[max(error.start - 20, 0) : error.end]
        raise InputError(f"{where}The text {text!r} ends in half a character. Remove it.") from None
    except RecursionError:
        raise InputError(f"{where}Its lists or objects are nested too deeply to read.") from None


def read_sheet(source: Source, knows: Knows) -> pd.DataFrame:
    """The rows under the header as text, indexed by the row numbers that a spreadsheet shows.

    Empty rows are left out. `attrs["open_end"]` is true where the last line has no line break.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a file name or a DataFrame, not a {type(source).__name__}.")
    path = Path(source)
    if path.exists() and not path.is_dir() and not path.is_file():
        raise InputError("This is a pipe or a device. Save its content to a file first.")
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _from_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _from_workbook(path, knows)
    if is_json(path):
        return _from_frame(pd.DataFrame(map(_task_fields, read_records(path)), dtype=object))
    if suffix in (".xls", ".ods", ".numbers", ".zip", ".gz"):
        raise InputError(f"Cannot read a {suffix} file. Give CSV, TSV, xlsx, Parquet or JSON.")
    return _from_text(path, knows)


def _task_fields(record: Record) -> Record:
    """A record's fields. A Label Studio task has them under `data`, and its worker in `meta`."""
    if not isinstance(record.get("data"), dict):
        return record
    meta = record.get("meta")
    ours = isinstance(meta, dict) and ASSIGNEE in meta
    return {**record["data"], **({ASSIGNEE: record["meta"][ASSIGNEE]} if ours else {})}


def as_text(values: pd.Series) -> pd.Series:
    """Values as text. A missing one is empty, a whole number has no decimal point, and a list or
    an object is JSON."""
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        text = values.map(_object_text).astype("str")
    else:
        text = values.astype("str")
    if values.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return text.mask(values.isna(), "")


def _object_text(value: object) -> str:
    if isinstance(value, list | dict | np.ndarray):
        return cell_text(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_ids(values: Any) -> pd.Series:
    """Values as the text by which ids are compared: trimmed, and in Unicode's form NFC."""
    text = as_text(pd.Series(values)).str.strip()
    return text.str.normalize("NFC") if text.str.contains(r"[^\x00-\x7f]").any() else text


def as_numbers(cells: pd.Series) -> pd.Series:
    """Text as numbers, or NaN. A comma is a decimal one, unless it may mark thousands."""
    text = cells.str.strip()
    if text.str.contains(",", regex=False).any():
        thousands = text.str.fullmatch(r"[1-9]\d{0,2},\d{3}") & (
            cells.attrs.get("separator") != ";"
        )
        text = text.where(thousands, text.str.replace(",", "."))
    codes, distinct = pd.factorize(text)
    return pd.Series(
        np.asarray(pd.to_numeric(distinct, errors="coerce"), float)[codes], cells.index
    )


def checked_numbers(
    cells: pd.Series, what: str, wanted: str, most: float, whole: bool = False, blank: bool = True
) -> pd.Series:
    """Numbers from 0 to `most`, and NaN for a `blank` cell. Any other is named with its row."""
    numbers = as_numbers(cells)
    good = numbers.between(0, most) & ((numbers % 1 == 0) | (not whole))
    if (bad := ~good & ((cells.str.strip() != "") | (not blank))).any():
        raise InputError(
            f"Row {bad.idxmax()} has the {what} {cells[bad].iloc[0]!r} under {cells.name!r}. "
            f"Give {wanted}{', or leave it empty' if blank else ''}."
        )
    return numbers


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    cells = pd.DataFrame({n: as_text(frame.iloc[:, n]).array for n in range(frame.shape[1])})
    cells.index += 1
    return _tidy(cells, [str(name) for name in frame.columns])


def _from_parquet(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    except ValueError:
        raise InputError("The file is truncated, or is not Parquet. Save it again.") from None
    return _from_frame(frame)


def _header_place(rows: Sequence[Sequence[str]], knows: Knows) -> tuple[tuple[int, int], int]:
    """How much the likeliest row looks like a header, and its position. The first wins a tie."""
    names = [{cell.strip() for cell in row} - {""} for row in rows]
    known = [sum(map(knows, row)) for row in names]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    scores = list(zip(known, filled))
    return (max(scores), scores.index(max(scores))) if scores else ((0, 0), 0)


def _check_header(rows: Sequence[Sequence[str]], knows: Knows) -> None:
    """Refuse a first row that is data: its cells come again in their columns, or are numbers."""
    header = list(rows[0])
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


def _from_workbook(path: Path, knows: Knows) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            book = pd.read_excel(
                path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError("The file is truncated, or is not a workbook. Save it again.") from None
    sheets = {name: cells.apply(as_text) for name, cells in book.items() if not cells.empty}
    if not sheets:
        raise InputError("The workbook is empty. Check that it is the right file.")
    places = {
        name: _header_place(cells.head(TOP_ROWS).to_numpy().tolist(), knows)
        for name, cells in sheets.items()
    }
    most = max(score[0] for score, _ in places.values())
    best = [name for name, (score, _) in places.items() if score[0] == most]
    if most and len(best) > 1:
        raise InputError(f"The sheets {best} could each be the table. Save each as its own file.")
    cells, place = sheets[best[0]], places[best[0]][1]
    _check_header(cells[place:TOP_ROWS].to_numpy().tolist(), knows)
    cells.index += 1
    return _tidy(cells.iloc[place + 1 :], cells.iloc[place].tolist())


def _records(path: Path, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file, delimiter=separator)


def _from_text(path: Path, knows: Knows) -> pd.DataFrame:
    tops = {sep: list(itertools.islice(_records(path, sep), TOP_ROWS)) for sep in SEPARATORS}
    places = {sep: _header_place(top, knows) for sep, top in tops.items()}
    separator = max(places, key=lambda sep: places[sep][0])
    (_, filled), place = places[separator]
    if not filled:
        raise InputError(EMPTY)
    header = tops[separator][place]
    if any("\0" in name for name in header):
        raise InputError(NOT_UTF8)
    _check_header(tops[separator][place:], knows)
    cells = _parse(path, separator, header, max(map(len, tops[separator]))).iloc[place + 1 :]
    spilt = cells.iloc[:, len(header) :].ne("").any(axis=1)
    if spilt.any():
        raise _too_long(spilt.idxmax(), separator)

    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        open_end = file.read() not in b"\r\n"
    if open_end and len(cells) and cells.iat[-1, len(header) - 1] == "":
        _check_last_row(path, separator, place)
    for column in cells:
        if cells[column].str.startswith("'").any():
            guarded = cells[column].str.match(f"'{FORMULA}")
            cells[column] = cells[column].mask(guarded, cells[column].str[1:])
    names = [re.sub(f"^'(?={FORMULA})", "", name) for name in header]
    sheet = _tidy(cells.iloc[:, : len(header)], names)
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


def _rows_like(cells: pd.DataFrame, row: Sequence[str]) -> np.ndarray:
    """The positions of the rows that equal `row`, but for spaces and a byte-order mark."""
    found = np.arange(len(cells))
    for position, value in enumerate(row):
        column = cells.iloc[found, position] if position else cells.iloc[:, 0]
        found = found[(column.str.strip(" \t\ufeff") == value).to_numpy(bool)]
    return found


def _tidy(cells: pd.DataFrame, header: Sequence[str]) -> pd.DataFrame:
    """Name the columns. Leave out empty rows, and the headers of files that were joined."""
    names = [name.strip() for name in header]
    few = cells[cells.iloc[:, 0].str.strip(" \t\ufeff").isin(["", names[0]])] if names else cells
    idle = np.union1d(_rows_like(few, [""] * len(names)), _rows_like(few, names))
    if len(idle):
        cells = cells.drop(index=few.index[idle])
    kept = [n for n, name in enumerate(names) if name or cells.iloc[:, n].ne("").any()]
    names = [names[n] or f"column {n + 1}" for n in kept]
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{times} columns are called {name!r}. Give each its own name.")
    return cells.iloc[:, kept].set_axis(names, axis=1)
