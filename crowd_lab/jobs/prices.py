"""What a requester's workers cost, and amounts of money in words."""

import numpy as np

from crowd_env import checks
from crowd_env.core.roster import Roster, people
from crowd_env.labels.columns import listing
from crowd_env.labels.table import LabelTable


def worker_prices(table: LabelTable, price: float | None) -> np.ndarray:
    """Each worker's price: the roster's, or else `price`, or else NaN."""
    usual = np.nan if price is None else price
    if table.roster is None:
        return np.full(table.n_workers, usual)
    if price is not None:
        checks.number("--price", price, 0, checks.MAX_COUNT)
    return np.where(np.isnan(table.roster.price), usual, table.roster.price)


def priced_roster(table: LabelTable, price: float | None) -> tuple[Roster, bool, list[str]]:
    """A roster with a price for everyone, whether those prices are money, and warnings.

    If nobody has one, each is 1. Otherwise a worker without one gets a capacity of 0.
    """
    roster, prices = table.roster or people(table.n_workers), worker_prices(table, price)
    priced = bool(np.isfinite(prices[roster.capacity != 0]).any())
    unknown = np.isnan(prices) & (roster.capacity != 0) & priced
    warning = (
        f"Not asked, for want of a price: {listing(table.worker_ids[unknown], 4)}. "
        "Give one in --roster, or give --price."
    )
    own = roster._replace(price=np.nan_to_num(prices, nan=1.0), capacity=roster.capacity * ~unknown)
    return own, priced, [warning] * bool(unknown.any())


def money(amount: float, currency: str = "") -> str:
    """Such as "$1,200.00" or "0.004 EUR": a sign goes before the number, and a word after it."""
    text = f"{amount:,.2f}"
    if 0 < amount < 1 and round(amount, 2) != round(amount, 9):
        text = np.format_float_positional(amount, 3, fractional=False, trim="-")
    return f"{text} {currency}" if currency[-1:].isalpha() else currency + text
