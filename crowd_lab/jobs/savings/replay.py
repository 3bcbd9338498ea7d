"""Could I have paid less? The job's own labels, bought again in each policy's order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env import checks
from crowd_env.aggregation.api import Aggregation, aggregate
from crowd_env.aggregation.base import TIE, accuracy, item_scores
from crowd_env.core.money import ticks_per_unit, to_ticks
from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_env.labels.table import LabelTable
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.jobs.aggregate.final import scoring_truth
from crowd_lab.jobs.market import play_voi, with_purchase
from crowd_lab.jobs.prices import worker_prices
from crowd_lab.jobs.savings.findings import Savings
from crowd_policies.runtime.play import runner
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.task import Task

POLICIES = ("uniform", "tiebreak", "okg", "least-sure", "voi")
STEPS = 20  # shares at which a replay is scored


def replay(
    table: LabelTable,
    aggregator: str,
    price: float | None,
    pick_workers: bool,
    episodes: int | None,
    seed: int,
    advance: Callable[[float], None] = lambda _: None,
) -> Savings:
    """Replay `table` under each policy. `advance` is told the shares of the work as they are done.

    Labels on items with known answers are quality control: they are always bought.
    """
    prices = _prices(table, price)
    if episodes is None:
        episodes = 10 if len(table) <= 100_000 else 3
    keys = evaluation_keys(seed, checks.whole("--episodes", episodes, 2, 10_000))
    control = np.zeros(len(table), bool) if table.gold is None else table.gold[table.item] >= 0
    answers = np.stack([table.item, table.worker, table.label])
    fixed = answers[:, control]
    free = replace(with_purchase(table, answers[:, ~control]), gold=None)
    _check(free)
    result = aggregate(table, aggregator)
    truth = scoring_truth(table)
    reference = _own_labels(table, result) if truth is None else truth
    whole = item_scores(result.probabilities, reference)

    weights = np.ones(table.n_workers)  # what a share is of
    if by_money := prices is not None and np.ptp(prices[free.worker]) > 0:
        weights = np.asarray(prices)
    budgets = np.arange(1, STEPS) * weights[free.worker].sum() / STEPS
    if not by_money:
        budgets = np.setdiff1d(np.ceil(budgets), len(free))
    budgets = budgets[budgets >= weights[free.worker].min()]
    paid, rows, errors = np.zeros(table.n_workers) if prices is None else prices, [], []
    for policy in POLICIES:
        scores, gaps = np.zeros((len(budgets), len(keys), 3)), np.zeros((len(budgets), len(whole)))
        for step, episode, own in _purchases(free, policy, pick_workers, weights, budgets, keys):
            part = with_purchase(table, np.hstack([fixed, own]))
            right = item_scores(aggregate(part, aggregator).probabilities, reference)
            scores[step, episode] = right.mean(), len(part), paid[part.worker].sum()
            gaps[step] += (right - whole) / len(keys)
            advance(1 / (len(POLICIES) * len(keys) * len(budgets)))
        for budget, found in zip(budgets, scores):
            share = (budget + weights[fixed[1]].sum()) / weights[table.worker].sum()
            labels, cost = found[:, 1:].mean(axis=0)
            sample = Sample(found[:, 0])
            rows.append((policy, round(share, 4), round(labels), sample.mean, sample.error, cost))
        rows.append((policy, 1.0, len(table), whole.mean(), 0.0, paid[table.worker].sum()))
        errors += [*gaps.std(axis=1) / math.sqrt(len(whole)), 0.0]
    columns = ["policy", "share", "labels", "accuracy", "accuracy_se", "cost"]
    frame = pd.DataFrame(rows, columns=columns).round({"cost": 9})
    votes = aggregate(table, "majority").probabilities
    return Savings(
        table,
        result,
        frame.drop(columns="cost") if prices is None else frame,
        np.array(errors),
        measure="agreement" if truth is None else "accuracy",
        all_labels=float(whole.mean()),
        majority=None if truth is None else accuracy(votes, truth),
        scored_items=len(whole),
        episodes=len(keys),
        cost=None if prices is None else float(frame["cost"].iloc[-1]),
        share_of="money" if by_money else "labels",
        pick_workers=pick_workers,
    )


def _prices(table: LabelTable, price: float | None) -> np.ndarray | None:
    """Each worker's, or None if nobody who answered has one."""
    if price is not None:
        price = checks.number("--price", price, 0, math.inf, "()")
    prices = worker_prices(table, price)
    unknown = np.unique(table.worker[np.isnan(prices[table.worker])])
    if np.isnan(prices[table.worker]).all():
        return None
    if len(unknown):
        raise InputError(
            f"--roster has prices, but none for {listing(table.worker_ids[unknown], 4)}. "
            "Add theirs, or give --price for all who have none."
        )
    return np.nan_to_num(prices)


def _check(table: LabelTable) -> None:
    if not len(table):
        raise InputError("Every item has a known answer. To score against them, use --truth.")
    if table.n_classes < 2:
        raise InputError(
            f"Every label is {table.classes[0]!r}, so there is nothing to compare. "
            "Check --label-col."
        )


def _own_labels(table: LabelTable, result: Aggregation) -> np.ndarray:
    """The all-labels result as a truth. It has none where it is tied, or was given as gold."""
    tied = (result.probabilities >= result.confidence[:, None] - TIE).sum(axis=1) > 1
    unknown = tied if table.gold is None else tied | (table.gold >= 0)
    if unknown.all():
        raise InputError("Every item is tied, so there is no result to agree with. Give --truth.")
    return np.where(unknown, -1, result.probabilities.argmax(axis=1)).astype(np.int32)


def _purchases(
    table: LabelTable,
    policy: str,
    pick_workers: bool,
    prices: np.ndarray,
    budgets: np.ndarray,
    keys: np.ndarray,
) -> Iterator[tuple[int, int, np.ndarray]]:
    """The position of each budget and of each episode, with the answers that `policy` buys.

    `voi` picks workers by the money that is left, so it plays each budget. For the others a budget
    is the start of one whole replay. That equals a run with that budget, except that `least-sure`,
    where it picks workers, tries them out as it would for the whole job.
    """
    if pick_workers and policy == "voi":
        for step, played in enumerate(play_voi(table, prices, budgets, keys)):
            for episode, order in enumerate(played.answers()):
                yield step, episode, order
        return
    binary = "WorkerReliability-v0" if pick_workers else "KCoin-v0"
    env_id = binary if table.n_classes == 2 else "MultiClass-v0"
    per_unit = ticks_per_unit(prices[table.worker].sum())
    ticks, limits = to_ticks(prices, per_unit), to_ticks(budgets, per_unit)
    task = Task(env_id, {"dataset": table, "budget": len(table)})
    play = runner(task, policy_spec(policy).build(task.problem))
    for episode, key in enumerate(keys[:, None]):
        play(key, played := task.blank(1, with_history=True))
        (order,) = played.answers()
        for step, size in enumerate(np.searchsorted(ticks[order[1]].cumsum(), limits, "right")):
            yield step, episode, order[:, : max(size, 1)]
