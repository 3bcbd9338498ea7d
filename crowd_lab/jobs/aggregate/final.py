"""The final labels under a requester's loss."""

from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation, aggregate
from crowd_env.core.loss import ACCURACY, Loss
from crowd_env.labels.losses import read_loss
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.answers import score, scoring_truth


def loss_of(loss: Any, table: LabelTable) -> Loss:
    """The loss that a user gave, if any. Before there are two classes, no label can be wrong."""
    if loss is None or (table.n_classes < 2 and not isinstance(loss, str)):
        return ACCURACY
    found = read_loss(loss, table.classes if table.n_classes else ["0"])
    return found if table.n_classes > 1 else ACCURACY


def label_positions(result: Aggregation) -> np.ndarray:
    """Each item's label, as a position in the classes."""
    return pd.Index(result.classes).get_indexer(result.labels)


def mean_loss(
    label: np.ndarray, truth: np.ndarray, loss: Loss, n_classes: int
) -> tuple[float, float]:
    """Over the items that have a truth, and its standard error."""
    label, truth = label[truth >= 0], truth[truth >= 0]
    sizes = np.bincount(truth, minlength=n_classes)
    costs = loss.costs(sizes / len(truth))[truth, label]
    # A balanced loss is a mean of the classes' own means, so only the spread within them counts.
    centre = (
        (np.bincount(truth, costs, n_classes) / sizes.clip(1))[truth]
        if loss.balanced
        else costs.mean()
    )
    return float(costs.mean()), float(np.linalg.norm(costs - centre) / len(costs))


def scores_under(loss: Loss, table: LabelTable, result: Aggregation) -> dict[str, Any]:
    """As `score`, with the mean `loss` of the result and of a majority vote."""
    scores, truth = score(table, result), scoring_truth(table)
    for key in ("loss", "majority_loss"):
        scores[key] = scores[f"{key}_se"] = None
        if truth is not None:
            label = label_positions(result if key == "loss" else aggregate(table, "majority"))
            scores[key], scores[f"{key}_se"] = mean_loss(label, truth, loss, table.n_classes)
    return scores
