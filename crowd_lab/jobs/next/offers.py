"""What a batch may buy: its size, and the workers' prices and capacities."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from crowd_env import checks
from crowd_env.core.money import MAX_MONEY, ticks_per_unit, to_ticks
from crowd_env.core.roster import POOL
from crowd_env.errors import InputError
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.prices import priced_roster
from crowd_lab.jobs.summary import counted
from crowd_policies.voi.batch import NO_REQUESTS, Offer, Requests

FREE_POOL_LABELS = 50  # for an item in one batch, from a pool that no budget would stop


@dataclass(frozen=True)
class Size:
    """How large a batch is to be: in labels, or in money."""

    count: int | None
    budget: float | None
    price: float | None
    """Of a label from a worker who has no price in the roster."""

    def __post_init__(self) -> None:
        if self.price is not None:
            checks.number("--price", self.price, 0, math.inf, "()")
        if (self.count is None) == (self.budget is None):
            raise InputError("Give the batch's size as either --count or --budget.")
        if self.count is not None:
            vars(self)["count"] = checks.whole("--count", self.count, high=checks.MAX_COUNT)
        else:
            checks.number("--budget", self.budget, 0, math.inf, "[)")


def _no_price() -> InputError:
    return InputError("Give either --count, or --budget with --price or with prices in --roster.")


def from_anyone(size: Size, room: np.ndarray) -> Offer:
    """Labels at one price, from whoever comes."""
    count = size.count
    if count is None:
        if size.price is None:
            raise _no_price()
        count = int(Decimal(str(size.budget)) / Decimal(str(size.price)))  # floats: 0.3 / 0.1 < 3
        if count < 1:
            raise InputError(
                f"--budget {size.budget:g} buys no label at --price {size.price:g}. Raise it."
            )
        checks.whole("--count", count, high=checks.MAX_COUNT)
    each = np.array([count])
    return Offer(np.ones(1, np.int64), each, each, NO_REQUESTS.item, room, count, count)


def from_roster(
    table: LabelTable,
    size: Size,
    room: np.ndarray,
    answered: Requests,
    pending: Requests,
    notes: list[str],
) -> tuple[Offer, int | None]:
    """Labels from the roster's workers, and the ticks in a unit of money if they have prices."""
    most = checks.MAX_COUNT
    roster, priced, warnings = priced_roster(table, size.price)
    prices, capacity = roster.price, np.where(roster.capacity < 0, most, roster.capacity)
    if not priced and size.count is None and capacity.any():
        raise _no_price()
    notes += warnings
    budget = (size.count or 0) * prices.max()
    if size.budget is not None:
        budget = checks.number("--budget", size.budget, 0, MAX_MONEY)
    per_unit = ticks_per_unit(budget)
    ticks, funds = to_ticks(prices, per_unit), int(to_ticks(budget, per_unit))
    if size.count is not None:
        funds = size.count * int(ticks.max())
    if capacity.any() and ticks[capacity > 0].min() > funds:
        raise InputError(
            f"--budget {budget:g} buys no label: the cheapest costs "
            f"{prices[capacity > 0].min():g}. Raise it."
        )
    if (pending.worker < 0).any():
        notes.append(
            "Some labels of --pending name none of the workers, so whoever has them may be asked "
            "again. Give that file a worker column."
        )
    pool, asked = roster.kind == POOL, answered.plus(pending)
    taken = (asked.item * len(pool) + asked.worker)[(asked.worker >= 0) & ~pool[asked.worker]]
    repeats = np.where(pool, np.where(ticks > 0, most, FREE_POOL_LABELS), 1)
    offer = Offer(ticks, capacity, repeats, taken, room, funds, size.count or most)
    return offer, per_unit if priced else None


def shortfall(table: LabelTable, offer: Offer, bought: Requests, size: Size) -> str | None:
    """Why the batch is smaller than was asked for."""
    left, labels = offer.after(bought), int(bought.labels.sum())
    if not left.labels or (labels and left.money < offer.ticks[offer.capacity > 0].max()):
        return None
    wanted = f"{labels:,} of the {counted(offer.labels, 'label')}"
    if size.count is None and table.roster is not None:
        wanted = f"{counted(labels, 'label')}, for less than the budget"
    if not left.room.any():
        cause = "every item has reached --max-per-item or has a known answer"
    elif not left.capacity.any():
        cause = "every worker is at capacity"
    else:
        who = "everyone" if left.capacity.all() else "everyone with capacity left"
        who += "" if (left.ticks[left.capacity > 0] <= left.money).all() else " whom it can afford"
        cause = f"{who} has answered or been asked about every open item"
    return f"There is {f'room for only {wanted}' if labels else 'nothing to ask for'}: {cause}."
