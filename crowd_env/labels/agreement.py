"""How far workers agree."""

import numpy as np

CHANCE = 0.05  # an alpha that is as good as 0


def alpha(item: np.ndarray, label: np.ndarray) -> float:
    """Alpha for nominal classes: 1 - observed / expected disagreement (Krippendorff 2011).

    Items may have any number of answers; those with one are left out. It is NaN, being undefined,
    where the other items have no answers or only one class.
    """
    per_item = np.bincount(item)
    if (per_item == 1).any():
        pairable = per_item[item] > 1
        item, label = item[pairable], label[pairable]
    n, totals = len(label), np.bincount(label).astype(float)
    expected = n * n - np.square(totals).sum()
    if expected == 0:
        return np.nan
    cells = item.astype(np.int64) * len(totals) + label
    if len(per_item) * len(totals) <= 4 * n:  # counting is faster than sorting
        counts = np.bincount(cells)
        cells = np.arange(len(counts))
    else:
        cells, counts = np.unique(cells, return_counts=True)
    alike = np.bincount(cells // len(totals), counts**2, len(per_item))
    observed = ((per_item**2 - alike) / np.maximum(per_item - 1, 1)).sum(where=per_item > 1)
    return float(1 - (n - 1) * observed / expected)
