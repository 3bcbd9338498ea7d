"""A CSV, TSV, xlsx or Parquet file as a table of text."""

import contextlib
import os
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ASSIGNEE, offered
from crowd_env.labels.delimited import TRUNCATED, read_delimited, read_rows
from crowd_env.labels.header import TOP_ROWS, Knows, check_header, header_place, tidy
from crowd_env.labels.nested import cell_text
from crowd_env.labels.records import NOT_UTF8, Record, is_json, read_records

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
MANY_COLUMNS = 500  # as with one for each item. They are faster as one block of objects
PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")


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
    sheets = read_sheets(source, knows)
    if len(sheets) > 1:
        raise InputError(
            f"The sheets {offered(sheets)} could each be the table. Save each as its own file."
        )
    return sheets.popitem()[1]


def read_sheets(source: Source, knows: Knows, repeats: bool = False) -> dict[str, pd.DataFrame]:
    """As `read_sheet`, for every sheet that fits, by its title. Only a workbook has several."""
    if isinstance(source, pd.DataFrame):
        return {"": _from_frame(source)}
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a file name or a DataFrame, not a {type(source).__name__}.")
    path = Path(source)
    if path.exists() and not path.is_dir() and not path.is_file():
        raise InputError("This is a pipe or a device. Save its content to a file first.")
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return {"": _from_parquet(path)}
    if suffix in WORKBOOKS:
        return _from_workbook(path, knows, repeats)
    if suffix in (".xls", ".ods", ".numbers", ".zip", ".gz"):
        raise InputError(f"Cannot read a {suffix} file. Give CSV, TSV, xlsx, Parquet or JSON.")
    if is_json(path):
        return {"": _from_frame(pd.DataFrame(map(_task_fields, read_records(path)), dtype=object))}
    return {"": read_delimited(path, knows, repeats)}


def read_numbers(path: Path) -> np.ndarray:
    """A table of finite numbers. Rows above it that hold none are its title and header."""
    if path.suffix.lower() in WORKBOOKS:
        cells = next(iter(_workbook_cells(path).values()))
    else:
        cells = _from_parquet(path) if path.suffix.lower() in PARQUET else read_rows(path)
    numbers = pd.DataFrame({n: as_numbers(cells[n]) for n in cells})
    filled = cells.ne("")[numbers.notna().any(axis=1).cummax()]
    numbers = numbers.loc[filled.index[filled.any(axis=1)], filled.any()]
    bad = ~np.isfinite(numbers).all(axis=1)
    if numbers.empty or bad.any():
        cause = f"Row {bad.idxmax()} lacks a number." if bad.any() else "There is no number."
        raise InputError(f"{cause} The file must hold rows of numbers, all of one length.")
    return numbers.to_numpy()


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
    cells: pd.Series,
    what: str,
    wanted: str,
    most: float = sys.float_info.max,
    whole: bool = False,
    blank: bool = True,
    signed: bool = False,
) -> pd.Series:
    """Numbers from 0 to `most`, and NaN for a `blank` cell. Any other is named with its row."""
    numbers = as_numbers(cells)
    good = numbers.between(-most * signed, most) & ((numbers % 1 == 0) | (not whole))
    if (bad := ~good & ((cells.str.strip() != "") | (not blank))).any():
        raise InputError(
            f"Row {bad.idxmax()} has the {what} {cells[bad].iloc[0]!r} under {cells.name!r}. "
            f"Give {wanted}{', or leave it empty' if blank else ''}."
        )
    return numbers


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.shape[1] > MANY_COLUMNS and (frame.dtypes == np.dtype(object)).all():
        text = as_text(pd.Series(frame.to_numpy().ravel(), dtype=object))
        cells = pd.DataFrame(text.to_numpy(object).reshape(frame.shape), dtype=object)
    else:
        cells = pd.DataFrame({n: as_text(frame.iloc[:, n]).array for n in range(frame.shape[1])})
    cells.index += 1
    return tidy(cells, [str(name) for name in frame.columns])


def _from_parquet(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    except ValueError:
        raise InputError("The file is truncated, or is not Parquet. Save it again.") from None
    return _from_frame(frame)


def _workbook_cells(path: Path) -> dict[str, pd.DataFrame]:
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
    return {name: cells.set_axis(cells.index + 1) for name, cells in sheets.items()}


def _from_workbook(path: Path, knows: Knows, repeats: bool) -> dict[str, pd.DataFrame]:
    sheets = _workbook_cells(path)
    places = {
        name: header_place(cells.head(TOP_ROWS).to_numpy().tolist(), knows)
        for name, cells in sheets.items()
    }
    most = max(score[0] for score, _ in places.values())
    best = [name for name, (score, _) in places.items() if score[0] == most]
    found = {}
    for name in best if most else best[:1]:
        cells, place = sheets[name], places[name][1]
        check_header(cells.iloc[place:TOP_ROWS].to_numpy().tolist(), knows)
        found[name] = tidy(cells.iloc[place + 1 :], cells.iloc[place].tolist(), repeats)
    alike = [name for name, (score, _) in places.items() if score[0] and name not in found]
    first = found[best[0]]
    first.attrs["unread"] = [name for name in alike if len(sheets[name]) > len(first)]
    return found
