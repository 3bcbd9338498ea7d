"""The requester's commands as functions on DataFrames.

`labels` is a DataFrame, a file, a `LabelTable`, or a list of these that make one campaign. A frame
may be a platform's export as pandas read it. `columns` are `item_col`, `worker_col`, `label_col`,
`wide`, `worker_from_file` and `platform_gold`. They, `roster` and `predictions` are as in
`crowd_env.read_labels`. Ids and classes come back in the types they were given.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd

import crowd_env
from crowd_env.checks import flag
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.columns import ITEM, WORKER
from crowd_env.labels.read import Sources, as_list
from crowd_env.labels.readers.export import Export
from crowd_env.labels.sheet import Source, as_ids
from crowd_env.labels.table import LabelTable
from crowd_env.labels.wording import python_caller, warn
from crowd_lab.jobs.aggregate.answers import item_table, worker_table
from crowd_lab.jobs.reading import Reading

CALLER = 4  # the stack level of the user's call, above `python_caller`


@python_caller()
def aggregate(
    labels: Sources,
    aggregator: str = "auto",
    *,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """One row per item: `item`, `label`, `confidence`, `votes` and the item's input columns."""
    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels)
    warn(campaign.warnings, CALLER)
    table = campaign.labelled()
    result = crowd_env.aggregate(table, aggregator)
    warn(result.warnings, CALLER)
    frame = item_table(table, result)
    return as_given(frame, ("item", "label"), campaign, labels)


@python_caller()
def rate_workers(
    labels: Sources,
    aggregator: str = "auto",
    *,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """One row per worker, worst first.

    The columns are `worker`, `labels`, `quality`, `quality_sd`, `chance` and `likely_spammer`.
    """
    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels)
    warn(campaign.warnings, CALLER)
    table = campaign.labelled()
    result = crowd_env.aggregate(table, aggregator)
    warn(result.warnings, CALLER)
    frame = worker_table(table, result)
    return as_given(frame.reset_index(drop=True), ("worker",), campaign, labels)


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

    reading, size = (
        Reading(gold, roster, predictions, exclude_workers, columns),
        Size(count, budget, price),
    )
    campaign, batch = next_round(labels, reading, size, items, as_list(pending), max_per_item)
    warn(campaign.warnings + batch.warnings(), CALLER)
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

    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels, truth)
    warn(campaign.warnings, CALLER)
    found = replay(
        campaign.labelled(),
        aggregator,
        price=price,
        pick_workers=flag("pick_workers", pick_workers),
        episodes=episodes,
        seed=seed,
    )
    warn(found.result.warnings, CALLER)
    found.rows.attrs.update(found.totals())
    return found.rows


@python_caller()
def plan(
    labels: Sources,
    n_items: int,
    truth: Source | None = None,
    *,
    budget: float | Iterable[float] | None = None,
    target: float | None = None,
    price: float | None = None,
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

    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels, truth)
    budgets = list(budget) if isinstance(budget, Iterable) else as_list(budget)
    found = plan_job(campaign.labelled(), n_items, budgets, target, price, seed)
    found["warnings"] = campaign.warnings + found["warnings"]
    warn(found["warnings"], CALLER)
    return found


def as_given(
    frame: pd.DataFrame,
    roles: tuple[str, ...],
    campaign: Campaign,
    labels: Sources | None,
    items: Source | None = None,
    roster: Source | None = None,
) -> pd.DataFrame:
    """`frame` with the caller's own values for the text in `roles`, so that it joins back."""
    sources = as_list(labels)
    exports = campaign.exports[len(campaign.exports) - len(sources) :]
    for role in roles:
        given = [_values(source, role, export) for source, export in zip(sources, exports)]
        listed, names = (roster, WORKER) if role == "worker" else (items, ITEM)
        if isinstance(listed, pd.DataFrame):
            given += [listed[name] for name in names.candidates(listed.columns)]
        own: dict[str, Any] = {}
        for values in map(_distinct, given):
            own.update(zip(as_ids(values), values))
        frame[role] = pd.Series([own.get(text, text) for text in frame[role]], frame.index)
    return frame


def _distinct(values: pd.Series) -> pd.Series:
    """The different values, without lists and objects, which a reader has unpacked."""
    if values.dtype == object:
        values = values[values.map(pd.api.types.is_scalar).astype(bool)]
    return values.drop_duplicates()


def _values(source: Source | LabelTable, role: str, export: Export) -> pd.Series:
    if isinstance(source, LabelTable):
        ids = {"item": source.item_ids, "worker": source.worker_ids, "label": source.classes}
        return pd.Series(ids[role])
    if isinstance(source, pd.DataFrame):
        column = export.columns.get(role)
        if role == "label" and column is None:  # a wide sheet, whose workers are columns
            cells = source.filter(export.rows["worker"].unique())
            return pd.Series(cells.to_numpy().ravel()).dropna().convert_dtypes()
        if column in source.columns:
            return source[column]
        if column is not None and column in source.index.names:
            return source.index.get_level_values(column).to_series()
    return pd.Series([], dtype="str")
