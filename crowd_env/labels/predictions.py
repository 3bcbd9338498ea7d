"""Reading a classifier's predictions: a probability for each item and class."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_CELLS, within_limit
from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_env.labels.items import item_sheet, refuse_repeats
from crowd_env.labels.known import item_positions, with_classes
from crowd_env.labels.sheet import Source, as_ids, as_numbers, checked_numbers, reading
from crowd_env.labels.spelling import class_key
from crowd_env.labels.table import LabelTable

PREFIX = r"(?i)^(p|prob|proba|probability)[_ .:]"
ROUNDING = 0.02  # how far from 1 a row of rounded probabilities may sum


def with_predictions(
    table: LabelTable, source: Source, item_cols: Sequence[str] = ()
) -> LabelTable:
    """`table` with the predictions in a file or a DataFrame: `item`, and a column for each class.

    Rows are scaled to sum to 1. An item may have no row, or an empty one. Further columns are
    classes that no worker chose if the rows need them to sum to 1, and are otherwise ignored.
    """
    with reading(source):
        sheet = item_sheet(source, item_cols=item_cols)
        if sheet.empty:
            raise InputError("There is no prediction under the header. Add some.")
        refuse_repeats(sheet["item"], "Give each item one row")
        position = item_positions(table, pd.Index(sheet["item"]))
        cells = sheet.drop(columns="item")
        numbers = pd.DataFrame({name: as_numbers(cells[name]) for name in cells})
        columns = _class_columns(table, cells.columns)
        table = with_classes(table, map(_bare, _unchosen_classes(numbers, columns)))
        columns = _class_columns(table, cells.columns)
        if not columns:
            raise InputError(
                "No columns hold probabilities that sum to 1. Give one for each class."
            )
        given = cells.loc[~cells[columns].isin(["", "nan", "NaN", "NA"]).all(axis=1), columns]
        given = given.apply(checked_numbers, args=("probability", "one from 0 to 1"), blank=False)
        if (zero := given.sum(axis=1) == 0).any():
            raise InputError(
                f"Row {zero.idxmax()} gives every class a probability of 0. "
                "Leave it empty if the item has no prediction."
            )
        within_limit("Items times classes", table.n_items * table.n_classes, MAX_CELLS)
    predictions = np.full((table.n_items, table.n_classes), np.nan)
    predictions[position[position >= 0]] = numbers[columns].to_numpy()[position >= 0]
    return replace(table, predictions=predictions)


def _bare(column: str) -> str:
    return re.sub(PREFIX, "", column)


def _class_columns(table: LabelTable, columns: pd.Index) -> list[str]:
    """Each class's column: that of its name, or else the only one that is spelt like it."""
    keys = np.array([class_key(_bare(column)) for column in columns], object)
    found = []
    for name in as_ids(table.classes):
        alike = [name] if name in columns else columns[keys == class_key(name)]
        if len(alike) != 1:
            raise InputError(
                f"The header row has no column for the class {name!r} among {listing(columns)}. "
                "Give each class one column of probabilities."
            )
        found.append(alike[0])
    return found


def _unchosen_classes(numbers: pd.DataFrame, columns: list[str]) -> list[str]:
    """The further columns, if they hold the probability that `columns` leave over."""
    given = numbers.dropna(how="all")
    others = [n for n in given.columns.drop(columns) if given[n].between(0, 1).all()]
    without, within = (abs(given[n].sum(axis=1) - 1).max() for n in (columns, columns + others))
    return others if within <= ROUNDING and within < without else []
