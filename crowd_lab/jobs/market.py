"""`voi` buying a table's answers in `CrowdMarket-v0`, at any budget up to a largest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.core.loss import ACCURACY, Loss
from crowd_env.core.roster import people
from crowd_env.labels.table import LabelTable
from crowd_policies.runtime.rollout import Episodes, Rollout
from crowd_policies.runtime.task import Task
from crowd_policies.voi.policy import build


def with_purchase(table: LabelTable, answers: np.ndarray) -> LabelTable:
    """`table` with other rows of items, workers and labels. Each keeps its pair's confidence."""
    item, worker, label = np.ascontiguousarray(answers)
    confidence = None
    if table.confidence is not None:
        own = pd.Series(table.confidence, [table.item, table.worker, table.label])
        confidence = (
            own[~own.index.duplicated()].reindex(pd.MultiIndex.from_arrays(answers)).to_numpy()
        )
    return replace(table, item=item, worker=worker, label=label, confidence=confidence)


def play_voi(
    table: LabelTable,
    prices: np.ndarray,
    budgets: np.ndarray,
    keys: np.ndarray,
    loss: Loss = ACCURACY,
) -> Iterator[Episodes]:
    """The episodes at each budget. A capacity limits one batch, so it does not count here."""
    no_limit, cheapest = people(table.n_workers), prices[table.worker].min()
    roster = (table.roster or no_limit)._replace(price=prices, capacity=no_limit.capacity)
    budgets = np.clip(budgets, cheapest, prices[table.worker].sum() + cheapest)
    arguments = {
        "dataset": replace(table, roster=roster),
        "loss": loss,
        "budget": float(budgets.max(initial=cheapest)),
    }
    task = Task("CrowdMarket-v0", arguments)
    play = Rollout(task.problem, task.spec.engine(1, whole_log=True), build(task.problem).kernel)
    for budget in budgets:
        played = task.blank(len(keys), with_history=True)
        play(keys, played, task.problem.ticks(budget))
        yield played
