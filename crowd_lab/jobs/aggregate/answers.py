"""What are the answers, and who gave good ones?"""

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation
from crowd_env.core.roster import EXPERT
from crowd_env.labels.table import LabelTable

SPAM_SKILL = 0.3  # of the way from guessing to always being right
SPAM_LABELS = 10  # fewer say too little about a worker


def with_inputs(frame: pd.DataFrame, inputs: pd.DataFrame | None) -> pd.DataFrame:
    """`frame` and, row by row, the items' own columns. A name that is taken gets `input_`."""
    if inputs is None:
        return frame
    columns = dict(frame.items())
    for name in inputs:
        free = name
        while free in columns or (free != name and free in inputs):
            free = f"input_{free}"
        columns[free] = inputs[name].set_axis(frame.index)
    return pd.DataFrame(columns)


def what_quality_measures(table: LabelTable) -> str:
    """A sentence to stand beside the workers' `quality`."""
    experts = table.roster is not None and (table.roster.kind[table.worker] == EXPERT).any()
    if experts or (table.gold is not None and (table.gold >= 0).any()):
        return (
            "Quality is agreement with the final labels, which known answers or experts correct. "
            "With few of those, it mostly measures agreement with the other workers."
        )
    return (
        "Quality is agreement with the other workers, not accuracy: a bloc that errs together, as "
        "LLMs do, outrates those who are right. Known answers or an expert's labels would tell."
    )


def ratings(table: LabelTable, result: Aggregation) -> pd.DataFrame:
    """A row for every worker, in the table's order.

    `chance` is the quality of someone who gives the worker's answers without looking at the
    items. Where one class is common, always choosing it has a high quality and no skill. A declared
    expert is never a likely spammer.
    """
    given = np.bincount(table.worker, minlength=table.n_workers)
    shares = result.probabilities.mean(axis=0)
    chance = np.bincount(table.worker, shares[table.label], table.n_workers) / np.maximum(given, 1)
    at_best = result.worker_quality + result.worker_quality_sd
    shared = np.bincount(table.item)[table.item] > 1
    if table.gold is not None:
        shared |= table.gold[table.item] >= 0
    checked = np.bincount(table.worker[shared], minlength=table.n_workers)
    spammer = (at_best - chance < SPAM_SKILL * (1 - chance)) & (checked >= SPAM_LABELS)
    if table.roster is not None:
        spammer &= table.roster.kind != EXPERT
    columns = {
        "worker": table.worker_ids,
        "labels": given,
        "quality": result.worker_quality,
        "quality_sd": result.worker_quality_sd,
        "chance": chance,
        "likely_spammer": spammer & (table.n_classes > 1),
    }
    return pd.DataFrame(columns).infer_objects()


def worker_table(table: LabelTable, result: Aggregation) -> pd.DataFrame:
    """The `ratings` of those who gave a label, worst first.

    With a truth, also their real `accuracy` and its `accuracy_se`, on so many `scored` answers.
    """
    frame = ratings(table, result)
    if table.truth is not None:
        truth = table.truth[table.item]
        scored, right = (
            np.bincount(table.worker[rows], minlength=table.n_workers)
            for rows in (truth >= 0, truth == table.label)
        )
        share = right / np.where(scored, scored, np.nan)
        error = np.sqrt(share * (1 - share) / scored.clip(1))
        frame = frame.assign(accuracy=share, accuracy_se=error, scored=scored)
    frame = frame[frame["labels"] > 0]
    return frame.sort_values(["likely_spammer", "quality"], ascending=[False, True], kind="stable")
