"""A mean accuracy with its standard error, over episodes and, on real labels, over items too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """The margins of a table of episodes by items. Subtract two to compare policies in pairs.

    A simulated episode draws its own items. Replayed episodes share theirs, which are themselves a
    sample, so the error is that of a bootstrap that resamples both, as in Owen 2007. For a mean
    its variance has a closed form, and nothing needs to be drawn.
    """

    by_episode: np.ndarray
    by_item: np.ndarray | None = None
    """Of a replay: each scored item's mean over the episodes."""

    @property
    def mean(self) -> float:
        return float(self.by_episode.mean())

    @property
    def error(self) -> float | None:
        """The standard error of the mean, which a single value does not have."""
        margins = [own for own in (self.by_episode, self.by_item) if own is not None]
        variances = [own.var(ddof=1) / len(own) for own in margins if len(own) > 1]
        return float(np.sqrt(sum(variances))) if variances else None

    def __sub__(self, other: Sample) -> Sample:
        by_item = None if self.by_item is None else self.by_item - other.by_item
        return Sample(self.by_episode - other.by_episode, by_item)

    def __mul__(self, factor: float) -> Sample:
        by_item = None if self.by_item is None else self.by_item * factor
        return Sample(self.by_episode * factor, by_item)


def of_draws(values: np.ndarray, items: np.ndarray, n_items: int) -> Sample:
    """From episodes that each drew some `items` of a data set's, on which they had `values`.

    An item's entry is its pull on the mean, so that the error includes the choice of the set.
    """
    mean = values.mean()
    pull = np.bincount(items.ravel(), (values - mean).ravel(), n_items) / values.size
    return Sample(values.mean(axis=1), mean + n_items * pull)


def pooled(parts: Sequence[Sample]) -> Sample:
    """One sample from those of different episodes."""
    by_episode, counts = [own.by_episode for own in parts], [len(own.by_episode) for own in parts]
    by_item = [own.by_item for own in parts if own.by_item is not None]
    return Sample(np.concatenate(by_episode), np.average(by_item, 0, counts) if by_item else None)


def averaged(runs: Sequence[Sample]) -> Sample:
    """The mean of several policies on the same episodes, such as the seeds of an agent."""
    return Sample(np.mean([run.by_episode for run in runs], axis=0), pooled(runs).by_item)
