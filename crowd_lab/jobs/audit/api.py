"""`crowd audit` as functions. `labels` and how they are read are as in `crowd_lab.aggregate`."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

import crowd_env
from crowd_env.labels.read import Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_env.labels.wording import python_caller, warn
from crowd_lab.jobs.api import CALLER, as_given
from crowd_lab.jobs.audit.checked import read_checked
from crowd_lab.jobs.audit.findings import Audit
from crowd_lab.jobs.audit.sample import draw_sample
from crowd_lab.jobs.reading import Reading


@python_caller()
def audit_sample(
    labels: Sources,
    count: int,
    seed: int = 0,
    *,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> pd.DataFrame:
    """A random sample to check: `item`, its input columns, an empty `truth`, and `audit_id`.

    With the same seed, a larger sample begins with the items of a smaller one.
    """
    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels)
    warn(campaign.warnings, CALLER)
    return as_given(draw_sample(campaign.labelled(), count, seed), ("item",), campaign, labels)


@python_caller()
def audit(
    labels: Sources,
    checked: Source | list[Source],
    aggregator: str = "auto",
    *,
    extra_classes: str | list[str] | None = None,
    gold: Source | None = None,
    roster: Source | None = None,
    predictions: Source | None = None,
    exclude_workers: Iterable[object] = (),
    **columns: Any,
) -> dict[str, Any]:
    """The final labels' `accuracy` and the `shares` by class, each with `estimate`, `low`, `high`.

    `checked` is a sample from `audit_sample` with its `truth` filled in, or a list of them. The
    other keys are those of `crowd audit --json`. `extra_classes` are real classes that no worker
    chose.
    """
    campaign = Reading(gold, roster, predictions, exclude_workers, columns).read(labels)
    table = campaign.labelled()
    sample = read_checked(table, as_list(checked), as_list(extra_classes))
    found = Audit(table, crowd_env.aggregate(table, aggregator), sample)
    warn(campaign.warnings + found.warnings(), CALLER)
    return {"aggregator": aggregator, **found.summary()}
