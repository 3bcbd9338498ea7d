"""What a campaign has paid for and ordered so far."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowd_env.checks import MAX_COUNT
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.columns import ASSIGNEE, COUNT, listing, named
from crowd_env.labels.items import item_sheet
from crowd_env.labels.sheet import Source, as_ids, checked_numbers, reading
from crowd_env.labels.table import LabelTable
from crowd_policies.voi.batch import NO_REQUESTS, Requests


def paid_labels(campaign: Campaign) -> np.ndarray:
    """Labels per item, with a worker's repeats and those of excluded workers."""
    if "repeated" not in campaign.table.dropped:
        return campaign.bought
    rows = campaign.rows.sort_values("reason", key=lambda why: why == "repeated", kind="stable")
    is_copy = rows.duplicated(["item", "worker", "answer"]) & (rows["answer"] != "")
    again = rows["item"][(rows["reason"] == "repeated") & ~is_copy & (rows["item"] >= 0)]
    return campaign.bought + np.bincount(again, minlength=campaign.table.n_items)


def asked_pairs(campaign: Campaign) -> Requests:
    """Who has had which item, even if they skipped it or their answer was rejected."""
    table = campaign.table
    item, worker = table.item, table.worker
    if set(table.dropped) - {"repeated", "excluded"}:
        item = campaign.rows["item"].to_numpy()
        worker = pd.Index(table.worker_ids).get_indexer(campaign.rows["worker"])
        item, worker = (own[(item >= 0) & (worker >= 0)] for own in (item, worker))
    return Requests(item.astype(np.int64), worker.astype(np.int64), np.ones(len(item), np.int64))


def _counts(sheet: pd.DataFrame) -> np.ndarray:
    """The `count` column, or without one a label for each row."""
    if not COUNT.candidates(sheet.columns):
        return np.ones(len(sheet), np.int64)
    cells, wanted = sheet[COUNT.find(sheet.columns)], f"a whole number from 0 to {MAX_COUNT:,}"
    counts = checked_numbers(cells, "count", wanted, MAX_COUNT, whole=True, blank=False)
    return counts.to_numpy(np.int64)


def _workers(sheet: pd.DataFrame) -> pd.Series:
    """Whom each row went to, if it says."""
    column = named(sheet.columns, ASSIGNEE) or named(sheet.columns, "worker")
    return sheet[column] if column else pd.Series("", sheet.index)


def pending_requests(table: LabelTable, sources: Sequence[Source]) -> Requests:
    """The labels of earlier batches or uploads, which have yet to arrive."""
    pending = NO_REQUESTS
    for source in sources:
        with reading(source):
            sheet = item_sheet(source, COUNT)
            item, counts = pd.Index(table.item_ids).get_indexer(sheet["item"]), _counts(sheet)
            worker = pd.Index(table.worker_ids).get_indexer(as_ids(_workers(sheet)))
            if (item < 0).any():
                raise InputError(
                    f"The pending item {listing(sheet['item'][item < 0].unique(), 3)} is neither "
                    "among the labels nor in --items. Give the whole list of items with --items."
                )
        pending = pending.plus(Requests(item[counts > 0], worker[counts > 0], counts[counts > 0]))
    return pending
