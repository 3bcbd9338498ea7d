"""A job's next batch, whose requests are then pending."""

import json
import math
from collections.abc import Collection

import numpy as np

from crowd_env import checks
from crowd_env.core.money import MAX_MONEY
from crowd_env.errors import InputError
from crowd_lab.jobs.job.buying import Buyer
from crowd_lab.jobs.job.certifying import Certifier
from crowd_lab.jobs.job.ledger import AMONG, Ledger
from crowd_lab.jobs.job.status import name_unknown, unknown_workers
from crowd_lab.jobs.next.batch import Batch

ROUNDS = 8  # in which a budget is spent, where no size is given


def _usual_size(buyer: Buyer) -> float:
    """A share of the budget, or what gives every item a label. The last round takes the rest."""
    if buyer.status["budget"] is None:
        raise InputError("This job has no budget. Give the batch's --budget or --count.")
    prices = buyer.roster.price[buyer.can_ask] if buyer.table.roster else np.array([buyer.price])
    if not len(prices):
        return 0
    asked = np.append(buyer.orders.answered.item, buyer.orders.pending.item)
    bare = (np.bincount(asked, minlength=buyer.table.n_items) == 0) & (buyer.orders.room > 0)
    share = max(buyer.status["budget"] / ROUNDS, prices.max())
    size = max(share, prices.min() * bare.sum())
    return round(size, 9) if buyer.remaining - size >= share / 2 else math.inf


def ask(
    ledger: Ledger,
    count: int | None = None,
    budget: float | None = None,
    max_per_item: int | None = None,
    only: Collection[str] | None = None,
) -> Batch:
    """Choose a batch, from the workers `only` if given, and enter its requests. An empty one has
    a note that says why."""
    if count is not None and budget is not None:
        raise InputError("Give the batch's size as either --count or --budget.")
    count = count if count is None else checks.whole("--count", count, high=checks.MAX_COUNT)
    budget = budget if budget is None else checks.number("--budget", budget, 0, MAX_MONEY)
    if strangers := unknown_workers(ledger):
        raise InputError(name_unknown(strangers))
    buyer = Buyer(ledger, count, budget, max_per_item, only)
    if ledger["max_error"] is None:
        batch = buyer.by_value(_usual_size(buyer) if count is None and budget is None else math.inf)
    else:
        batch = Certifier(buyer).next_batch()
    item, worker = (np.repeat(column, batch.requests.labels) for column in batch.requests[:2])
    keys = np.array([*buyer.contents.worker_keys.tolist(), None], object)
    rows = zip(item.tolist(), keys[worker], buyer.prices(worker).tolist())
    ledger.execute_many("INSERT INTO requests (item, worker, price) VALUES (?, ?, ?)", rows)
    was_free = buyer.has_all and budget is None and max_per_item is None
    if was_free and not batch.size and not buyer.status["pending_labels"]:
        ledger["stop"] = {"revision": ledger["revision"], "why": " ".join(batch.notes)}
    return batch


def cancel(ledger: Ledger, requests: list[int] | None = None) -> int:
    """Give up the pending requests, or these of them, and count them."""
    statement = "UPDATE requests SET state = 'cancelled' WHERE state = 'pending'"
    if requests is None:
        return ledger.execute(statement).rowcount
    return ledger.execute(f"{statement} AND id {AMONG}", [json.dumps(requests)]).rowcount
