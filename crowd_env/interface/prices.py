"""The market's money arguments: `prices` and `budget`."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crowd_env.checks import number
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.roster import KINDS, Roster
from crowd_env.errors import InputError, unknown


def with_prices(roster: Roster, worker_ids: Sequence[Any], prices: Any) -> Roster:
    """`roster` with `prices`, by kind or by worker id. An id goes before its kind."""
    if prices is None:
        return roster
    if not isinstance(prices, Mapping):
        raise InputError(
            'prices must give money by kind or by worker id, as in {"model": 0.01, "expert": 10}, '
            f"not {reprlib.repr(prices)}."
        )
    ids, price = np.array([str(each) for each in worker_ids]), roster.price.copy()
    for name in sorted(prices, key=lambda name: name not in KINDS):
        chosen = roster.kind == KINDS.index(name) if name in KINDS else ids == str(name)
        if name not in KINDS and not chosen.any():
            raise unknown("kind or worker in prices", name, [*KINDS, *ids[:20]])
        price[chosen | (ids == str(name))] = number(
            f"The price of {name!r}", prices[name], 0, MAX_MONEY
        )
    return roster._replace(price=price)


def money_range(budget: Any, cheapest: float) -> tuple[float, float]:
    """The lowest and highest budget of an episode, from a number or `[low, high]`."""
    ends = budget.tolist() if isinstance(budget, np.ndarray) else budget
    ends = ends if isinstance(ends, list | tuple) else (ends, ends)
    if len(ends) != 2:
        raise InputError(f"budget must be a number or [low, high], not {reprlib.repr(budget)}.")
    low, high = (number("budget", end, 0, MAX_MONEY) for end in ends)
    if low > high:
        raise InputError(f"budget [{low:g}, {high:g}] is the wrong way round. Give [low, high].")
    if low < cheapest:
        raise InputError(
            f"A budget of {low:g} buys nothing: the cheapest label costs {cheapest:g}."
        )
    return low, high
