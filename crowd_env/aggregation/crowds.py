"""`crowd_env.fit_crowd`: from a requester's labels to a crowd that can be simulated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize_scalar

from crowd_env.aggregation.api import as_answers, as_table
from crowd_env.checks import whole
from crowd_env.core.roster import EXPERT, PERSON, POOL, people
from crowd_env.errors import InputError
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.fitting import Fitted, fit_model, has_room
from crowd_env.models.annotators.parameters import CrowdParameters, parameters_of
from crowd_env.models.annotators.storage import FittedCrowd

if TYPE_CHECKING:
    from os import PathLike

    import pandas as pd

SMALL_TEAM = 20  # people, up to whom everyone is simulated once
MAX_SHIFT = 2.0  # in log odds, by which calibration may move an answer's chance of being right


def _known(table: LabelTable) -> np.ndarray:
    """Each item's class by the truth, else by the gold, else -1."""
    known = np.full(table.n_items, -1, np.int32)
    for given in (table.gold, table.truth):
        known = known if given is None else np.where(given >= 0, given, known)
    return known


def evidence(table: LabelTable) -> tuple[int, int]:
    """On how many items an answer can be compared: with the truth, gold or an expert, and with
    any of those or another worker's answer."""
    kind = (table.roster or people(table.n_workers)).kind
    pairs = np.unique(table.item.astype(np.int64) * table.n_workers + table.worker)
    workers = np.bincount(pairs // table.n_workers, minlength=table.n_items)
    by_expert, by_pool = (
        np.bincount(table.item, kind[table.worker] == each, table.n_items)
        for each in (EXPERT, POOL)
    )
    trusted = ((_known(table) >= 0) & (workers > 0)) | ((by_expert > 0) & (workers > 1))
    return int(trusted.sum()), int((trusted | (workers > 1) | (by_pool > 1)).sum())


def _accuracy(found: CrowdParameters) -> np.ndarray:
    """Each worker's chance of giving the true class, if they are no expert."""
    clear, hard = found.shares[:, None] * found.truth
    astray = np.outer(found.shares, hard.sum(axis=0))
    hard = (1 - found.hard_noise) * hard + found.hard_noise * astray
    perceived = (1 - found.hard) * clear + found.hard * hard  # by true class
    seen = np.concatenate([found.group_confusion.mT @ perceived, perceived[None]])
    return (seen[found.group] * found.confusion).sum(axis=(1, 2))


def _sharpened(found: CrowdParameters, log_odds: float) -> CrowdParameters:
    """With more odds on the diagonal of every matrix but the experts'."""
    factor = np.exp(log_odds * np.eye(len(found.shares)))
    own = np.where((found.kind == EXPERT)[:, None, None], 1, factor) * found.confusion
    own, shared = (m / m.sum(axis=2, keepdims=True) for m in (own, factor * found.group_confusion))
    return found._replace(confusion=own, group_confusion=shared)


def _calibrated(fitted: Fitted) -> CrowdParameters:
    """Method of moments: simulated answers are right as often as the given ones were.

    The priors that keep aggregation robust would leave them off by about two points.
    """
    found, answers = parameters_of(fitted), fitted.answers
    counted = found.kind[answers.worker] != EXPERT
    right = fitted.model.probabilities[answers.item, answers.label] @ counted
    given = np.bincount(answers.worker, counted, answers.n_workers)

    def gap(log_odds: float) -> float:
        return (given @ _accuracy(_sharpened(found, log_odds)) - right) ** 2

    if not counted.any():
        return found
    return _sharpened(found, minimize_scalar(gap, bounds=(-MAX_SHIFT, MAX_SHIFT)).x)


def _copies(found: CrowdParameters, labels: np.ndarray, n_people: int | None) -> np.ndarray:
    """Systematic resampling of the people by their share of the labels, in order of accuracy.

    By default it draws the effective sample size, 1 / sum(share^2), so that two labels come from
    one person as often as they did. Models, experts, pools and those who gave no label stay.
    """
    copies = np.ones(len(labels), np.int64)
    rows = np.flatnonzero((found.kind == PERSON) & (labels > 0))
    rows = rows[np.argsort(_accuracy(found)[rows], kind="stable")]
    share = labels[rows] / labels[rows].sum()
    if n_people is None:
        n_people = max(SMALL_TEAM, round(1 / (share @ share)) if len(rows) else 0)
    if n_people < len(rows):
        copies[rows] = np.diff(np.rint(n_people * share.cumsum()), prepend=0)
    return copies


def fit_crowd(
    labels: LabelTable | pd.DataFrame,
    *,
    roster: str | PathLike[str] | pd.DataFrame | None = None,
    n_people: int | None = None,
) -> FittedCrowd:
    """Fit the annotator model, for `CrowdMarket-v0` to take as its `crowd`.

    `labels` and `roster` are as for `aggregate`, but here a table's `truth` informs the fit: it
    shows how often the whole crowd is wrong. More people than `n_people` are resampled to that
    many, by their share of the labels. The default is their effective number, and at least 20.
    """
    n_people = None if n_people is None else whole("n_people", n_people)
    table = as_table(labels)
    if roster is not None:
        from crowd_env.labels.roster import with_roster  # loads pandas

        table = with_roster(table, roster)
    answers = as_answers(table)._replace(gold=_known(table))
    if table.n_classes < 2:
        raise InputError(f"Every label is {table.classes[0]!r}. A crowd needs two or more classes.")
    if not evidence(table)[1]:
        raise InputError(
            "No item has labels from two workers, or a known answer, so nothing shows how often "
            "the workers are right. Buy labels from two more workers for 100 random items, or "
            "check 100 random items and give their truth."
        )
    if not has_room(answers):
        raise InputError(
            f"{table.n_workers:,} workers and {table.n_classes:,} classes on {table.n_items:,} "
            "items are past the annotator model's limit. Fit a part of the items, or merge classes."
        )
    fitted = fit_model(answers, learns_hard=True)
    found, given = _calibrated(fitted), np.bincount(table.worker, minlength=table.n_workers)
    classes, ids = ([*map(str, names)] for names in (table.classes, table.worker_ids))
    return FittedCrowd(classes, ids, fitted.roster, found, _copies(found, given, n_people))
