"""What a job may buy now: its money, its open pairs, and the workers who can be asked."""

from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from crowd_env import checks
from crowd_env.core.roster import POOL, people
from crowd_lab.jobs.job.contents import job_loss, load, numbers, positions
from crowd_lab.jobs.job.ledger import Ledger
from crowd_lab.jobs.job.status import exact, fees, status
from crowd_lab.jobs.next.batch import Batch
from crowd_lab.jobs.next.offers import FREE_POOL_LABELS, Size
from crowd_lab.jobs.next.rounds import MOST_FOR_AN_ITEM, Orders, choose_batch, room_for
from crowd_policies.voi.batch import NO_REQUESTS, Requests

TOO_LITTLE = "The money that is left for this batch buys no label."


def single(item: np.ndarray, worker: np.ndarray | int) -> Requests:
    """A label for each of these pairs."""
    return Requests(item, np.broadcast_to(worker, len(item)), np.ones(len(item), np.int64))


class Buyer:
    """Makes batches within the job's budget, and within `count` labels and `budget` if given."""

    def __init__(
        self,
        ledger: Ledger,
        count: int | None = None,
        budget: float | None = None,
        max_per_item: int | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        self.ledger, self.loss, self.contents = ledger, job_loss(ledger), load(ledger)
        self.status, self.table = status(ledger), self.contents.table
        table, self.price = self.table, fees(ledger)[None]
        self.roster = table.roster or people(0)
        self.can_ask = (self.roster.capacity != 0) & ~np.isnan(self.roster.price)
        self.has_all = only is None or set(table.worker_ids[self.can_ask]) <= set(only)
        if not self.has_all:
            self.can_ask &= pd.Index(table.worker_ids).isin(only or ())
        if max_per_item is None:  # or nothing would stop a free pool
            is_free = self.can_ask & (self.roster.kind == POOL) & (self.roster.price == 0)
            max_per_item = table.n_workers + (
                FREE_POOL_LABELS if is_free.any() else MOST_FOR_AN_ITEM
            )
        item, worker = numbers(ledger, ["item", "worker"], "requests WHERE state = 'pending'")
        pending = single(item, positions(worker, self.contents.worker_keys))
        answered = single(*self.contents.asked)
        room = room_for(table, answered.per_item(table.n_items), pending, max_per_item)
        self.orders = Orders(answered, pending, np.minimum(room, MOST_FOR_AN_ITEM))
        self.remaining = np.inf if self.status["remaining"] is None else self.status["remaining"]
        self.money = max(min(self.remaining, np.inf if budget is None else budget), 0)
        self.count = count

    def prices(self, workers: np.ndarray) -> np.ndarray:
        return np.append(self.roster.price, self.price or 0)[workers]

    def batch(self, requests: Requests = NO_REQUESTS, note: str | None = None) -> Batch:
        """The first of these requests that the money and the count allow."""
        item, worker = (np.repeat(column, requests.labels)[: self.count] for column in requests[:2])
        total, size = Decimal(), 0
        for price in self.prices(worker).tolist():
            if (total := total + exact(price)) > exact(self.money):
                total -= exact(price)
                break
            size += 1
        if len(item) and not size:
            note = TOO_LITTLE
        bought = NO_REQUESTS.plus(single(item[:size], worker[:size]))
        return Batch(self.table, bought, float(total), None, [note] if note else [])

    def open_items(self, worker: int, items: np.ndarray) -> np.ndarray:
        """Those of `items` that the worker has not had."""
        had = [own.item[own.worker == worker] for own in self.orders[:2]]
        return items[(self.orders.room[items] > 0) & ~np.isin(items, np.concatenate(had))]

    def assign(self, worker: int, items: np.ndarray) -> Requests:
        """As many of the open `items` as the worker has capacity for."""
        most = self.roster.capacity[worker]
        return single(self.open_items(worker, items)[: most if most >= 0 else None], worker)

    def by_value(
        self, money: float, workers: np.ndarray | bool = True, items: np.ndarray | bool = True
    ) -> Batch:
        """What `voi` buys for this much, where these masks allow."""
        table, money, is_open = self.table, min(money, self.money), self.can_ask & workers
        orders = self.orders._replace(room=self.orders.room * items)
        prices = np.array([self.price]) if table.roster is None else self.roster.price[is_open]
        if not (prices <= money).any():
            return self.batch(note=TOO_LITTLE if len(prices) else "Nobody can be asked.")
        if table.roster is not None:
            capacity = self.roster.capacity * is_open
            table = replace(table, roster=self.roster._replace(capacity=capacity))
        count = self.count
        if table.roster is None:  # one price, so the money is a count too
            most = min(count or checks.MAX_COUNT, max(int(orders.room.sum()), 1))
            count = int(min(Decimal(most), exact(money) / exact(prices[0])))
        found = None
        if count is not None:
            found = choose_batch(table, orders, Size(count, None, self.price or None), self.loss)
        if found is None or (found.cost or 0) > money:
            found = choose_batch(table, orders, Size(None, money, self.price or None), self.loss)
        worker = found.requests.worker if table.roster else np.full(len(found.requests.item), -1)
        within = self.batch(found.requests._replace(worker=worker))
        return replace(found, table=self.table, requests=within.requests, cost=within.cost)
