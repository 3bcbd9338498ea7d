"""ContextualCoin-v0: coins whose biases follow from their features."""

import math
import numbers
from functools import partial
from typing import Any

import numpy as np

from crowd_env.checks import MAX_CELLS, MAX_COUNT, flag, within_limit
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.errors import InputError
from crowd_env.interface import arguments
from crowd_env.interface.single import CrowdEnv
from crowd_env.interface.vector import CrowdVectorEnv
from crowd_env.models.features.belief import gaussian_belief
from crowd_env.models.features.crowd import feature_crowd

MAX_FEATURE = 1e12  # variances, which are sums of squares, must fit float32


def panels(parts: Any) -> list[Panel]:
    from scipy.special import ndtr

    chance = ndtr(parts.mean / np.sqrt(np.maximum(parts.variance, 1e-30)))
    return [Panel("item", "chance of the class", {"positive": chance, "negative": 1 - chance})]


def _matrix(features: Any) -> np.ndarray:
    """`features` as finite numbers, one row per item."""
    cells = features if isinstance(features, np.ndarray) else np.array(features, dtype=object)
    if cells.ndim == 1 and all(map(arguments.length_of, cells)):
        for row, values in enumerate(cells):
            if len(values) != len(cells[0]):
                raise InputError(
                    f"Row {row} of features has {len(values)} numbers; row 0 has {len(cells[0])}."
                )
    if cells.ndim != 2 or not cells.size:
        raise InputError("features must be a matrix with one row of numbers per item.")
    if cells.dtype.kind in "iufb":
        good = np.isfinite(cells)
    else:
        good = np.vectorize(lambda x: isinstance(x, numbers.Real) and math.isfinite(x))(cells)
    if not good.all():
        row, column = np.argwhere(~good)[0]
        raise InputError(
            f"Row {row}, column {column} of features is '{cells[row, column]}', "
            "but must be a finite number."
        )
    return cells.astype(np.float64)


def standardized(features: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 4/d, like simulated ones, and then a column of ones."""
    varies = np.ptp(features, axis=0) > 0
    spread = np.where(varies, features.std(axis=0), np.inf) * np.sqrt(features.shape[1]) / 2
    return np.column_stack([(features - features.mean(axis=0)) / spread, np.ones(len(features))])


def make_spec(
    n_items: int | None = None,
    n_features: int | None = None,
    features: Any = None,
    standardize: bool | None = None,
    budget: Any = None,
    reward: str = "expected",
    dataset: Any = None,
    positive: Any = None,
) -> Spec:
    table = arguments.replayed(dataset)
    if table and features is None and (features := table.features) is None:
        raise InputError("The data set has no features. Add features.csv, or give features.")
    table = arguments.two_classes(table, positive)
    rows, columns = (None, None) if features is None else (features := _matrix(features)).shape
    if table and rows != table.n_items:
        raise InputError(f"features has {rows} rows, but the data set has {table.n_items} items.")
    n_items = arguments.size("n_items", n_items, 50, rows)
    n_features = arguments.size("n_features", n_features, 5, columns)
    within_limit("Items times features", n_items * n_features, MAX_CELLS)
    bound = float(MAX_COUNT)
    standardize = bool(table) if standardize is None else flag("standardize", standardize)
    if features is not None:
        features = standardized(features) if standardize else features
        n_features = features.shape[1]
        if np.abs(features).max() > MAX_FEATURE:
            raise InputError(f"A feature is past {MAX_FEATURE:g}. Set standardize to true.")
        bound = max(bound, 1000 * float((features**2).sum(axis=1).max()))
    problem = Problem(
        "ContextualCoin-v0",
        n_items,
        **arguments.budgets(budget, n_items),
        _layout=(
            ("mean", (n_items,)),
            ("variance", (n_items,)),
            ("features", (n_items, n_features)),
        ),
        n_features=n_features,
    )
    belief = partial(gaussian_belief, n_items, n_features)
    crowd = partial(feature_crowd, features is not None, n_items, n_features)
    spec = Spec(problem, belief, crowd, reward, panels, features=features, bounds=(-bound, bound))
    return arguments.replaying(spec, table)


class Env(CrowdEnv):
    """Choose the item that gets the next label. See docs/environments/contextual-coin.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(CrowdVectorEnv):
    make_spec = staticmethod(make_spec)
