"""How a campaign's files are read: what every command and function shares."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from crowd_env.errors import unknown
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.read import Sources, read_campaign
from crowd_env.labels.readers.export import Choices
from crowd_env.labels.sheet import Source


@dataclass(frozen=True)
class Reading:
    """The arguments are those of `crowd_env.read_labels`."""

    gold: Source | None
    roster: Source | None
    predictions: Source | None
    exclude_workers: Iterable[object]
    columns: dict[str, Any]
    """The fields of `Choices`."""

    @property
    def files(self) -> list[Any]:
        """The inputs beside the exports, which no output may replace."""
        return [self.gold, self.roster, self.predictions]

    def read(
        self, labels: Sources | None, truth: Source | None = None, items: pd.DataFrame | None = None
    ) -> Campaign:
        known = [field.name for field in fields(Choices)]
        for name in self.columns:
            if name not in known:
                raise unknown("argument", name, known)
        return read_campaign(
            labels,
            Choices(**self.columns),
            truth=truth,
            gold=self.gold,
            roster=self.roster,
            predictions=self.predictions,
            items=items,
            exclude_workers=self.exclude_workers,
        )
