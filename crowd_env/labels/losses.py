"""Reading a table of losses: `truth`, and a column for each class as the label."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.core.loss import LOSSES, MAX_LOSS, Loss, make_loss
from crowd_env.errors import InputError
from crowd_env.labels.columns import TRUTH, listing
from crowd_env.labels.sheet import as_ids, checked_numbers, read_sheet, reading
from crowd_env.labels.spelling import match_classes


def read_loss(loss: Any, classes: Sequence[Any] | np.ndarray) -> Loss:
    """As `make_loss`, which a file or a DataFrame may also describe. It may have more classes."""
    is_file = isinstance(loss, str | os.PathLike) and str(loss) not in LOSSES and Path(loss).suffix
    if not is_file and not isinstance(loss, pd.DataFrame):
        return make_loss(str(loss) if isinstance(loss, os.PathLike) else loss, classes)
    names = as_ids(classes).tolist()
    with reading(loss):
        sheet = read_sheet(loss, lambda cell: TRUTH.knows(cell) or cell in names)
        truth = TRUTH.find(sheet.columns)
        cells = sheet.drop(columns=truth)
        rows, columns = _places(sheet[truth], names, "row"), _places(cells, names, "column")
        wanted = f"a number from 0 to {MAX_LOSS:g}"
        matrix = [
            checked_numbers(cells.iloc[rows, column], "loss", wanted, MAX_LOSS, blank=False)
            for column in columns
        ]
    return make_loss(np.transpose(matrix), classes)


def _places(given: Any, classes: list[str], what: str) -> np.ndarray:
    """Where each class is among the names of the rows or the columns."""
    found = match_classes(given, classes)
    times = np.bincount(found[found >= 0], minlength=len(classes))
    if (times != 1).any():
        wrong = (times != 1).argmax()
        raise InputError(
            f"The class {classes[wrong]!r} has {times[wrong] or 'no'} {what}s among "
            f"{listing(given)}. Give each class one row, as the truth, and one column."
        )
    return np.argsort(found)[-len(classes) :]
