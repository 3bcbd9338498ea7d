"""A batch as a file that a platform takes."""

import contextlib
import glob
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ASSIGNEE
from crowd_env.labels.nested import cell_text, parsed
from crowd_env.labels.sheet import read_sheet
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.overwriting import protect
from crowd_lab.reporting.sheets import as_csv, check_output, write_text
from crowd_policies.voi.batch import Requests


def tasks(table: LabelTable, items: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """One row for each label: `item`, by which the answer finds its way back, and the inputs.

    Every item comes once before any comes again, so a worker seldom meets one twice.
    """
    item = np.repeat(items, counts)
    turn = np.arange(len(item)) - np.repeat(np.cumsum(counts) - counts, counts)
    item = item[np.argsort(turn, kind="stable")]
    rows = pd.DataFrame({"item": table.item_ids[item]}, dtype="str")
    if table.inputs is None:
        return rows
    inputs = table.inputs.iloc[item].reset_index(drop=True).drop(columns=ASSIGNEE, errors="ignore")
    return inputs if "item" in inputs else pd.concat([rows, inputs], axis=1)


def _mturk(rows: pd.DataFrame) -> str:
    # MTurk refuses four-byte characters. Its layouts are HTML, which shows them from a reference.
    return re.sub("[\U00010000-\U0010ffff]", lambda found: f"&#{ord(found[0])};", as_csv(rows))


def _value(text: str) -> Any:
    """A list or an object as itself again, since tags such as Paragraphs need one.

    Ours are known by their spelling. Of a table's own cells, lists of texts or objects are taken.
    """
    value = parsed(text)
    is_list = isinstance(value, list) and all(isinstance(part, str | dict) for part in value)
    with contextlib.suppress(ValueError, TypeError):  # such as NaN, which JSON cannot hold
        if is_list or cell_text(value) == text:
            return json.loads(json.dumps(value, allow_nan=False))
    return text


def _labelstudio(rows: pd.DataFrame) -> str:
    def task(row: dict[Any, str]) -> dict[str, Any]:
        # Not among the data, which must be the same for one item in all of a project's tasks.
        meta = {"meta": {ASSIGNEE: row.pop(ASSIGNEE)}} if ASSIGNEE in row else {}
        return {"data": {name: _value(text) for name, text in row.items()}} | meta

    lines = (json.dumps(task(row), ensure_ascii=False) for row in rows.to_dict("records"))
    return "[\n" + ",\n".join(lines) + "\n]\n"


class Upload(NamedTuple):
    suffix: str
    text: Callable[[pd.DataFrame], str]
    advice: str


UPLOADS = {
    "mturk": Upload(".csv", _mturk, "Publish it with one assignment for each HIT."),
    "labelstudio": Upload(".json", _labelstudio, "Have each task annotated once."),
}


def _in_file_name(worker: str) -> str:
    return re.sub(r"[^\w.@-]", "_", worker)[:60]


def upload_files(
    table: LabelTable, requests: Requests, upload: Upload, path: Path | None
) -> dict[Path | None, pd.DataFrame]:
    """The tasks by file: all in `path`, or with a roster each worker's in `<its stem>-<worker>`."""
    if table.roster is None or path is None:
        return {path: tasks(table, requests.item, requests.labels)}
    files: dict[Path | None, pd.DataFrame] = {}
    taken = set[str]()  # in one letter case, as some file systems have them
    for worker, own in pd.DataFrame(requests._asdict()).groupby("worker"):
        name = _in_file_name(table.worker_ids[worker])
        while name.casefold() in taken:
            name += f"-{len(taken)}"
        taken.add(name.casefold())
        rows = tasks(table, own["item"].to_numpy(), own["labels"].to_numpy())
        rows[ASSIGNEE] = table.worker_ids[worker]
        files[path.with_name(f"{path.stem}-{name}{upload.suffix}")] = rows
    return files


def _earlier_uploads(path: Path) -> list[Path]:
    """The files that an earlier batch with this name left: `path`, and each worker's."""
    found = []
    for file in sorted(path.parent.glob(f"{glob.escape(path.stem)}-*{path.suffix.lower()}")):
        with contextlib.suppress(InputError, LookupError, UnicodeError, OSError):
            sheet = read_sheet(file, lambda name: name in ("item", ASSIGNEE))
            own = f"{path.stem}-{_in_file_name(sheet[ASSIGNEE].iloc[0])}"
            if "item" in sheet and re.fullmatch(rf"{re.escape(own)}(-\d+)*", file.stem):
                found.append(file)
    return found + [path] * path.is_file()


def write_uploads(
    table: LabelTable,
    requests: Requests,
    upload: Upload,
    path: Path | None,
    inputs: Sequence[Path | None],
    force: bool = False,
) -> dict[Path | None, int]:
    """Write the uploads in place of an earlier batch's, and count each file's tasks."""
    files = upload_files(table, requests, upload, path)
    earlier = [] if path is None else _earlier_uploads(path)
    for file in dict.fromkeys([*files, *earlier]):
        check_output(file, inputs, (upload.suffix,))
        protect(file, "upload", table, force)
    for file, rows in files.items():
        write_text(upload.text(rows), file)
    for old in earlier:
        if not any(file and file.is_file() and old.samefile(file) for file in files):
            old.unlink()
    return {file: len(rows) for file, rows in files.items()}
