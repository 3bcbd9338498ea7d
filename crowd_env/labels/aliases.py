"""Which worker ids are one worker, and which worker of the roster that is."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from crowd_env.core.roster import POOL
from crowd_env.labels.readers.export import Export, distinct
from crowd_env.labels.roster import declared_aliases
from crowd_env.labels.sheet import as_ids


def with_one_name_each(
    exports: Sequence[Export], listed: pd.DataFrame | None, excluded: Collection[str]
) -> tuple[list[Export], dict[str, str]]:
    """`exports` with one name for each worker, the roster's if any, and the ids that changed."""
    names = {} if listed is None else declared_aliases(listed).to_dict()
    wanted = {name: name for name in [*excluded, *(() if listed is None else listed.index)]} | names
    names |= _persons(exports, wanted)
    asked = [export.rows for export in exports if "requested" in export.rows]
    if asked and listed is not None:
        rows = pd.concat(asked)
        rows["worker"] = as_ids(rows["worker"])
        names |= _requested(rows, listed, [*names, *excluded])
    if not names:
        return list(exports), {}
    renamed, used = [], dict[str, str]()
    for export in exports:
        codes, ids, _ = distinct(export.rows["worker"])
        used |= {name: names[name] for name in ids if name in names}
        workers = pd.Index([names.get(name, name) for name in ids], dtype="str")[codes]
        renamed.append(replace(export, rows=export.rows.assign(worker=workers)))
    return renamed, used


def _persons(exports: Sequence[Export], wanted: Mapping[str, str]) -> dict[str, str]:
    """One name for the ids that a platform gives one person.

    It is the one that the user has used. Ids that the user tells apart stay so, and so does an only
    id.
    """
    groups = defaultdict(set)
    for export in exports:
        for name, person in export.persons.items():
            groups[person].add(name)
    seen = (
        {n for export in exports for n in distinct(export.rows["worker"])[1]} if groups else set()
    )
    found: dict[str, str] = {}
    for person, others in groups.items():
        ids = others | {person}
        used = {wanted[name] for name in ids if name in wanted}
        if len(used) == 1 or (not used and len(ids & seen) > 1):
            target = next(iter(used), person)
            found |= dict.fromkeys(ids - {target}, target)
    return found


def _requested(rows: pd.DataFrame, listed: pd.DataFrame, apart: Collection[str]) -> dict[str, str]:
    """The listed worker for each other id, by whom its tasks were `requested` from.

    Anyone may open another's task, so an id must have done mostly that worker's tasks, and most of
    them. A pool has many ids. A worker with aliases gets no more, and the ids `apart` stay so.
    """
    asked = rows.loc[rows["requested"].isin(listed.index), ["worker", "requested"]]
    tasks = asked.value_counts().reset_index()
    of_id, of_worker = (tasks.groupby(key)["count"].transform("sum") for key in asked)
    listing = listed.loc[tasks["requested"]].set_axis(tasks.index)
    is_the_one = (2 * tasks["count"] > of_worker) & (listing["aliases"] == "")
    unknown = ~tasks["worker"].isin(["", *listed.index, *apart])
    found = tasks[unknown & (2 * tasks["count"] > of_id) & (is_the_one | (listing["kind"] == POOL))]
    return dict(zip(found["worker"], found["requested"]))
