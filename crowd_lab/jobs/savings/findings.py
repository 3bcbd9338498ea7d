"""What the replays of a job came to."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation
from crowd_env.aggregation.base import TIE
from crowd_env.labels.table import LabelTable

RUNNABLE = ("uniform", "voi")  # by `crowd next`: the first is `--max-per-item` with room for all
TOLERANCE = 0.005


@dataclass(frozen=True)
class Savings:
    """What each policy reaches with a part of the labels."""

    table: LabelTable
    result: Aggregation
    """From all labels."""
    rows: pd.DataFrame
    """`policy`, `share`, `labels`, `accuracy`, `accuracy_se`, and with prices `cost`."""
    difference_se: np.ndarray
    """Of each row's difference from all labels, from the choice of items."""
    measure: str
    """What `accuracy` holds: "accuracy", or without a truth "agreement" with `result`."""
    all_labels: float
    majority: float | None
    """The accuracy of a majority vote over all labels, where there is a truth."""
    scored_items: int
    episodes: int
    cost: float | None
    """Of all labels."""
    share_of: str
    """The "labels", or where their prices differ the "money"."""
    pick_workers: bool

    @property
    def all_labels_se(self) -> float:
        return math.sqrt(self.all_labels * (1 - self.all_labels) / self.scored_items)

    @property
    def needed(self) -> pd.DataFrame:
        """Each policy's first row that is within half a point of all labels."""
        close = self.rows["accuracy"] >= self.all_labels - TOLERANCE - TIE
        return self.rows[close].drop_duplicates("policy")

    @property
    def runnable(self) -> pd.DataFrame:
        return self.rows[self.rows["policy"].isin(RUNNABLE)]

    @property
    def best(self) -> pd.Series:
        """The smallest `needed` share that `crowd next` can run. The simpler policy wins a tie."""
        needed = self.needed[self.needed["policy"].isin(RUNNABLE)]
        return needed.loc[needed["share"].idxmin()]

    @property
    def beats_majority(self) -> pd.Series | None:
        """The smallest runnable share that is more accurate than `majority`."""
        if self.majority is None:
            return None
        ahead = self.runnable[self.runnable["accuracy"] > self.majority + TIE]
        return ahead.loc[ahead["share"].idxmin()] if len(ahead) else None

    @property
    def vote_wins(self) -> bool:
        return self.majority is not None and self.majority > self.all_labels + TIE

    @property
    def beats_all_labels(self) -> pd.Series | None:
        """The most accurate runnable row, if it is ahead of all labels by more than half a point
        and by two standard errors: then more labels made the result worse."""
        rows = self.runnable
        noise = np.hypot(self.difference_se[rows.index], rows["accuracy_se"])
        ahead = rows[rows["accuracy"] - self.all_labels > np.maximum(2 * noise, TOLERANCE)]
        return ahead.loc[ahead["accuracy"].idxmax()] if len(ahead) else None

    def totals(self) -> dict[str, Any]:
        """All but the rows, as plain values."""
        best = self.best
        return {
            "measure": self.measure,
            "all_labels": self.all_labels,
            "all_labels_se": self.all_labels_se,
            "majority": self.majority,
            "vote_wins": self.vote_wins,
            "more_labels_hurt": self.beats_all_labels is not None,
            "scored_items": self.scored_items,
            "episodes": self.episodes,
            "share_of": self.share_of,
            "needed_share": float(best["share"]),
            "best_policy": best["policy"],
            "needed_shares": dict(zip(self.needed["policy"], self.needed["share"].tolist())),
            "saved": None if self.cost is None else round(self.cost - float(best["cost"]), 10),
        }
