"""The requester's commands as functions on DataFrames.

`labels` is a DataFrame, a file, a `LabelTable`, a list of these that make one campaign, or a `Job`.
A frame may be a platform's export as pandas read it. `columns` are the reading options of
`crowd_env.read_labels`, such as `item_col` and `classes`. `loss` is "accuracy", "balanced",
"absolute" or a table. Ids and classes come back in the types they were given.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from crowd_env.checks import flag
from crowd_env.errors import InputError
from crowd_env.labels.read import Reading, Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_env.labels.wording import python_caller, warn
from crowd_lab.jobs.aggregate.answers import what_quality_measures, worker_table
from crowd_lab.jobs.id_types import as_given
from crowd_lab.jobs.opening import job_among, open_labels


@python_caller()
def aggregate(
    labels: Sources,
    aggregator: str = "auto",
    *,
    items: Source | None = None,
    probabilities: bool = False,
    loss: Any = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """One row per item: `item`, `label`, `confidence`, `votes` and the item's input columns.

    Each of `items` has a row too, with NaN where nothing gives it a label. `probabilities` adds a
    column `p_<class>` for each class.
    """
    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, items=items, loss=loss)
    result = source.aggregate(aggregator)
    warn(source.campaign.warnings + result.warnings)
    frame = source.item_table(result.to_frame(flag("probabilities", probabilities)))
    return source.typed(frame, "item", "label")


@python_caller()
def rate_workers(
    labels: Sources,
    aggregator: str = "auto",
    *,
    truth: Source | None = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """One row per worker, worst first.

    The columns are `worker`, `labels`, `quality`, `quality_sd`, `chance` and `likely_spammer`,
    and with a `truth` the real `accuracy`, its `accuracy_se` and the answers `scored`.
    `attrs["note"]` says what `quality` measures.
    """
    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, truth)
    result = source.aggregate(aggregator)
    warn(source.campaign.warnings + result.warnings)
    frame = source.typed(worker_table(source.table, result).reset_index(drop=True), "worker")
    frame.attrs["note"] = what_quality_measures(source.table)
    return frame


@python_caller()
def next_batch(
    labels: Sources | None = None,
    count: int | None = None,
    *,
    budget: float | None = None,
    price: float | None = None,
    items: Source | None = None,
    pending: Source | list[Source] | None = None,
    max_per_item: int | None = None,
    loss: Any = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """The labels to buy next, as `item` and `count`, or with a roster `item`, `worker`, `count`.

    `attrs` has `cost`, `buys_little`, and `expected_gain`: the model's own figure for the items put
    right, which is rough.
    """
    from crowd_lab.jobs.next.offers import Size
    from crowd_lab.jobs.next.rounds import next_round

    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    if job_among(labels, reading):
        raise InputError("A job enters its requests as pending. Call its ask method.")
    size = Size(count, budget, price)
    campaign, batch = next_round(labels, reading, size, items, as_list(pending), max_per_item, loss)
    warn(campaign.warnings + batch.warnings())
    frame = batch.to_frame()
    frame = as_given(frame, tuple(frame.columns[:-1]), campaign, labels, items, roster)
    frame.attrs.update(cost=batch.cost, expected_gain=batch.gain, buys_little=batch.buys_little)
    return frame


@python_caller()
def savings(
    labels: Sources,
    truth: Source | None = None,
    *,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    price: float | None = None,
    pick_workers: bool = False,
    aggregator: str = "auto",
    episodes: int | None = None,
    seed: int = 0,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """What each policy reaches with a share of the labels.

    The columns are `policy`, `share`, `labels`, `accuracy`, `accuracy_se`, and with prices `cost`.
    `attrs` has `needed_share` and the other totals of `crowd savings --json`. Without `truth`,
    `accuracy` is only agreement with the all-labels result, and `attrs["measure"]` says so.
    """
    from crowd_lab.jobs.savings.replay import replay

    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, truth)
    warn(source.campaign.warnings)
    price, pick_workers = (
        source.price if price is None else price,
        flag("pick_workers", pick_workers),
    )
    found = replay(source.campaign.labelled(), aggregator, price, pick_workers, episodes, seed)
    warn(found.result.warnings)
    found.rows.attrs.update(found.totals())
    return found.rows


@python_caller()
def plan(
    labels: Sources,
    n_items: int | None = None,
    truth: Source | None = None,
    *,
    budget: float | Iterable[float] | None = None,
    target: float | None = None,
    price: float | None = None,
    loss: Any = None,
    seed: int = 0,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> dict[str, Any]:
    """A forecast for a job of `n_items` from the pilot `labels`, as `crowd plan --json` gives it.

    `rows` has `budget`, `accuracy`, `low`, `high` and `spending` for each `budget`, and
    `needed_budget` is that for the accuracy `target`, or None if it is out of reach.
    """
    from crowd_lab.jobs.plan.budgets import plan_job

    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, truth, loss=loss)
    budgets = list(budget) if isinstance(budget, Iterable) else as_list(budget)
    found = plan_job(source, n_items, budgets, target, price, seed)
    found["warnings"] = source.campaign.warnings + found["warnings"]
    warn(found["warnings"])
    return found


@python_caller()
def audit_sample(
    labels: Sources,
    count: int,
    seed: int = 0,
    *,
    items: Source | None = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """A random sample to check: `item`, its input columns, an empty `truth`, and `audit_id`.

    With the same seed, a larger sample begins with the items of a smaller one.
    """
    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, items=items)
    warn(source.campaign.warnings)
    return source.typed(source.draw(count, seed, "auto"), "item")


@python_caller()
def audit(
    labels: Sources,
    checked: Source | list[Source],
    aggregator: str = "auto",
    *,
    by: str | None = None,
    items: Source | None = None,
    loss: Any = None,
    extra_classes: str | list[str] | None = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> dict[str, Any]:
    """The final labels' `accuracy`, and by class `shares`, `precision` and `recall`, each with
    `estimate`, `low` and `high`. The other keys are those of `crowd audit --json`.

    `checked` is a sample from `audit_sample` with its `truth` filled in, or a list of them. `by`
    names a column of the items, or of `items`, and adds `groups` and their `differences`.
    `extra_classes` are real classes that no worker chose.
    """
    if not as_list(checked):
        raise InputError("There is no checked sample. Draw one, and fill in its truth.")
    reading = Reading.of(columns, gold, roster, predictions, exclude_workers)
    source = open_labels(labels, reading, items=items, loss=loss, checked=as_list(checked))
    found = source.audit(as_list(checked), aggregator, as_list(extra_classes), by)
    warn(source.campaign.warnings + found.warnings())
    return found.summary
