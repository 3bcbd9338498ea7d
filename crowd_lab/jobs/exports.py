"""The labels that a command works on, read from exports. `job/source.py` has those of a job."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation, aggregate
from crowd_env.aggregation.base import Fit
from crowd_env.core.loss import Loss
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.sheet import Source
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.answers import with_inputs
from crowd_lab.jobs.aggregate.final import label_positions, loss_of
from crowd_lab.jobs.audit.checked import read_checked
from crowd_lab.jobs.audit.findings import Audit, groups_of
from crowd_lab.jobs.audit.sample import Fingerprint, draw_sample, fingerprint, gold_of
from crowd_lab.jobs.id_types import as_given


def aggregated(table: LabelTable, aggregator: str, loss: Loss) -> Aggregation:
    """As `aggregate`. Before any answer, gold and predictions stand as they are."""
    if len(table):
        return aggregate(table, aggregator, loss=loss)
    gold, chances = gold_of(table), np.full((table.n_items, table.n_classes), 1 / table.n_classes)
    if table.predictions is not None:
        chances = np.nan_to_num(table.predictions, nan=1 / table.n_classes)
    chances[gold >= 0] = np.eye(table.n_classes)[gold[gold >= 0]]
    result = Aggregation(table, Fit(chances, np.zeros(table.n_workers)), aggregator, loss)
    result.warnings = []
    return result


class Exports:
    """With a list of `items`, one that has a prediction or gold gets a label without an answer."""

    price: float | None = None
    """Of a label from a worker who has no price in the roster."""
    status: dict[str, Any] | None = None

    def __init__(
        self,
        campaign: Campaign,
        given: Any,
        items: pd.DataFrame | None,
        loss: Any,
        hashes: Fingerprint | None = None,
    ) -> None:
        """`hashes` stand for the labels' own, which an earlier release computed otherwise."""
        self.campaign, self._given, self.items, self._hashes = campaign, given, items, hashes
        self.loss, self.lists_all = loss_of(loss, campaign.table), items is not None

    @cached_property
    def table(self) -> LabelTable:
        """Of the items that get a label."""
        return self.campaign.labelled(unanswered=self.lists_all)

    @cached_property
    def kept(self) -> np.ndarray:
        """Their positions among all items."""
        return pd.Index(self.campaign.table.item_ids).get_indexer(self.table.item_ids)

    def pilot(self) -> LabelTable:
        """The answers from which to forecast."""
        return self.campaign.labelled()

    def aggregate(self, aggregator: str) -> Aggregation:
        return aggregated(self.table, aggregator, self.loss)

    def item_table(self, labels: pd.DataFrame) -> pd.DataFrame:
        """`labels`, a row for each item of `table`, with any unlabelled items and the inputs."""
        if not self.lists_all:
            return with_inputs(labels, self.table.inputs)
        whole = self.campaign.table
        labels = labels.set_axis(self.kept).reindex(range(whole.n_items))
        labels = labels.assign(item=whole.item_ids, votes=labels["votes"].fillna(0).astype(int))
        return with_inputs(labels, whole.inputs)

    def typed(self, frame: pd.DataFrame, *roles: str) -> pd.DataFrame:
        """`frame` with the caller's own values for the text in `roles`, so that it joins back."""
        return as_given(frame, roles, self.campaign, *self._given)

    def draw(self, count: int, seed: int, aggregator: str) -> pd.DataFrame:
        """A sample to check."""
        return draw_sample(self.table, fingerprint(self.table), count, seed)

    def audit(
        self, samples: Sequence[Source], aggregator: str, extra: Sequence[str], by: str | None
    ) -> Audit:
        """What checked samples say. They may have `extra` classes."""
        table, groups = self.table, groups_of(self.table, by, self.items)
        checked = read_checked(table, self._hashes or fingerprint(table), samples, extra)
        result = self.aggregate(aggregator)
        label = label_positions(result)
        return Audit(table, result.probabilities, label, checked, aggregator, groups)
