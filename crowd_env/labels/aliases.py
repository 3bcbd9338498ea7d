"""Which of a platform's worker ids are the workers of a roster."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from crowd_env.core.roster import POOL
from crowd_env.labels.readers.export import Export, distinct
from crowd_env.labels.roster import declared_aliases
from crowd_env.labels.sheet import as_ids


def with_roster_names(
    exports: Sequence[Export], listed: pd.DataFrame, apart: Collection[str]
) -> tuple[list[Export], dict[str, str]]:
    """`exports` with the roster's names for its workers, and the name of each id that changed."""
    names = declared_aliases(listed).to_dict()
    if asked := [export.rows for export in exports if "requested" in export.rows]:
        rows = pd.concat(asked)
        names |= _requested(rows.assign(worker=as_ids(rows["worker"])), listed, [*names, *apart])
    if not names:
        return list(exports), {}
    renamed, used = [], dict[str, str]()
    for export in exports:
        codes, ids, _ = distinct(export.rows["worker"])
        used |= {name: names[name] for name in ids if name in names}
        workers = pd.Index([names.get(name, name) for name in ids], dtype="str")[codes]
        renamed.append(replace(export, rows=export.rows.assign(worker=workers)))
    return renamed, used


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
