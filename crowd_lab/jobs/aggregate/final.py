"""The final labels under a requester's loss, and how they score."""

from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation, aggregate
from crowd_env.core.loss import ACCURACY, Loss
from crowd_env.errors import InputError
from crowd_env.labels.losses import read_loss
from crowd_env.labels.table import LabelTable

FIGURES = "accuracy", "accuracy_se", "loss", "loss_se"


def loss_of(loss: Any, table: LabelTable) -> Loss:
    """The loss that a user gave, if any. Before there are two classes, no label can be wrong."""
    if loss is None or (table.n_classes < 2 and not isinstance(loss, str)):
        return ACCURACY
    found = read_loss(loss, table.classes if table.n_classes else ["0"])
    return found if table.n_classes > 1 else ACCURACY


def label_positions(result: Aggregation) -> np.ndarray:
    """Each item's label, as a position in the classes."""
    return pd.Index(result.classes).get_indexer(result.labels)


def scoring_truth(table: LabelTable) -> np.ndarray | None:
    """The truth of the items whose answer was not given as gold: those would be right for free."""
    if table.truth is None:
        return None
    truth = table.truth if table.gold is None else np.where(table.gold >= 0, -1, table.truth)
    if (truth < 0).all():
        raise InputError(
            "--truth has nothing to score: each of its items has no label, or is gold too. "
            "Give it other items, or leave it out."
        )
    return truth


def _figures(
    loss: Loss, result: Aggregation, chosen_by: Loss, truth: np.ndarray
) -> tuple[float, ...]:
    """The accuracy of the result's labels and their mean loss, each with its standard error."""
    verdicts, label = chosen_by.verdicts(result.probabilities), label_positions(result)
    overruled = verdicts[np.arange(len(label)), label] == 0  # as by a certificate
    verdicts[overruled] = label[overruled, None] == np.arange(verdicts.shape[1])
    (right, costs), truth = loss.judge(verdicts, truth), truth[truth >= 0]
    # A balanced loss is a mean of the classes' own means, so only the spread within them counts.
    stratum = truth * loss.balanced
    centre = (np.bincount(stratum, costs) / np.bincount(stratum).clip(1))[stratum]
    accuracy_se = np.sqrt(right.mean() * (1 - right.mean()) / len(truth))
    loss_se = np.linalg.norm(costs - centre) / len(truth)
    return tuple(map(float, (right.mean(), accuracy_se, costs.mean(), loss_se)))


def score(loss: Loss, table: LabelTable, result: Aggregation) -> dict[str, Any]:
    """The `FIGURES` of the result and of a majority vote. Without a truth they are None."""
    names = [*FIGURES, *(f"majority_{name}" for name in FIGURES)]
    if (truth := scoring_truth(table)) is None:
        return dict.fromkeys(names) | {"scored_items": 0}
    ours = _figures(loss, result, loss, truth)
    votes = _figures(loss, aggregate(table, "majority"), ACCURACY, truth)
    return dict(zip(names, ours + votes), scored_items=int((truth >= 0).sum()))
