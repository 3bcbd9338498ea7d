"""Tables with one row per item: the list of items, their right answers, their features."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_ITEMS, within_limit
from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, TRUTH, Role, listing, named, only
from crowd_env.labels.sheet import Source, as_ids, checked_numbers, read_sheet, reading

ROW_NUMBER = "the row's number"
LIKE_AN_ID = re.compile(r"(?i:(.*[ _.-])?(id|idx|index|no|nr|number|key)|column 1|#)|.*[a-z]I[Dd]")


def item_columns(columns: pd.Index, names: Sequence[str]) -> list[str]:
    """The columns that identify an item: those that the user named, or the one of a usual name."""
    found = [ITEM.find(columns, name, "--item-col") for name in names]
    return found or [ITEM.find(columns, None, "--item-col")]


def own_id_column(sheet: pd.DataFrame) -> list[str]:
    """Where each row is an item: the column of its id, or none if the row's number has to serve."""
    if ITEM.candidates(sheet.columns):
        return item_columns(sheet.columns, ())
    found = [name for name in sheet if LIKE_AN_ID.fullmatch(name) and sheet[name].is_unique]
    return [only(found, "item", "--item-col")] if found else []


def item_ids(parts: pd.DataFrame) -> pd.Series:
    """Each row's id. That of several columns is `a | b`, with a `|` in a cell written twice."""
    if parts.columns.empty:
        return pd.Series(range(1, len(parts) + 1), parts.index).astype("str")
    if len(parts.columns) == 1:
        return parts.iloc[:, 0]
    first, *rest = (cells.str.strip().str.replace("|", "||") for _, cells in parts.items())
    return first.str.cat(rest, sep=" | ").where(parts.ne("").any(axis=1), "")


def item_sheet(source: Source, *roles: Role, item_cols: Sequence[str] = ()) -> pd.DataFrame:
    """A table of text in which every row has an `item`. The caller names the file in errors.

    Without a column of that name, it may have the `item_cols` that identify the labels' items.
    """

    def knows(name: str) -> bool:
        return any(role.knows(name) for role in (ITEM, *roles)) or bool(named(item_cols, name))

    sheet = read_sheet(source, knows)
    parts = [named(sheet.columns, name) for name in item_cols]
    if not parts or not all(parts) or named(sheet.columns, "item"):
        parts = [ITEM.find(sheet.columns)]
    ids = as_ids(item_ids(sheet[parts]))
    sheet = sheet.drop(columns=parts[1:]).rename(columns={parts[0]: "item"}).assign(item=ids)
    if (blank := sheet["item"] == "").any():
        raise InputError(f"Row {blank.idxmax()} has no item id. Give it one, or remove the row.")
    return sheet


def refuse_repeats(items: pd.Series, fix: str, what: str = "Item") -> None:
    """Name the first id that is in two rows."""
    if (again := items.duplicated()).any():
        item = items[again].iloc[0]
        first, second = items.index[items == item][:2]
        raise InputError(f"{what} {item!r} is repeated, in rows {first} and {second}. {fix}.")


def read_items(source: Source) -> pd.DataFrame:
    """A list of items: columns of text, among them `item`, whose ids are all different."""
    with reading(source):
        sheet = item_sheet(source)
        if sheet.empty:
            raise InputError("There are no items under the header. Add one row for each.")
        within_limit("The number of items", len(sheet), MAX_ITEMS)
        refuse_repeats(sheet["item"], "Give each item one row and its own id")
    return sheet.reset_index(drop=True)


def read_answers(source: Source, item_cols: Sequence[str] = ()) -> pd.Series:
    """The `truth` column by item. A row with an empty answer gives none."""
    with reading(source):
        sheet = item_sheet(source, TRUTH, item_cols=item_cols)
        known = sheet[["item"]].assign(truth=sheet[TRUTH.find(sheet.columns)].str.strip())
        known = known[known["truth"] != ""].drop_duplicates()
        refuse_repeats(known["item"], "Its answers differ: keep the right one")
    return known.set_index("item")["truth"]


def read_features(source: Source, item_ids: np.ndarray) -> np.ndarray:
    """A row of finite numbers for each of `item_ids`."""
    with reading(source):
        sheet = item_sheet(source)
        refuse_repeats(sheet["item"], "Give each item one row")
        cells = sheet.drop(columns="item")
        if cells.columns.empty:
            raise InputError("There is no column beside 'item'. Add one for each feature.")
        if "column 1" in cells:
            raise InputError(
                "The first column has no name. Name it, or remove it if it is an index."
            )
        rows = pd.Index(sheet["item"]).get_indexer(item_ids)
        if (rows < 0).any():
            missing = listing(item_ids[rows < 0], 5)
            raise InputError(f"There is no row for item {missing}. Every item needs features.")
        numbers = cells.iloc[rows].apply(
            checked_numbers, args=("feature", "a finite number"), blank=False, signed=True
        )
    return np.ascontiguousarray(numbers)
