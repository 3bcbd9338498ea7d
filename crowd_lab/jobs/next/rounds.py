"""One round of buying: from what has been answered and ordered so far to the next batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowd_env import checks
from crowd_env.core.loss import Loss
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.items import read_items
from crowd_env.labels.read import Reading, Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.final import loss_of
from crowd_lab.jobs.next.batch import Batch, choose
from crowd_lab.jobs.next.offers import Size, from_anyone, from_roster, shortfall
from crowd_lab.jobs.next.orders import asked_pairs, paid_labels, pending_requests
from crowd_lab.jobs.summary import counted
from crowd_policies.voi.batch import Requests

MOST_FOR_AN_ITEM = 10_000  # labels in one batch, on average


class Orders(NamedTuple):
    """What has been asked for so far."""

    answered: Requests
    """With the pairs whose answer was skipped, rejected or of no use."""
    pending: Requests
    room: np.ndarray
    """How many more labels each item may get."""


def room_for(
    table: LabelTable, paid: np.ndarray, pending: Requests, max_per_item: int | None
) -> np.ndarray:
    """How many more labels each item may get, when so many are `paid` for."""
    room = np.full(table.n_items, checks.MAX_COUNT, np.int64)
    if max_per_item is not None:
        most = checks.whole("--max-per-item", max_per_item, high=checks.MAX_COUNT)
        room = np.maximum(most - paid - pending.per_item(table.n_items), 0)
    if table.gold is not None:
        room[table.gold >= 0] = 0
    return room


def _repeats_likely(table: LabelTable, bought: Requests, pending: Requests) -> str | None:
    """Without a roster, labels past the number of workers so far need new workers."""
    had = np.bincount(table.item, minlength=table.n_items) + pending.per_item(table.n_items)
    extra = (bought.per_item(table.n_items) - (table.n_workers - had).clip(0)).clip(0).sum()
    if table.roster is not None or not extra or table.n_workers < 2:
        return None
    return (
        f"{extra:,} of these labels need more workers than the {table.n_workers:,} so far, and a "
        "worker's second answer adds nothing. For a fixed team, give --roster."
    )


def choose_batch(table: LabelTable, orders: Orders, size: Size, loss: Loss) -> Batch:
    """The batch that `voi` buys, with its cost and what the user should know of it."""
    notes = list[str]()
    if table.roster is None:
        offer, per_unit = from_anyone(size, orders.room), None
    else:
        offer, per_unit = from_roster(
            table, size, orders.room, orders.answered, orders.pending, notes
        )
    most, n_open = offer.most_labels(), int(np.count_nonzero(orders.room))
    if most > n_open * max(MOST_FOR_AN_ITEM, len(offer.ticks)):
        raise InputError(
            f"A batch of {most:,} labels for {counted(n_open, 'item')} is past the limit of "
            f"{MOST_FOR_AN_ITEM:,} an item. Ask for fewer, or give --max-per-item."
        )
    batch = choose(table, offer, orders.pending, loss)
    bought = batch.requests
    cost = None if size.price is None else round(size.price * batch.size, 10)
    if per_unit:
        cost = (offer.money - offer.after(bought).money) / per_unit
    found = shortfall(table, offer, bought, size), _repeats_likely(table, bought, orders.pending)
    return replace(batch, cost=cost, notes=[*notes, *batch.notes, *filter(None, found)])


def next_round(
    labels: Sources | None,
    reading: Reading,
    size: Size,
    items: Source | None,
    pending: Sequence[Source],
    max_per_item: int | None,
    loss: Any,
) -> tuple[Campaign, Batch]:
    """Read the files and choose the batch."""
    if not as_list(labels) and items is None:
        raise InputError("There are no items to choose from. Give an export, --items, or both.")
    sheet = None if items is None else read_items(items)
    campaign = reading.read(labels, items=sheet)
    table = campaign.table
    if not table.n_items:
        raise InputError("The table is empty. Give the items to choose from with --items.")
    ordered = pending_requests(table, pending)
    room = room_for(table, paid_labels(campaign), ordered, max_per_item)
    if sheet is not None and (unlisted := ~pd.Index(table.item_ids).isin(sheet["item"])).any():
        room[unlisted] = 0
        campaign.warnings.append(
            f"--items lacks {counted(int(unlisted.sum()), 'item')} of the exports, such as "
            f"{table.item_ids[unlisted][0]!r}, which get no more labels. If they are listed "
            "under other ids, name the exports' column of those ids with --item-col."
        )
    orders = Orders(asked_pairs(campaign), ordered, room)
    return campaign, choose_batch(table, orders, size, loss_of(loss, table))
