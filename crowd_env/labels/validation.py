"""Checks of a label table's fields. Compiled code indexes with them, and checks no bounds."""

from collections.abc import Mapping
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


def _ids(name: str, value: Any) -> np.ndarray:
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


def _indices(
    name: str, value: Any, length: int | None, into: str, count: int, lowest: int = 0
) -> np.ndarray:
    """An int32 copy of indices into the `count` entries of `into`."""
    array = _array(name, value, "iub", (length,))
    if array.size and (array.min() < lowest or array.max() >= count):
        wanted = f"an index into {into}, from 0 to {count - 1:,}" + (", or -1" if lowest else "")
        _require(name, array, (array >= lowest) & (array < count), wanted)
    return array.astype(np.int32)


def _predictions(value: Any, n_items: int, n_classes: int) -> np.ndarray:
    """A copy whose rows sum to 1, or are all NaN."""
    array = _array("predictions", value, "iubf", (n_items, n_classes)).astype(np.float64, order="C")
    absent = np.isnan(array).all(axis=1, keepdims=True)
    _require("predictions", array, absent | (np.isfinite(array) & (array >= 0)), "a probability")
    totals = array.sum(axis=1, keepdims=True)
    _require("predictions", array, absent | (totals > 0), "in a row with a positive sum")
    return np.divide(array, totals, out=array, where=abs(totals - 1) > 1e-9)


def _roster(value: Any, n_workers: int) -> Roster:
    """A copy with one entry for each worker."""
    if not isinstance(value, Roster):
        raise InputError(
            f"The table's roster must be a Roster, not a {type(value).__name__}. "
            "Pass a file or a DataFrame as roster= to crowd_env.read_labels."
        )
    kind = _indices("roster.kind", value.kind, n_workers, str(KINDS), len(KINDS))
    group = _indices("roster.group", value.group, n_workers, "the groups", n_workers, -1)
    price = _array("roster.price", value.price, "iuf", (n_workers,)).astype(np.float64)
    _require("roster.price", price, ~(price < 0) & ~np.isinf(price), "at least 0, or NaN")
    capacity = _array("roster.capacity", value.capacity, "iu", (n_workers,)).astype(np.int64)
    _require("roster.capacity", capacity, capacity >= -1, "at least 0, or -1")
    return Roster(kind.astype(np.int64), group.astype(np.int64), price, capacity)


def check(fields: dict[str, Any]) -> None:
    """Check a table's fields, and put each array in the form that compiled code takes."""
    n_rows = None
    for name, into in (("item", "item_ids"), ("worker", "worker_ids"), ("label", "classes")):
        fields[into] = _ids(into, fields[into])
        fields[name] = _indices(name, fields[name], n_rows, into, len(fields[into]))
        n_rows = len(fields[name])
    n_items, n_classes = len(fields["item_ids"]), len(fields["classes"])
    for name, value in [pair for pair in fields.items() if pair[1] is not None]:
        if name in ("truth", "gold"):
            fields[name] = _indices(name, value, n_items, "classes", n_classes, -1)
        elif name == "stray":
            fields[name] = _indices(name, value, n_classes, "its levels", 3)
        elif name == "features":
            fields[name] = np.ascontiguousarray(_array(name, value, "iubf", (n_items, None)), float)
            _require(name, fields[name], np.isfinite(fields[name]), "finite")
        elif name == "confidence":
            fields[name] = sure = _array(name, value, "iubf", (n_rows,)).astype(float)
            _require(name, sure, ~((sure < 0) | (sure > 1)), "from 0 to 1, or NaN")
        elif name == "predictions":
            fields[name] = _predictions(value, n_items, n_classes)
        elif name == "roster":
            fields[name] = _roster(value, len(fields["worker_ids"]))
        elif name == "inputs" and not (hasattr(value, "columns") and len(value) == n_items):
            raise InputError(f"The table's inputs must be a DataFrame of {n_items:,} rows.")
    if not isinstance(fields["dropped"], Mapping) or not isinstance(fields["credit"], str):
        raise InputError("The table's dropped must be a dict of counts, and its credit text.")
