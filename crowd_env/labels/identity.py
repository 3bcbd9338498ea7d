"""Which tasks are the same item. A platform gives an item a new task id with every upload."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import listing, name_key
from crowd_env.labels.nested import canonical
from crowd_env.labels.readers.export import Export
from crowd_env.labels.sheet import as_ids

Inputs = tuple[str, ...]

UPLOADED = r"^(?:https?://[^/]+)?(/data/upload/\d+/)[0-9a-f]{8}-"
"""What Label Studio puts before the name of an uploaded file: its project, and a random prefix."""
NEARLY_ALL = 0.8


def item_names(exports: Sequence[Export], warnings: list[str]) -> list[pd.Index]:
    """The item of each task of each export.

    The user's own ids stand. Any other task is the item with the same inputs, which is named
    after its first task. Equal rows of one upload were meant as different items, and stay so.
    """
    _check_row_numbers([export for export in exports if export.numbered])
    if all(export.own_ids for export in exports):
        return [export.tasks.index for export in exports]
    key = _key_columns(exports)
    names = _Names()
    for export in exports:
        own = export.tasks.index if export.own_ids else export.declared
        if own is not None and key and _columns(export) >= set(key):
            for name, inputs in zip(own, _inputs(export, key)):
                if name:
                    names.declare(name, inputs)
    found = []
    for export in exports:
        if export.own_ids or not key or not _columns(export):
            found.append(export.tasks.index)
            continue
        batches = [""] * len(export.tasks) if export.batches is None else export.batches
        tasks = zip(export.tasks.index, _inputs(export, key), batches)
        own = [""] * len(export.tasks) if export.declared is None else export.declared
        found.append(pd.Index([n or names.of(*task) for n, task in zip(own, tasks)], dtype="str"))
    warnings += _split_items(exports, found, key)
    if names.twins:
        warnings.append(
            f"One upload has the same inputs in several tasks, which stay separate items: "
            f"{listing(names.twins, 4)}. To join them, name an id column with --item-col."
        )
    if names.clashes:
        warnings.append(
            f"The id {listing(names.clashes, 4)} comes with different inputs, which count as "
            "different items. If they are the same, name an id column with --item-col."
        )
    return found


def _check_row_numbers(exports: Sequence[Export]) -> None:
    """Refuse to join files by their rows, unless they are other workers' copies of one list."""
    workers: set[str] = set()
    for first, other in itertools.pairwise(exports):
        workers.update(first.rows["worker"].unique())
        common = sorted(_columns(first) & _columns(other))
        if (
            len(first.tasks) != len(other.tasks)
            or other.rows["worker"].isin(workers).any()
            or (_identify(first, common) and not _identify(first, _equal_inputs(first, other)))
        ):
            raise InputError(
                f"{first.source} and {other.source} have no column of item ids, and their rows may "
                "be different items. Name a column that identifies an item with --item-col."
            )


def _equal_inputs(first: Export, other: Export) -> list[str]:
    """The columns that are the same in both, row by row."""
    common = sorted(_columns(first) & _columns(other))
    return [name for name in common if _inputs(first, [name]) == _inputs(other, [name])]


def _identify(export: Export, columns: list[str]) -> bool:
    return len(set(_inputs(export, columns))) >= NEARLY_ALL * len(export.tasks)


def comparable(exports: Sequence[Export]) -> Sequence[Export]:
    """`exports` with their lists in one spelling, and without the inputs that changed between two
    downloads of one project.

    Ids alone do not show one project, since many count from 1. Other inputs must tell the common
    tasks apart, and nearly all of their answers must be in both downloads.
    """
    if all(export.own_ids for export in exports):
        return exports
    exports = [replace(export, tasks=export.tasks.apply(canonical)) for export in exports]
    keyed = [export for export in exports if not export.own_ids and _columns(export)]
    changed: set[str] = set()
    first_in: dict[str, int] = {}
    for place, export in enumerate(keyed if len(keyed) > 1 else []):
        ids = export.tasks.index.drop_duplicates(keep=False)
        earlier = Counter(first_in.setdefault(task, place) for task in ids)
        del earlier[place]
        if not earlier:
            continue
        pair = keyed[earlier.most_common(1)[0][0]], export
        common = ids.intersection(pair[0].tasks.index.drop_duplicates(keep=False))
        old, new = (replace(export, tasks=export.tasks.loc[common]) for export in pair)
        same = _equal_inputs(old, new)
        differing = (_columns(old) | _columns(new)) - set(same)
        if differing and _identify(old, same):
            before, after = (_answers(export, common) for export in pair)
            if len(before & after) >= NEARLY_ALL * min(len(before), len(after)) > 0:
                changed |= differing
    return [
        replace(e, tasks=e.tasks[[name for name in e.tasks if name_key(name) not in changed]])
        for e in exports
    ]


