"""An output replaces only an empty file, or its own earlier form as it was written."""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import listing, name_key
from crowd_env.labels.sheet import as_text
from crowd_env.labels.table import LabelTable
from crowd_lab.reporting.sheets import as_csv

TABLES = {
    "labels": ("item label confidence votes", "p_.*"),
    "workers": ("worker labels quality", "quality_sd|chance|likely_spammer|accuracy.*|scored.*"),
    "batch": ("item count", "worker"),
    "sample": ("item truth audit_id", ""),
    "upload": ("item", "requested_from"),
}
"""The columns that each kind of table always has, and a pattern for those that it may have."""
SUFFIXES = {"report": (".html", ".htm"), "crowd": (".json",)}
UNREADABLE = (ValueError, LookupError, TypeError, SyntaxError, RecursionError, zipfile.BadZipFile)


def protect(
    path: Path | None, kind: str, table: LabelTable | None = None, force: bool = False
) -> None:
    """Refuse to replace a file that may hold someone's work.

    `kind` is "report", "crowd" or one of `TABLES`, which may also have the inputs of `table`.
    """
    if force or path is None or not path.is_file() or not path.stat().st_size:
        return
    try:
        doubt = _doubt(path, kind, table)
    except UNREADABLE:
        doubt = "is not as this command writes it"
    if doubt:
        raise InputError(
            f"{path} {doubt}, so someone's work could be lost. Give another name, or --force to "
            "replace it."
        )


def _doubt(path: Path, kind: str, table: LabelTable | None) -> str:
    """Why the file is not the command's own, or nothing."""
    other = "is not an output of this command"
    if kind == "report":
        return "" if b'<meta name="generator" content="crowd-env' in path.read_bytes() else other
    if kind == "crowd":
        text = path.read_text("utf-8")
        stored = json.loads(text)
        own = {"format", "shares", "workers"} <= set(stored) and text == json.dumps(stored) + "\n"
        return "" if own else other
    cells = _as_written(path)
    filled = [name for name in cells if cells[name].ne("").any()]
    if "audit_id" in cells and "truth" in filled:
        return "holds checked answers"
    always, perhaps = TABLES[kind]
    if not set(always.split()) <= set(cells):
        return other
    given = pd.DataFrame() if table is None or table.inputs is None else table.inputs
    inputs = [name for name in given if given[name].ne("").any()]  # an empty one invites notes
    known = {name_key(name) for name in (*always.split(), *inputs)}
    added = [
        name
        for name in filled
        if known.isdisjoint({name_key(name.lstrip("'")), name_key(re.sub("^(input_)+", "", name))})
        and not re.fullmatch(perhaps, name)
    ]
    if "checked" in added:
        return "holds checked answers"
    return f"has the column {listing(added, 3)}, which this output lacks" if added else ""


def _as_written(path: Path) -> pd.DataFrame:
    """The cells of a table. A sign that another program has saved it raises ValueError."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return pd.read_parquet(path).reset_index(drop=True).apply(as_text)
    if suffix == ".xlsx":
        with pd.ExcelFile(path, "openpyxl") as file, zipfile.ZipFile(path) as parts:
            remarks = any("comment" in name.lower() for name in parts.namelist())
            if len(file.sheet_names) > 1 or remarks or file.book.properties.lastModifiedBy:
                raise ValueError
            return pd.read_excel(file, dtype="str", na_filter=False)
    if suffix == ".json":
        tasks = json.loads(path.read_bytes().decode())
        if any(set(task) - {"data", "meta"} for task in tasks):
            raise ValueError
        return pd.DataFrame([{**task["data"], **dict(task.get("meta", ()))} for task in tasks])
    separator = "\t" if suffix == ".tsv" else ","
    cells = pd.read_csv(path, sep=separator, dtype="str", na_filter=False)
    if as_csv(cells, separator).encode() != path.read_bytes():
        raise ValueError
    return cells
