"""How far workers agree."""

import numpy as np


def alpha(item: np.ndarray, label: np.ndarray) -> float:
    """Alpha for nominal classes: 1 - observed / expected disagreement (Krippendorff 2011).

    Items may have any number of answers; those with one are left out. It is NaN, being undefined,
    where the other items have no answers or only one class.
    """
    per_item = np.bincount(item)
    pairable = per_item[item] > 1
    item, label = item[pairable].astype(np.int64), label[pairable]
    n, totals = len(label), np.bincount(label).astype(float)
    expected = n * n - np.square(totals).sum()
    if expected == 0:
        return np.nan
    cells = item * len(totals) + label
    if len(per_item) * len(totals) <= 4 * n:  # counting is faster than sorting
        alike = np.bincount(cells)[cells]
    else:
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        alike = counts[cell]
    observed = ((per_item[item] - alike) / (per_item[item] - 1)).sum()
    return float(1 - (n - 1) * observed / expected)
