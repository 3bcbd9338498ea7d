"""Checks of a label table's fields. Compiled code indexes with them, and checks no bounds."""

from typing import Any

import numpy as np

from crowd_env.core.roster import KINDS, Roster
from crowd_env.errors import InputError


def _array(name: str, value: Any, kinds: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """`value` as an array of one of NumPy's `kinds`. None in `shape` is any length."""
    wanted = "numbers" if "f" in kinds else "integers"
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = np.array(array.tolist())
    except (ValueError, TypeError):
        raise InputError(f"The table's {name} must be an array of {wanted}.") from None
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        lengths = " x ".join("n" if length is None else f"{length:,}" for length in shape)
        raise InputError(
            f"The table's {name} must have {lengths} entries, but has the shape {array.shape}."
        )
    if array.size and array.dtype.kind not in kinds:
        raise InputError(f"The table's {name} must be {wanted}, not {array.dtype}.")
    return array


def _require(name: str, array: np.ndarray, good: np.ndarray, wanted: str) -> None:
    if not good.all():
        place = tuple(np.argwhere(~good)[0])
        where = ", ".join(map(str, place))
        raise InputError(f"The table's {name}[{where}] is {array[place]}, but must be {wanted}.")


def ids(name: str, value: Any) -> np.ndarray:
    """Distinct names, in one dimension."""
    try:
        array = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
        distinct = len(set(array.tolist())) if array.ndim == 1 else None
    except (ValueError, TypeError):
        distinct = None
    if distinct is None:
        raise InputError(f"The table's {name} must be a list of names or numbers.")
    if distinct < len(array):
        raise InputError(f"The table's {name} repeat a name. Give each once.")
    return array


def indices(
    name: str, value: Any, length: int | None, into: str, count: int, lowest: int = 0
) -> np.ndarray:
    """An int32 copy of indices into the `count` entries of `into`."""
    array = _array(name, value, "iub", (length,))
    if array.size and (array.min() < lowest or array.max() >= count):
        wanted = f"an index into {into}, from 0 to {count - 1:,}" + (", or -1" if lowest else "")
        _require(name, array, (array >= lowest) & (array < count), wanted)
    return array.astype(np.int32)


def features(value: Any, n_items: int) -> np.ndarray:
    """A row of finite numbers for each item."""
    array = _array("features", value, "iubf", (n_items, None))
    _require("features", array, np.isfinite(array), "finite")
    return np.ascontiguousarray(array, np.float64)


def predictions(value: Any, n_items: int, n_classes: int) -> np.ndarray:
    """A copy whose rows sum to 1, or are all NaN."""
    array = _array("predictions", value, "iubf", (n_items, n_classes)).astype(np.float64, order="C")
    absent = np.isnan(array).all(axis=1, keepdims=True)
    _require("predictions", array, absent | (np.isfinite(array) & (array >= 0)), "a probability")
    totals = array.sum(axis=1, keepdims=True)
    _require("predictions", array, absent | (totals > 0), "in a row with a positive sum")
    return np.divide(array, totals, out=array, where=abs(totals - 1) > 1e-9)


def confidence(value: Any, n_rows: int) -> np.ndarray:
    """A copy with a probability, or NaN, for each answer."""
    array = _array("confidence", value, "iubf", (n_rows,)).astype(np.float64)
    _require("confidence", array, ~((array < 0) | (array > 1)), "from 0 to 1, or NaN")
    return array


def roster(value: Any, n_workers: int) -> Roster:
    """A copy with one entry for each worker."""
    if not isinstance(value, Roster):
        raise InputError(
            f"The table's roster must be a Roster, not a {type(value).__name__}. "
            "Pass a file or a DataFrame as roster= to crowd_env.read_labels."
        )
    kind = indices("roster.kind", value.kind, n_workers, str(KINDS), len(KINDS))
    group = indices("roster.group", value.group, n_workers, "the groups", n_workers, -1)
    price = _array("roster.price", value.price, "iuf", (n_workers,)).astype(np.float64)
    _require("roster.price", price, ~(price < 0) & ~np.isinf(price), "at least 0, or NaN")
    capacity = _array("roster.capacity", value.capacity, "iu", (n_workers,)).astype(np.int64)
    _require("roster.capacity", capacity, capacity >= -1, "at least 0, or -1")
    return Roster(kind.astype(np.int64), group.astype(np.int64), price, capacity)
