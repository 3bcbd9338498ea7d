"""What a checked sample says of the final labels: in all, by group, and of their confidence."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import named, offered
from crowd_env.labels.table import LabelTable, index_ids
from crowd_lab.jobs.aggregate.answers import with_inputs
from crowd_lab.jobs.audit.calibration import recalibrate
from crowd_lab.jobs.audit.checked import Checked
from crowd_lab.jobs.audit.figures import Figures
from crowd_lab.jobs.audit.intervals import checks_to_halve, difference
from crowd_lab.jobs.audit.sample import gold_of

MAX_GROUPS = 200


def groups_of(table: LabelTable, by: str | None, items: pd.DataFrame | None) -> pd.Series | None:
    """Each item's value in the column `by` of `items`, or else of its own inputs."""
    if by is None:
        return None
    columns = pd.DataFrame(index=range(table.n_items)) if table.inputs is None else table.inputs
    if items is not None and named(items.columns, by):
        columns = items.set_index("item", drop=False).reindex(table.item_ids).fillna("")
    if not (name := named(columns.columns, by)):
        raise InputError(
            f"--by {by!r} is not among the items' columns ({offered(columns.columns) or 'none'}). "
            "Name one of them, or give a table that has it with --items."
        )
    if (size := columns[name].nunique()) > MAX_GROUPS:
        raise InputError(
            f"--by {by!r} has {size:,} values, past the limit of {MAX_GROUPS} groups. "
            "Name a column with fewer."
        )
    return columns[name]


@dataclass(frozen=True)
class Audit:
    """The final labels of `table`'s items, as positions in its classes, and their checks."""

    table: LabelTable
    probabilities: np.ndarray
    label: np.ndarray
    checked: Checked
    aggregator: str
    groups: pd.Series | None

    @cached_property
    def _figures(self) -> Figures:
        truth, classes = np.full(self.table.n_items, -1), self.checked.classes
        truth[self.checked.items] = self.checked.truth
        padded = np.pad(self.probabilities, [(0, 0), (0, len(classes) - self.table.n_classes)])
        return Figures(classes, padded, self.label, gold_of(self.table), truth)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The keys of `crowd audit --checked --json` that come from the sample."""
        return {
            "aggregator": self.aggregator,
            **self._figures.summary(),
            "mean_confidence": float(self._figures.audited.confidence.mean()),
            "drawn": self.checked.n_drawn,
            "checks_to_halve": checks_to_halve(self._figures.means()),
            **({} if self.groups is None else self._by_group(self.groups)),
        }

    def _by_group(self, groups: pd.Series) -> dict[str, Any]:
        whole, (group, names) = self._figures, index_ids(groups.to_numpy())
        parts = {name: whole.of(group == n) for n, name in enumerate(names)}
        compared = "mean" if whole.scale is not None else None
        if whole.scale is None and len(whole.classes) == 2:
            compared = f"share of {whole.classes[-1]}"
        differences = [
            {"first": first, "second": second, "of": compared}
            | difference(parts[first].mean, parts[second].mean)._asdict()
            for first, second in itertools.combinations(parts if compared else [], 2)
        ]
        summaries = {name: part.summary() for name, part in parts.items()}
        return {"by": groups.name, "groups": summaries, "differences": differences}

    def warnings(self) -> list[str]:
        n_checked, n_drawn = len(self.checked.items), self.checked.n_drawn
        if n_checked == n_drawn:
            return []
        return [
            f"Only {n_checked:,} of the {n_drawn:,} sampled items are checked. Skipping hard items "
            "biases the result, and makes the accuracy too high. Stopping part of the way down the "
            "file does no harm."
        ]

    def corrected(self) -> pd.DataFrame:
        """The items' labels with recalibrated confidence, and the checker's where given."""
        whole, own = self._figures, self._figures.audited
        confidence, right = whole.confidence, (own.truth == own.label)[own.sampled]
        confidence[whole.gold < 0] = recalibrate(own.confidence, own.sampled, right)
        confidence[whole.sampled] = 1
        names = np.array([*whole.classes, None], object)
        columns = {
            "item": self.table.item_ids,
            "label": names[np.where(whole.truth < 0, self.label, whole.truth)],
            "confidence": confidence,
            "votes": self.table.answer_counts(),
            "checked": names[whole.truth],
        }
        return with_inputs(pd.DataFrame(columns), self.table.inputs)