def _answers(export: Export, tasks: pd.Index) -> set[tuple[str, ...]]:
    rows = export.rows.assign(task=export.tasks.index[export.rows["task"]])
    rows = rows[rows["task"].isin(tasks) & (rows["label"] != "")]
    return set(zip(rows["task"], rows["worker"], rows["label"]))


def _split_items(exports: Sequence[Export], names: Sequence[pd.Index], key: list[str]) -> list[str]:
    """Signs that an input which identifies the items of each file belongs to several overall."""
    keyed = [(e, n) for e, n in zip(exports, names) if not e.own_ids and _columns(e)]
    for column in key if len(keyed) > 1 and len(key) > 1 else []:
        values = [[value for (value,) in _inputs(export, [column])] for export, _ in keyed]
        if all(len(set(v)) == n.nunique() for v, (_, n) in zip(values, keyed)):
            pairs = {pair for v, (_, n) in zip(values, keyed) for pair in zip(v, n)}
            if split := len(pairs) - len({value for value, _ in pairs}):
                name = next(n for n in keyed[0][0].tasks if name_key(n) == column)
                return [
                    f"{split:,} tasks share their {name!r} with another but differ in other "
                    f"columns, and count as other items. To join them, give --item-col {name!r}."
                ]
    return []


class _Names:
    """Gives each task the name of its item."""

    def __init__(self) -> None:
        self.items: dict[Inputs, list[str]] = defaultdict(list)
        self.taken: set[str] = set()
        self.tasks: dict[tuple[str, Inputs], str] = {}
        self.first_batch: dict[Inputs, tuple[str, int]] = {}
        self.twins: list[str] = []
        self.clashes: list[str] = []

    def declare(self, name: str, inputs: Inputs) -> None:
        if name not in self.items[inputs]:
            self.items[inputs].append(name)
        self.taken.add(name)

    def of(self, task: str, inputs: Inputs, batch: str) -> str:
        if (task, inputs) not in self.tasks:
            self.tasks[task, inputs] = self._new_task(task, inputs, batch)
        return self.tasks[task, inputs]

    def _new_task(self, task: str, inputs: Inputs, batch: str) -> str:
        first, seen = self.first_batch.setdefault(inputs, (batch, 0))
        rank = seen if batch and batch == first else 0
        self.first_batch[inputs] = (first, seen + (batch == first))
        known = self.items[inputs]
        if task in known:
            return task
        if rank < len(known):
            return known[rank]
        name, copies = task, 1
        while name in self.taken:
            copies += 1
            name = f"{task}-{copies}"
        if name != task:
            self.clashes.append(task)
        if rank:
            self.twins += [known[0], name]
        self.declare(name, inputs)
        return name


def _columns(export: Export) -> set[str]:
    return set(map(name_key, export.tasks.columns))


def _key_columns(exports: Sequence[Export]) -> list[str]:
    """The input columns that tell items apart: those of the upload with the fewest."""
    keyed = [export for export in exports if not export.own_ids and _columns(export)]
    if not keyed:
        return []
    fewest = min(keyed, key=lambda export: len(_columns(export)))
    for export in keyed:
        if not _columns(export) >= _columns(fewest):
            raise InputError(
                f"{fewest.source} has the inputs {listing(fewest.tasks.columns)}, but "
                f"{export.source} has {listing(export.tasks.columns)}. Name the column that "
                "identifies an item with --item-col."
            )
    return sorted(_columns(fewest))


def _inputs(export: Export, key: list[str]) -> list[Inputs]:
    columns = {name_key(name): name for name in export.tasks.columns}
    texts = (export.tasks[columns[name]].str.replace("\r\n", "\n") for name in key)
    return list(zip(*(_file_names(as_ids(text)).tolist() for text in texts)))


def _file_names(paths: pd.Series) -> pd.Series:
    """Uploaded files by their own names, unless one project has two files of that name."""
    if not paths.str.contains("/data/upload/", regex=False).any():
        return paths
    paths = paths.reset_index(drop=True)
    in_project = paths.str.replace(UPLOADED, r"\1", regex=True)
    alone = paths.groupby(in_project).transform("nunique") == 1
    return paths.mask(alone, paths.str.replace(UPLOADED, "", regex=True))


def item_inputs(exports: Sequence[Export], items: Sequence[np.ndarray], count: int) -> pd.DataFrame:
    """Each item's input columns, from the first export that has a value for it."""
    spelling: dict[str, str] = {}
    parts = []
    for export, item in zip(exports, items):
        if not export.tasks.columns.empty:
            names = {name: spelling.get(name_key(name), name) for name in export.tasks.columns}
            spelling = {name_key(name): name for name in export.tasks.columns} | spelling
            parts.append(export.tasks.rename(columns=names).set_axis(item))
    if not parts:
        return pd.DataFrame(index=range(count))
    return pd.concat(parts).groupby(level=0).first().reindex(range(count)).fillna("")
