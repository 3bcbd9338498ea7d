"""The stated limits, and checks that turn a user's arguments into clean values."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from crowd_env.errors import InputError

MAX_COUNT = 2**24  # float32 holds every whole number up to here
MAX_ITEMS = 10_000_000
MAX_CLASSES = 1_000
MAX_PAIRS = 50_000_000
MAX_CELLS = 250_000_000  # numbers in any one table: 2 GB
MAX_BYTES = 16_000_000_000  # in a vector environment


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def whole(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    """`value` as an int of at least `low`. `high` is a stated limit."""
    if not _is_number(value) or value % 1 != 0 or value < low:
        raise InputError(
            f"{name} must be a whole number of at least {low}, not {reprlib.repr(value)}."
        )
    within_limit(name, int(value), high)
    return int(value)


def within_limit(what: str, size: float, limit: int | None) -> None:
    """Refuse a size past its limit."""
    if limit is not None and size > limit:
        raise InputError(f"{what} is {size:,}, past the limit of {limit:,}. Use a smaller value.")


def check_memory(what: str, size: int) -> None:
    """Refuse `size` bytes, before they are allocated."""
    if size > MAX_BYTES:
        raise InputError(
            f"{what} need {size / 1e9:,.0f} GB or more, past the limit of {MAX_BYTES / 1e9:.0f} "
            "GB. Use fewer sub-environments, or a smaller problem."
        )


def number(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """`value` as a finite float between `low` and `high`. `ends` has the interval's brackets."""
    inside = (
        _is_number(value)
        and math.isfinite(value)
        and (value >= low if ends[0] == "[" else value > low)
        and (value <= high if ends[1] == "]" else value < high)
    )
    if not inside:
        interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
        raise InputError(f"{name} must be a number in {interval}, not {reprlib.repr(value)}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Text such as "no" is refused, since it would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {reprlib.repr(value)}.")
    return bool(value)


def _numbers(name: str, value: Any, wanted: str, shapes: list[tuple[int, ...]]) -> np.ndarray:
    refusal = InputError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")
    try:
        array = np.asarray(value)
    except ValueError:
        raise refusal from None
    if array.dtype.kind not in "iuf" or array.shape not in shapes:
        raise refusal
    return array.astype(np.float64)


def _require(name: str, array: np.ndarray, good: np.ndarray, wanted: str) -> None:
    if not good.all():
        place = tuple(np.argwhere(~good)[0])
        where = "".join(f"[{index}]" for index in place)
        raise InputError(f"{name}{where} is {array[place]:g}, but must be {wanted}.")


def prior_rows(name: str, value: Any, rows: int, columns: int = 2, row: str = "item") -> np.ndarray:
    """A Beta or Dirichlet prior as a matrix: one row if all share it, else `rows` rows."""
    wanted = f"{columns} positive numbers, or {rows} rows of them (one per {row})"
    array = _numbers(name, value, wanted, [(columns,), (rows, columns)])
    _require(name, array, np.isfinite(array) & (array > 0), "positive and finite")
    within_limit(name, float(array.max()), MAX_COUNT)
    matrix = np.atleast_2d(array)
    return np.ascontiguousarray(matrix[:1] if (matrix == matrix[0]).all() else matrix)


def shares(name: str, value: Any, count: int, row: str = "item") -> np.ndarray:
    """`count` probabilities. A single one stands for all."""
    wanted = f"one number in [0, 1], or {count} of them (one per {row})"
    array = _numbers(name, value, wanted, [(), (count,)])
    _require(name, array, (array >= 0) & (array <= 1), "in [0, 1]")
    return np.broadcast_to(array, count).copy()


def budget_ends(budget: Any, check: Callable[[Any], Any]) -> tuple[Any, Any]:
    """The lowest and highest budget of an episode, from a number or `[low, high]`."""
    if isinstance(budget, np.ndarray):
        budget = budget.tolist()
    ends = budget if isinstance(budget, list | tuple) else (budget, budget)
    if len(ends) != 2:
        raise InputError(f"budget must be a number or [low, high], not {reprlib.repr(budget)}.")
    low, high = map(check, ends)
    if low > high:
        raise InputError(f"budget {list(ends)} is the wrong way round. Give [low, high].")
    return low, high


def budget_range(budget: Any, largest_prior: float = 0.0) -> tuple[int, int]:
    """`budget_ends`, in labels."""
    low, high = budget_ends(budget, lambda end: whole("budget", end))
    within_limit("budget plus prior", high + math.ceil(largest_prior), MAX_COUNT)
    return low, high
