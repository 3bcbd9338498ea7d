"""Reading a roster: each worker's kind, group, price and capacity."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_COUNT
from crowd_env.core.roster import KINDS, MODEL, Roster, people
from crowd_env.errors import InputError, unknown
from crowd_env.labels.columns import WORKER, listing, name_key, named
from crowd_env.labels.items import refuse_repeats
from crowd_env.labels.sheet import Source, as_ids, checked_numbers, read_sheet, reading
from crowd_env.labels.table import LabelTable, index_ids

COLUMNS = (*Roster._fields, "aliases")


def read_roster(source: Source) -> pd.DataFrame:
    """The fields of a `Roster` and `aliases` as columns, indexed by the worker's id as text."""
    with reading(source):
        sheet = read_sheet(source, lambda n: WORKER.knows(n) or name_key(n) in COLUMNS)
        workers = as_ids(sheet[WORKER.find(sheet.columns)])
        if sheet.empty:
            raise InputError("There are no workers under the header. Add one row for each.")
        if (blank := workers == "").any():
            raise InputError(f"Row {blank.idxmax()} has no worker. Name one, or remove the row.")
        refuse_repeats(workers, "Give each worker one row", "Worker")
        found = {field: named(sheet.columns, field) for field in COLUMNS}
        if len(sheet.columns) > 1 and not any(found.values()):
            raise InputError(
                f"None of the columns {listing(sheet.columns)} is one of a roster's: "
                f"{listing(COLUMNS)}. Use those names."
            )
        cells = pd.DataFrame(
            {field: as_ids(sheet[name]) if name else "" for field, name in found.items()},
            index=sheet.index,
        )
        cells.attrs = sheet.attrs
        kind, limit = _kinds(cells["kind"]), f"from 0 to {MAX_COUNT:,}"
        price = checked_numbers(cells["price"], "price", f"a plain number {limit}", MAX_COUNT)
        most = checked_numbers(
            cells["capacity"], "capacity", f"a whole number {limit}", MAX_COUNT, whole=True
        )
        columns = {
            "kind": kind,
            "group": _groups(cells["group"], kind),
            "price": price,
            "capacity": most.fillna(-1).astype(int),
            "aliases": cells["aliases"],
        }
        listed = pd.DataFrame(columns).set_axis(pd.Index(workers))
        ids = listed.index.append(declared_aliases(listed).index)
        if not ids.is_unique:
            raise InputError(
                f"The alias {ids[ids.duplicated()][0]!r} stands for two workers. Give it to one."
            )
    return listed


def declared_aliases(listed: pd.DataFrame) -> pd.Series:
    """The worker that each alias of a roster stands for."""
    pairs = listed["aliases"].str.split().explode().dropna()
    pairs = pairs[pairs != pairs.index].reset_index().drop_duplicates()
    return pd.Series(pairs.iloc[:, 0].array, pairs.iloc[:, 1].array)


def _kinds(cells: pd.Series) -> np.ndarray:
    kind = pd.Index(KINDS).get_indexer(cells.str.lower().mask(cells == "", "person"))
    if (kind < 0).any():
        row = cells.index[kind.argmin()]
        raise InputError(f"Row {row}: {unknown('kind', cells[row], KINDS)}")
    return kind


def _groups(cells: pd.Series, kind: np.ndarray) -> np.ndarray:
    """Named groups in the order of their names, then one for the models that name none."""
    group, names = pd.factorize(cells.mask(cells == ""), sort=True)
    return np.where((group < 0) & (kind == MODEL), len(names), group)


def with_roster(table: LabelTable, source: Source) -> LabelTable:
    """`table` with the roster in a file or a DataFrame. A worker who is not listed is a person.

    A listed worker who gave no label joins `worker_ids`.
    """
    return with_listed_workers(table, read_roster(source))


def with_listed_workers(table: LabelTable, listed: pd.DataFrame) -> LabelTable:
    """As `with_roster`, for the result of `read_roster`."""
    worker, worker_ids = table.worker, table.worker_ids
    if idle := listed.index.difference(as_ids(worker_ids)).tolist():
        if pd.api.types.infer_dtype(worker_ids) == "integer":  # a frame's ids keep their type
            idle = [int(name) if name.isdecimal() and name[0] != "0" else name for name in idle]
        moved, worker_ids = index_ids([*worker_ids, *idle])
        worker = moved[worker]
    rows = listed.index.get_indexer(as_ids(worker_ids))
    fields = (
        np.where(rows < 0, default, listed[name].to_numpy()[rows])
        for name, default in people(len(worker_ids))._asdict().items()
    )
    roster = Roster(*fields)
    grouped = roster.group >= 0
    roster.group[grouped] = np.unique(roster.group[grouped], return_inverse=True)[1]
    return replace(table, worker=worker, worker_ids=worker_ids, roster=roster)
