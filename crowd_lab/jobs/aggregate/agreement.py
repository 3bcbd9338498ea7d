"""How far workers agree: Krippendorff's alpha, and groups whose errors are correlated."""

from typing import NamedTuple

import numpy as np

from crowd_env.labels.agreement import alpha
from crowd_env.labels.table import LabelTable

MIN_CORRELATION = 0.5  # the mean over a group's pairs
MIN_SHARED_ERRORS = 5  # or one slip in common would be a perfect correlation


def krippendorff_alpha(table: LabelTable) -> float | None:
    """Alpha for nominal classes, or None where it is undefined."""
    found = alpha(table.item, table.label)
    return None if np.isnan(found) else found


class CorrelatedGroup(NamedTuple):
    workers: np.ndarray
    """Positions in the table."""
    correlation: float


def correlated_groups(table: LabelTable, final: np.ndarray) -> list[CorrelatedGroup]:
    """Groups that depart from the `final` classes on the same items, by average linkage.

    Given an item's class, errors are uncorrelated in Dawid and Skene's (1979) model.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.sparse import csc_array

    from crowd_env.models.annotators.pairs import compare, error_correlation

    asked = table.item.astype(np.int64) * table.n_workers + table.worker
    first = np.unique(asked, return_index=True)[1]  # a pool answers an item many times
    pairs = compare(table.item[first], table.worker[first], table.label[first], table.n_classes)
    if len(pairs.workers) < 2:
        return []
    errors = csc_array((1.0 * (pairs.label != final[pairs.item]), (pairs.item, pairs.column)))
    comparable = (pairs.shared > 0) & ((errors.T @ errors).toarray() >= MIN_SHARED_ERRORS)
    certain = 1.0 * (final[:, None] == np.arange(table.n_classes))
    correlation = error_correlation(pairs, certain) * comparable
    distances = 1 - correlation[np.triu_indices(len(correlation), 1)]
    cluster = fcluster(linkage(distances, "average"), 1 - MIN_CORRELATION, "distance")
    groups = []
    for number in np.flatnonzero(np.bincount(cluster) > 1):
        members = np.flatnonzero(cluster == number)
        within = correlation[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        groups.append(CorrelatedGroup(pairs.workers[members], float(within.mean())))
    return sorted(groups, key=lambda group: (-len(group.workers), -group.correlation))
