"""One round of `voi`, from the annotator model fitted to the answers so far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from crowd_env.aggregation import auto
from crowd_env.aggregation.api import Aggregation
from crowd_env.core.answers import Answers
from crowd_env.core.loss import Loss
from crowd_env.core.roster import POOL, people
from crowd_env.errors import InputError
from crowd_env.labels.strays import set_aside
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.fitting import Fitted, fit_model, has_room
from crowd_lab.jobs.aggregate.answers import ratings
from crowd_policies.voi.batch import Offer, Requests, choose_round

LITTLE = 0.02  # items put right for the price of an ordinary label
DEAREST = 10  # ordinary labels, the most that one label counts as: a free model sets no standard
EXPLORING_LABELS = 50  # a smaller batch has no room for a request at random
TINY = 1e-300


@dataclass(frozen=True)
class Batch:
    """Labels to buy. Their workers mean something only where the table has a roster."""

    table: LabelTable
    requests: Requests
    cost: float | None
    gain: float | None
    """The loss that the model expects to save, by default in items. None with no label to fit."""
    notes: list[str]
    buys_little: bool = False

    @property
    def size(self) -> int:
        return int(self.requests.labels.sum())

    def to_frame(self) -> pd.DataFrame:
        """`item`, with a roster `worker`, and `count`."""
        columns = {"item": self.table.item_ids[self.requests.item]}
        if self.table.roster is not None:
            columns["worker"] = self.table.worker_ids[self.requests.worker]
        return pd.DataFrame(columns | {"count": self.requests.labels})

    def warnings(self) -> list[str]:
        little = (
            f"Further labels would buy little: fewer than {100 * LITTLE:g} items put right "
            "for the price of 100 ordinary labels. Consider stopping here."
        )
        return self.notes + [little] * self.buys_little


def _fit(table: LabelTable, with_answers: bool) -> Fitted:
    """The model needs two classes and a worker, so a job that has just begun borrows them."""
    rows = slice(None if with_answers else 0)
    answers = Answers(
        table.item[rows],
        table.worker[rows],
        table.label[rows],
        table.n_items,
        max(table.n_workers, 1),
        max(table.n_classes, 2),
        np.full(table.n_items, -1, np.int32) if table.gold is None else table.gold,
        table.roster,
        table.predictions if table.n_classes > 1 else None,
        None if table.confidence is None else table.confidence[rows],
        bool(table.chosen_blind),
    )
    if not has_room(answers) and table.roster is None:  # one matrix for all, then
        crowd = people(1)._replace(kind=np.array([POOL]))
        answers = answers._replace(worker=0 * answers.worker, n_workers=1, roster=crowd)
    if not has_room(answers):
        raise InputError(
            f"{table.n_workers:,} workers and {table.n_classes:,} classes on {table.n_items:,} "
            "items are past the annotator model's limit. Choose for a part of the items at a time."
        )
    return fit_model(answers)


def expected_gain(probabilities: np.ndarray, overlap: np.ndarray, loss: Loss) -> np.ndarray:
    """The fall in each item's expected loss, after answers whose Bhattacharyya coefficient between
    its two best labels is `overlap`. Their log likelihood ratio is taken as normal."""
    costs = loss.costs(probabilities.mean(axis=0)).T
    best, rival = np.argsort(loss.risks(probabilities), axis=1)[:, :2].T
    at_stake = probabilities * (costs[rival] - costs[best])
    top, second = (np.maximum(side, 0).sum(axis=1) + TINY for side in (at_stake, -at_stake))
    spread = np.sqrt(np.maximum(-8 * np.log(np.maximum(overlap, TINY)), TINY))
    lead = (np.log(top) - np.log(second)) / spread
    return second * ndtr(spread / 2 - lead) - top * ndtr(-spread / 2 - lead)


def _in_ordinary_labels(table: LabelTable, offer: Offer, bought: Requests) -> float:
    """The price of `bought`, where an ordinary label costs what the median answer so far did."""
    labels, money = bought.labels.sum(), offer.money - offer.after(bought).money
    paid = offer.ticks[table.worker] if table.roster and len(table) else offer.ticks
    return min(money / max(np.median(paid), 1), DEAREST * labels) if money else labels


def _without_spammers(table: LabelTable, fitted: Fitted, offer: Offer) -> Offer:
    if table.roster is None or not len(fitted.answers.item):
        return offer
    result = Aggregation(table, auto.conclude(fitted, table.roster.kind))
    return offer._replace(
        capacity=offer.capacity * ~ratings(table, result)["likely_spammer"].values
    )


def choose(table: LabelTable, offer: Offer, pending: Requests, loss: Loss) -> Batch:
    """The batch, without its cost."""
    used, informed = set_aside(table)[0], table.predictions is not None
    informed |= len(np.unique(used.label)) > 1
    fitted, ordered = _fit(used, informed), pending.per_item(table.n_items)
    if not informed:  # labels of one class tell no item from another, so only their number counts
        pending = pending.plus(Requests(table.item, table.worker, np.ones(len(table))))
    model, notes = fitted.model, list(auto.trust_warnings(fitted))
    if fitted.corrections or not model.correction.taught.all():
        # Earlier rounds may have bought them. Unless they teach here, more of the same follow.
        model = fit_model(fitted.answers._replace(chosen_blind=True)).model
    options = {} if informed and offer.most_labels() >= EXPLORING_LABELS else {"exploration": 0}
    # An item with no label would be missing from the result, so it comes first, and to no spammer.
    bare = np.bincount(table.item, minlength=table.n_items) + ordered == 0
    first = offer._replace(room=np.minimum(offer.room, bare))
    first = _without_spammers(used, fitted, first) if bare.any() else first
    bought, overlap = choose_round(model, loss, first, pending, **options)
    rest = offer.after(bought)
    if (first.capacity < offer.capacity).any() and (waiting := bare & (rest.room > 0)).any():
        waiting[bought.item] = False
        rest = rest._replace(room=rest.room * ~waiting)
        if waiting.any():
            notes.append(
                f"{waiting.sum():,} items with no label wait: none goes to a likely spammer."
            )
    more, later = choose_round(model, loss, rest, pending.plus(bought), **options)
    bought = bought.plus(more)
    if not informed:
        return Batch(table, bought, None, None, notes)
    labels = bought.per_item(table.n_items)
    gains = expected_gain(model.probabilities, np.minimum(overlap, later), loss)
    gain = float(gains @ (labels / np.maximum(labels + ordered, 1)))
    shares = model.probabilities.mean(axis=0)
    an_error = (shares @ loss.costs(shares)).sum() / (len(shares) - 1)  # its mean cost
    little = gain < LITTLE * an_error * _in_ordinary_labels(table, offer, bought)
    return Batch(table, bought, None, gain, notes, bool(little))
