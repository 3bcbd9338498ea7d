"""What every aggregator takes and gives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowd_env.checks import MAX_CELLS
from crowd_env.core.answers import TIE, Answers, leaders
from crowd_env.errors import InputError

__all__ = ["TIE", "Answers", "Fit", "accuracy", "check_cells", "check_two_classes", "item_scores"]


class Fit(NamedTuple):
    """An aggregator's conclusion."""

    probabilities: np.ndarray
    """Items by classes. Rows sum to 1."""
    quality: np.ndarray
    """Each worker's estimated chance of giving the right label."""
    quality_sd: np.ndarray | None = None
    """The standard deviation of that estimate, from a method that has its own."""
    confusion: Callable[[], np.ndarray] | None = None
    """Builds the method's own matrices, if it has any: worker by true class by answer."""
    warnings: tuple[str, ...] = ()
    """What the method itself has to say against its result."""
    near_copies: tuple[np.ndarray, ...] = ()
    """Sets of workers whose answers are all but equal, from a method that looks for them."""


def check_cells(what: str, cells: int, fix: str) -> None:
    """Refuse a table past the limit, before it is allocated."""
    if cells > MAX_CELLS:
        raise InputError(f"{what} need {cells:,} numbers, past the limit of {MAX_CELLS:,}. {fix}")


def check_two_classes(answers: Answers, method: str) -> None:
    if answers.n_classes > 2:
        raise InputError(
            f"{method} is for two classes, but the labels have {answers.n_classes}. "
            "Use auto, or merge the classes into two."
        )


def item_scores(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each item whose truth is not -1, whether it is right. A tie among n classes earns 1/n."""
    scored = truth >= 0
    tied = leaders(probabilities[scored])
    return tied[np.arange(len(tied)), truth[scored]] / tied.sum(axis=1)


def accuracy(probabilities: np.ndarray, truth: np.ndarray) -> float:
    return float(item_scores(probabilities, truth).mean())
