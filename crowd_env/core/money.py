"""Money as whole ticks, so that a sum of prices such as 0.1 is exact."""

import math
from typing import Any

import numpy as np

from crowd_env.checks import budget_ends, number
from crowd_env.errors import InputError
from crowd_env.jit import subroutine

MAX_MONEY = 10**12
DRAWN_PRICE_STEPS = 1000  # a price that an episode draws is a whole number of these in a unit


def ticks_per_unit(budget: float) -> int:
    """A power of ten, up to a billion, at which float64 still counts the budget exactly."""
    return 10 ** min(9, 15 - math.ceil(math.log10(max(budget, 1))))


def to_ticks(money: Any, per_unit: int) -> Any:
    """Rounded down, but for the error of a decimal in binary. NaN, for unknown, becomes -1."""
    scaled = np.minimum(np.asarray(money, float) * per_unit, 2.0**62)
    nearest = np.rint(scaled)
    ticks = np.where(abs(scaled - nearest) <= 4e-16 * nearest, nearest, np.floor(scaled))
    return np.nan_to_num(ticks, nan=-1).astype(np.int64)


@subroutine
def six_digits(ticks: float) -> int:
    """A price that changes with the episode has no more, so a float32 observation tells it."""
    scale = 1
    while ticks >= 1e6 * scale:
        scale *= 10
    return int(ticks / scale + 0.5) * scale


def money_range(budget: Any, cheapest: float) -> tuple[float, float]:
    """`budget_ends`, in money."""
    low, high = budget_ends(budget, lambda end: number("budget", end, 0, MAX_MONEY))
    if low < cheapest:
        raise InputError(
            f"A budget of {low:g} buys nothing: the cheapest label costs {cheapest:g}."
        )
    return low, high
