"""All that a requester knows of a job, as arrays."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import Roster

TIE = 1e-9  # class probabilities this close count as tied


class Answers(NamedTuple):
    """Answers as int32 index arrays. An item or a worker may have none."""

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    n_items: int
    n_workers: int
    n_classes: int
    gold: np.ndarray
    """Each item's class as known to the requester, or -1. Never the truth that scores."""
    roster: Roster | None = None
    predictions: np.ndarray | None = None
    """Items by classes: a classifier's probabilities, with a row of NaN where there are none."""
    confidence: np.ndarray | None = None
    """For each answer, the worker's own probability that it is right, or NaN."""
    chosen_blind: bool = False
    """Whether the trusted items are known to have been chosen before their class was."""


def leaders(scores: np.ndarray) -> np.ndarray:
    """Which columns tie for the highest score in each row."""
    return scores >= scores.max(axis=1, keepdims=True) - TIE
