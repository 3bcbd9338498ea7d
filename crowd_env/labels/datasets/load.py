"""Public data sets, and folders laid out like them."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowd_env.errors import InputError, unknown
from crowd_env.labels.columns import ITEM, LABEL, WORKER
from crowd_env.labels.datasets.catalogue import CATALOGUE, download
from crowd_env.labels.frames import table_from_frame
from crowd_env.labels.items import read_answers, read_features
from crowd_env.labels.known import with_answers
from crowd_env.labels.predictions import with_predictions
from crowd_env.labels.roster import with_roster
from crowd_env.labels.sheet import as_ids, read_sheet, reading
from crowd_env.labels.spelling import index_classes
from crowd_env.labels.table import LabelTable
from crowd_env.labels.wording import python_caller


@python_caller()
def load_dataset(name: str | os.PathLike[str]) -> LabelTable:
    """The labels of a catalogue set, or of a folder with `label.csv`.

    A folder may add `truth.csv`, `features.csv`, a roster as `workers.csv`, and `predictions.csv`.
    Every recorded label is kept, also where a worker answered an item twice.
    """
    folder, credit = _locate(name)
    roles = (ITEM, WORKER, LABEL)
    with reading(folder / "label.csv"):
        sheet = read_sheet(folder / "label.csv", lambda cell: any(r.knows(cell) for r in roles))
        sheet = sheet.apply(as_ids)
        for name in LABEL.candidates(sheet.columns):
            label, classes, _ = index_classes(sheet[name])
            sheet[name] = np.append(classes, "")[label]
        table = table_from_frame(sheet)
    if (folder / "truth.csv").exists():
        answers = read_answers(folder / "truth.csv")
        with reading(folder / "truth.csv"):
            table = with_answers(table, "truth", answers)
    if (folder / "features.csv").exists():
        table = replace(table, features=read_features(folder / "features.csv", table.item_ids))
    if (folder / "workers.csv").exists():
        table = with_roster(table, folder / "workers.csv")
    if (folder / "predictions.csv").exists():
        table = with_predictions(table, folder / "predictions.csv")
    return replace(table, credit=credit)


def _locate(name: str | os.PathLike[str]) -> tuple[Path, str]:
    """A set's folder and its credit. A catalogue name wins over a folder: write `./rte` for it."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"A data set is a name or a folder, not {name!r}.")
    local = os.environ.get("CROWD_DATA")
    if isinstance(name, str) and name in CATALOGUE:
        if local and not Path(local, name).is_dir():
            raise InputError(
                f"CROWD_DATA is {local}, which has no folder {name!r}. Add it, or unset "
                "CROWD_DATA to download the set."
            )
        return Path(local, name) if local else download(name), CATALOGUE[name]
    if Path(name).is_dir():
        return Path(name), ""
    if local and Path(local, name).is_dir():
        return Path(local, name), ""
    if Path(name).exists():
        raise InputError(f"{name} is a file. A data set is a folder with label.csv and truth.csv.")
    error = unknown("data set", str(name), CATALOGUE)
    raise InputError(f"{error} Or give a folder with label.csv and truth.csv.")
