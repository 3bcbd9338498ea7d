"""An evaluator's figures for some of the items, each with its interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowd_lab.jobs.audit.intervals import (
    Estimate,
    SampledMean,
    sampled_rating,
    sampled_share,
    share_of_sum,
)


def _as_dict(found: Estimate | None) -> dict[str, float | None]:
    return dict.fromkeys(Estimate._fields) if found is None else found._asdict()


@dataclass(frozen=True)
class Figures:
    """The arrays have a row for each item, and hold positions in `classes`, or -1.

    Items with gold are never drawn. They count in the shares and the mean, which describe the
    items, and not in the accuracy, precision and recall, which describe the labels.
    """

    classes: list[str]
    probabilities: np.ndarray
    label: np.ndarray
    gold: np.ndarray
    truth: np.ndarray
    """The checker's answers."""

    def of(self, items: np.ndarray) -> "Figures":
        arrays = self.probabilities, self.label, self.gold, self.truth
        return Figures(self.classes, *(array[items] for array in arrays))

    @cached_property
    def audited(self) -> "Figures":
        return self.of(self.gold < 0)

    @cached_property
    def sampled(self) -> np.ndarray:
        return np.flatnonzero(self.truth >= 0)

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.label)), self.label]

    @cached_property
    def scale(self) -> np.ndarray | None:
        """The classes as numbers, if they all are."""
        values = np.asarray(pd.to_numeric(self.classes, errors="coerce"), float)
        return values if np.isfinite(values).all() and np.ptp(values) else None

    def _right(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.confidence, self.sampled, (self.truth == self.label)[self.sampled]

    def means(self) -> list[SampledMean]:
        """Of being right, and of being in each class."""
        own, truth = self.audited, self.truth[self.sampled]
        shares = [
            SampledMean(p, own.sampled, truth == k) for k, p in enumerate(own.probabilities.T)
        ]
        return [SampledMean(*own._right()), *shares]

    def _count(self, k: int, among: np.ndarray | slice = slice(None)) -> Estimate:
        """How many of these items are in class `k`."""
        predictions, truth = self.probabilities[among, k], self.truth[among]
        sampled = np.flatnonzero(truth >= 0)
        return sampled_share(predictions, sampled, truth[sampled] == k).times(len(truth))

    @cached_property
    def shares(self) -> list[Estimate]:
        """The estimates are scaled to sum to 1."""
        counts = np.array([self.audited._count(k) for k in range(len(self.classes))])
        counts[:, 0] *= len(self.audited.label) / (counts[:, 0].sum() or 1)
        counts[:, 1], counts[:, 2] = counts.min(axis=1), counts.max(axis=1)
        known = np.bincount(self.gold[self.gold >= 0], minlength=len(self.classes))
        return [Estimate(*row) for row in ((counts + known[:, None]) / len(self.label)).tolist()]

    @cached_property
    def mean(self) -> Estimate:
        """Of the classes' numbers. With two classes that are words, the share of the last."""
        scale, own = self.scale, self.audited
        if scale is None:
            return self.shares[-1]
        if len(scale) == 2:
            ends = scale.min() + np.ptp(scale) * np.array(self.shares[scale.argmax()])
            return Estimate(*ends.tolist())
        total = np.full(3, scale[self.gold[self.gold >= 0]].sum())
        if len(own.label):
            ratings = scale[own.truth[own.sampled]]
            found = sampled_rating(own.probabilities @ scale, own.sampled, ratings, scale)
            total += found.times(len(own.label))
        return Estimate(*(total / len(self.label)).tolist())

    def _precision_and_recall(self, k: int) -> tuple[Estimate | None, Estimate | None]:
        # Given their sizes, the samples of the two parts are random, and independent.
        hits, misses = self._count(k, self.label == k), self._count(k, self.label != k)
        size = int(np.count_nonzero(self.label == k))
        precision = Estimate(*(count / size for count in hits)) if size else None
        return precision, share_of_sum(hits, misses)

    def summary(self) -> dict[str, Any]:
        """`accuracy`, by class `shares`, `precision` and `recall`, and for numbers `mean`."""
        own, size = self.audited, len(self.classes)
        labelled = np.bincount(self.label, minlength=size) / len(self.label)
        precision, recall = zip(*map(own._precision_and_recall, range(size)))
        return {
            "accuracy": _as_dict(sampled_share(*own._right()) if len(own.label) else None),
            "shares": {
                name: share._asdict() | {"labelled": part}
                for name, share, part in zip(self.classes, self.shares, labelled.tolist())
            },
            "precision": dict(zip(self.classes, map(_as_dict, precision))),
            "recall": dict(zip(self.classes, map(_as_dict, recall))),
            **({} if self.scale is None else {"mean": self.mean._asdict()}),
            "audited_items": len(own.label),
            "known_items": len(self.label) - len(own.label),
            "checked": len(self.sampled),
        }
