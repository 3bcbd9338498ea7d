"""What a wrong label costs."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.answers import leaders
from crowd_env.errors import InputError, unknown

LOSSES = ("accuracy", "balanced", "absolute")
MAX_LOSS = 10**12


class Loss(NamedTuple):
    matrix: np.ndarray
    """True class by label. It is empty where every error costs the same."""
    balanced: bool
    """Whether an error's cost is divided by the number of classes and its true class's share."""

    @property
    def is_accuracy(self) -> bool:
        return not (len(self.matrix) or self.balanced)

    def costs(self, shares: np.ndarray) -> np.ndarray:
        """True class by label, where the true classes have these `shares`."""
        matrix = self.matrix if len(self.matrix) else 1 - np.eye(len(shares))
        if not self.balanced:
            return matrix
        return matrix / (np.count_nonzero(shares) * np.where(shares > 0, shares, np.inf)[:, None])

    def risks(self, probabilities: np.ndarray) -> np.ndarray:
        """Items by labels: the expected loss of giving that label."""
        if self.is_accuracy:
            return 1 - probabilities
        return probabilities @ self.costs(probabilities.mean(axis=0))

    def verdicts(self, probabilities: np.ndarray) -> np.ndarray:
        """Items by classes: 1 for the label of least expected loss, and 1/n in a tie of n."""
        tied = leaders(-self.risks(probabilities))
        return tied / tied.sum(axis=1, keepdims=True)

    def judge(self, verdicts: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """For the items that have a truth, a row of whether each is right and a row of losses."""
        verdicts, truth = verdicts[truth >= 0], truth[truth >= 0]
        right = verdicts[np.arange(len(truth)), truth]
        if self.is_accuracy:
            return np.array([right, 1 - right])
        costs = self.costs(np.bincount(truth, minlength=verdicts.shape[1]) / len(truth))
        return np.array([right, (costs[truth] * verdicts).sum(axis=1)])


ACCURACY = Loss(np.zeros((0, 0)), False)


def _distances(classes: Sequence[Any] | np.ndarray) -> np.ndarray:
    try:
        values = np.array([float(name) for name in classes])
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        raise InputError(
            f"The loss 'absolute' needs classes that are numbers, not {reprlib.repr([*classes])}. "
            "Give a matrix of losses instead."
        )
    return np.abs(values[:, None] - values)


def _matrix(given: Any, size: int) -> np.ndarray:
    try:
        matrix = np.array(given, float, order="C")
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.shape != (size, size):
        raise InputError(
            f"loss must be one of {', '.join(LOSSES)}, or {size} rows of {size} numbers (true "
            f"class by label), not {reprlib.repr(given)}."
        )
    if (bad := np.argwhere(~((matrix >= 0) & (matrix <= MAX_LOSS)))).size:
        row, column = bad[0]
        raise InputError(
            f"loss[{row}][{column}] is {matrix[row, column]:g}, but must be from 0 to {MAX_LOSS:g}."
        )
    return matrix


def make_loss(loss: Any, classes: Sequence[Any] | np.ndarray) -> Loss:
    """The loss that a user named, or gave as a matrix in the order of `classes`."""
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str):
        return Loss(_matrix(loss, len(classes)), False)
    if loss not in LOSSES:
        raise unknown("loss", loss, LOSSES)
    return Loss(_distances(classes) if loss == "absolute" else ACCURACY.matrix, loss == "balanced")
