"""What a checked sample says of the final labels: accuracy, class shares and confidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.answers import with_inputs
from crowd_lab.jobs.audit.calibration import recalibrate
from crowd_lab.jobs.audit.checked import Checked
from crowd_lab.jobs.audit.intervals import Estimate, SampledMean, checks_to_halve
from crowd_lab.jobs.audit.sample import gold_of


@dataclass(frozen=True)
class Audit:
    """Items with gold are never drawn. They count in the shares, and not in the accuracy."""

    table: LabelTable
    result: Aggregation
    checked: Checked

    @property
    def _audited(self) -> np.ndarray:
        return np.flatnonzero(gold_of(self.table) < 0)

    @property
    def _sampled(self) -> np.ndarray:
        """The checked items' positions among `_audited`."""
        return np.searchsorted(self._audited, self.checked.items)

    @property
    def _answers(self) -> np.ndarray:
        return np.array(self.checked.classes, object)[self.checked.truth]

    @property
    def _right(self) -> np.ndarray:
        return self.result.labels[self.checked.items] == self._answers

    def _class_means(self) -> list[SampledMean]:
        audited, sampled = self._audited, self._sampled
        columns = [self.result.probabilities[audited, k] for k in range(self.table.n_classes)]
        columns += [np.zeros(len(audited))] * (len(self.checked.classes) - len(columns))
        return [SampledMean(p, sampled, self.checked.truth == k) for k, p in enumerate(columns)]

    def _shares(self, means: list[SampledMean]) -> list[Estimate]:
        """Of all items. The estimates are scaled to sum to 1."""
        shares = np.array([mean.estimate() for mean in means])
        shares[:, 0] /= shares[:, 0].sum()
        shares[:, 1], shares[:, 2] = shares.min(axis=1), shares.max(axis=1)
        gold = gold_of(self.table)
        known = np.bincount(gold[gold >= 0], minlength=len(means))
        counts = shares * len(self._audited) + known[:, None]
        return [Estimate(*row) for row in (counts / self.table.n_items).tolist()]

    def summary(self) -> dict[str, Any]:
        """The keys of `crowd audit --checked --json` that come from the sample."""
        confidence = self.result.confidence[self._audited]
        accuracy, means = SampledMean(confidence, self._sampled, self._right), self._class_means()
        counted = pd.Series(self.result.labels).value_counts(normalize=True)
        return {
            "accuracy": accuracy.estimate()._asdict(),
            "shares": {
                name: share._asdict() | {"labelled": float(counted.get(name, 0))}
                for name, share in zip(self.checked.classes, self._shares(means))
            },
            "mean_confidence": float(confidence.mean()),
            "audited_items": len(confidence),
            "drawn": self.checked.n_drawn,
            "checked": len(self.checked.items),
            "checks_to_halve": checks_to_halve([accuracy, *means]),
        }

    def warnings(self) -> list[str]:
        n_checked, n_drawn = len(self.checked.items), self.checked.n_drawn
        if n_checked == n_drawn:
            return []
        return [
            f"Only {n_checked:,} of the {n_drawn:,} sampled items are checked. Skipping hard items "
            "biases the result, and makes the accuracy too high. Stopping part of the way down the "
            "file does no harm."
        ]

    def labels(self) -> pd.DataFrame:
        """The table of `crowd aggregate`, with recalibrated confidence and the checked answers."""
        confidence, answers = self.result.confidence.copy(), np.full(self.table.n_items, None)
        audited = self._audited
        confidence[audited] = recalibrate(confidence[audited], self._sampled, self._right)
        answers[self.checked.items] = self._answers
        frame = self.result.to_frame().assign(confidence=confidence, checked=answers)
        return with_inputs(frame, self.table.inputs)
