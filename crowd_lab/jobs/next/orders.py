"""What a campaign has paid for and ordered so far."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_COUNT
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign, combine
from crowd_env.labels.columns import COUNT, listing, named
from crowd_env.labels.items import item_sheet
from crowd_env.labels.records import is_json, read_records
from crowd_env.labels.sheet import Source, as_ids, reading
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.next.uploads import ASSIGNEE
from crowd_policies.voi.batch import NO_REQUESTS, Requests


def paid_labels(campaign: Campaign) -> np.ndarray:
    """Labels per item, with a worker's repeats and those of excluded workers."""
    if "repeated" not in campaign.table.dropped:
        return campaign.bought
    workers = np.concatenate([export.rows["worker"].unique() for export in campaign.exports])
    return combine(campaign.exports, pools=as_ids(workers).tolist()).bought


def asked_pairs(campaign: Campaign) -> Requests:
    """Who has had which item, even if they skipped it or their answer was rejected."""
    table = campaign.table
    item, worker = table.item, table.worker
    if set(table.dropped) - {"repeated", "excluded"}:
        exports = [
            replace(export, rows=export.rows[["task", "worker"]].assign(label="asked"))
            for export in campaign.exports
        ]
        asked = combine(exports).table
        worker = pd.Index(table.worker_ids).get_indexer(asked.worker_ids)[asked.worker]
        item, worker = asked.item[worker >= 0], worker[worker >= 0]
    return Requests(item.astype(np.int64), worker.astype(np.int64), np.ones(len(item), np.int64))


def _counts(sheet: pd.DataFrame) -> np.ndarray:
    """The `count` column, or without one a label for each row."""
    if not COUNT.candidates(sheet.columns):
        return np.ones(len(sheet), np.int64)
    cells = sheet[COUNT.find(sheet.columns)]
    counts = pd.to_numeric(cells.str.strip(), errors="coerce")
    if (bad := ~(counts.between(0, MAX_COUNT) & (counts % 1 == 0))).any():
        raise InputError(
            f"Row {bad.idxmax()} has the count {cells[bad].iloc[0]!r}. "
            f"Give a whole number from 0 to {MAX_COUNT:,}."
        )
    return counts.to_numpy(np.int64)


def _workers(source: Source, sheet: pd.DataFrame) -> pd.Series:
    """Whom each row went to, if it says."""
    if not isinstance(source, pd.DataFrame) and is_json(Path(source)):
        metas = (task.get("meta") for task in read_records(Path(source)))
        names = [meta.get(ASSIGNEE, "") if isinstance(meta, dict) else "" for meta in metas]
        if any(names) and len(names) == len(sheet):
            return pd.Series(names, dtype="str")
    column = named(sheet.columns, ASSIGNEE) or named(sheet.columns, "worker")
    return sheet[column] if column else pd.Series("", sheet.index)


def pending_requests(table: LabelTable, sources: Sequence[Source]) -> Requests:
    """The labels of earlier batches or uploads, which have yet to arrive."""
    pending = NO_REQUESTS
    for source in sources:
        with reading(source):
            sheet = item_sheet(source, COUNT)
            item, counts = pd.Index(table.item_ids).get_indexer(sheet["item"]), _counts(sheet)
            worker = pd.Index(table.worker_ids).get_indexer(as_ids(_workers(source, sheet)))
            if (item < 0).any():
                raise InputError(
                    f"The pending item {listing(sheet['item'][item < 0].unique(), 3)} is neither "
                    "among the labels nor in --items. Give the whole list of items with --items."
                )
        pending = pending.plus(Requests(item[counts > 0], worker[counts > 0], counts[counts > 0]))
    return pending
