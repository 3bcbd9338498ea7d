"""Writing a table of results, in which users' text stays text."""

import contextlib
import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.files import check_writable, write_atomically
from crowd_env.labels.delimited import is_formula

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
XLSX_ROWS, XLSX_CHARACTERS = 1_048_575, 32_767
NOT_XML = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
)  # XML 1.0, section 2.2


def check_output(
    path: Path | None, inputs: Iterable[Path | None] = (), formats: tuple[str, ...] = FORMATS
) -> None:
    """Refuse an output that is one of `inputs` or cannot be written, before the work."""
    if path is None:
        return
    for source in inputs:
        if source is not None and source.exists() and path.exists() and path.samefile(source):
            raise InputError(f"{path} is an input file, and is never changed. Give another name.")
    check_writable(path)
    if path.suffix and path.suffix.lower() not in formats:
        raise InputError(f"Cannot write {path}. End the name in {' or '.join(formats)}.")


def write_table(frame: pd.DataFrame, path: Path | None) -> None:
    """Write `frame` in the format that the name ends in, or as CSV to stdout."""
    check_output(path)
    suffix = path.suffix.lower() if path else ""
    if path and suffix == ".xlsx":
        write_atomically(path, _workbook(frame, path))
    elif path and suffix == ".parquet":
        write_atomically(path, frame.to_parquet(index=False))
    else:
        write_text(as_csv(_guarded(frame), "\t" if suffix == ".tsv" else ","), path)


def as_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """`frame` as CSV, cell for cell."""
    text = frame.to_csv(sep=separator, index=False, lineterminator="\n")
    if "\r" in text:  # a cell that holds one is only quoted if lines end in one too
        return frame.to_csv(sep=separator, index=False, lineterminator="\r\n")
    return text


def write_text(text: str, path: Path | None) -> None:
    """Write `text` to a file, or to stdout."""
    if path:
        write_atomically(path, text)
    else:
        sys.stdout.write(text)


def _guard(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "biuf":
        return values
    text = values.astype("str").mask(values.isna(), "")
    return text.mask(is_formula(text), "'" + text)


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` with an apostrophe before whatever a spreadsheet would run. Our readers remove it."""
    guarded = pd.DataFrame({name: _guard(frame[name]) for name in frame})
    return guarded.set_axis(list(_guard(frame.columns.to_series())), axis=1)


def _workbook(frame: pd.DataFrame, path: Path) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    if len(frame) > XLSX_ROWS:
        raise InputError(f"A workbook holds {XLSX_ROWS:,} rows, not {len(frame):,}. Write a .csv.")
    rows = [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy()]
    for text in (value for row in rows for value in row if isinstance(value, str)):
        if len(text) > XLSX_CHARACTERS or NOT_XML.search(text):
            raise InputError(f"A workbook cannot hold the text {text[:40]!r}. Write a .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    buffer = io.BytesIO()
    try:
        for row in rows:
            cells = [WriteOnlyCell(sheet, value) for value in row]
            for cell, value in zip(cells, row):
                if isinstance(value, str):
                    cell.data_type = "s"  # never a formula or an error code
            sheet.append(cells)
        sheet.close()
    except Exception as error:  # openpyxl streams the sheet to a temporary file
        with contextlib.suppress(Exception):
            sheet._writer.close()  # or it fails again when it is collected
        if isinstance(error, OSError) or type(error).__name__ == "SerialisationError":  # of lxml
            raise OSError(f"Cannot write {path}, which needs a temporary file: {error}") from None
        raise
    book.save(buffer)
    return buffer.getvalue()
