"""What should I buy next? One round of `voi`, from the annotator model fitted to the answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from crowd_env import checks
from crowd_env.aggregation.base import Answers
from crowd_env.core.roster import POOL, people
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.items import read_items
from crowd_env.labels.read import Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.fitting import Fitted, fit_model, has_room
from crowd_lab.jobs.next.offers import Size, from_anyone, from_roster, shortfall
from crowd_lab.jobs.next.orders import paid_labels, pending_requests
from crowd_lab.jobs.reading import Reading
from crowd_lab.jobs.summary import counted
from crowd_policies.voi.batch import Offer, Requests, choose_round

LITTLE = 0.02  # items put right per label
EXPLORING_LABELS = 50  # a smaller batch has no room for a request at random
TINY = 1e-300


@dataclass(frozen=True)
class Batch:
    """Labels to buy. Their workers mean something only where the table has a roster."""

    table: LabelTable
    requests: Requests
    cost: float | None
    gain: float | None
    """How many more items the model expects to be right. None until there are labels to fit."""
    notes: list[str]

    @property
    def size(self) -> int:
        return int(self.requests.labels.sum())

    @property
    def buys_little(self) -> bool:
        return self.gain is not None and self.gain < LITTLE * self.size

    def to_frame(self) -> pd.DataFrame:
        """`item`, with a roster `worker`, and `count`."""
        columns = {"item": self.table.item_ids[self.requests.item]}
        if self.table.roster is not None:
            columns["worker"] = self.table.worker_ids[self.requests.worker]
        return pd.DataFrame(columns | {"count": self.requests.labels})

    def warnings(self) -> list[str]:
        little = (
            f"Further labels would buy little: fewer than {100 * LITTLE:g} items put right "
            "for each 100 labels. Consider stopping here."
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
        one_off=True,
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


def expected_gain(probabilities: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """How much more likely each item is to be right after answers whose Bhattacharyya coefficient
    between its two leading classes is `overlap`. Their log likelihood ratio is taken as normal."""
    second, top = np.maximum(np.sort(probabilities, axis=1)[:, -2:], TINY).T
    spread = np.sqrt(np.maximum(-8 * np.log(np.maximum(overlap, TINY)), TINY))
    lead = np.log(top / second) / spread
    return second * ndtr(spread / 2 - lead) - top * ndtr(-spread / 2 - lead)


def _choose(table: LabelTable, offer: Offer, pending: Requests) -> tuple[Requests, float | None]:
    informed = len(np.unique(table.label)) > 1 or table.predictions is not None
    fitted, ordered = _fit(table, informed), pending.per_item(table.n_items)
    if not informed:  # labels of one class tell no item from another, so only their number counts
        pending = pending.plus(Requests(table.item, table.worker, np.ones(len(table))))
    model, error = fitted.model, 1 - fitted.probabilities.max(axis=1)
    options = {} if informed and offer.most_labels() >= EXPLORING_LABELS else {"exploration": 0}
    # An item with no label would be missing from the result, so it comes first.
    bare = np.bincount(table.item, minlength=table.n_items) + ordered == 0
    first = offer._replace(room=np.minimum(offer.room, bare))
    bought, overlap = choose_round(model, error, first, pending, **options)
    more, later = choose_round(model, error, offer.after(bought), pending.plus(bought), **options)
    bought = bought.plus(more)
    if not informed:
        return bought, None
    labels = bought.per_item(table.n_items)
    gains = expected_gain(fitted.probabilities, np.minimum(overlap, later))
    return bought, float(gains @ (labels / np.maximum(labels + ordered, 1)))


def _repeats_likely(table: LabelTable, bought: Requests, pending: Requests) -> str | None:
    """Without a roster, labels past the number of workers so far need new workers."""
    had = np.bincount(table.item, minlength=table.n_items) + pending.per_item(table.n_items)
    extra = (bought.per_item(table.n_items) - (table.n_workers - had).clip(0)).clip(0).sum()
    if table.roster is not None or not extra or table.n_workers < 2:
        return None
    return (
        f"{extra:,} of these labels need more workers than the {table.n_workers:,} so far, and a "
        "worker's second answer adds nothing. For a fixed team, give --roster."
    )


def next_round(
    labels: Sources | None,
    reading: Reading,
    size: Size,
    items: Source | None,
    pending: Sequence[Source],
    max_per_item: int | None,
) -> tuple[Campaign, Batch]:
    """Read the files and choose the batch."""
    if max_per_item is not None:
        max_per_item = checks.whole("--max-per-item", max_per_item, high=checks.MAX_COUNT)
    if not as_list(labels) and items is None:
        raise InputError("There are no items to choose from. Give an export, --items, or both.")
    sheet = None if items is None else read_items(items)
    campaign = reading.read(labels, items=sheet)
    table, notes = campaign.table, list[str]()
    if not table.n_items:
        raise InputError("The table is empty. Give the items to choose from with --items.")
    ordered = pending_requests(table, pending)
    room = np.full(table.n_items, checks.MAX_COUNT, np.int64)
    if max_per_item is not None:
        room = np.maximum(max_per_item - paid_labels(campaign) - ordered.per_item(len(room)), 0)
    if table.gold is not None:
        room[table.gold >= 0] = 0
    if sheet is not None and (unlisted := ~pd.Index(table.item_ids).isin(sheet["item"])).any():
        room[unlisted] = 0
        campaign.warnings.append(
            f"--items lacks {counted(int(unlisted.sum()), 'item')} of the exports, such as "
            f"{table.item_ids[unlisted][0]!r}, which get no more labels. If they are listed "
            "under other ids, name the exports' column of those ids with --item-col."
        )
    if table.roster is None:
        offer, per_unit = from_anyone(size, room), None
    else:
        offer, per_unit = from_roster(campaign, size, room, ordered, notes)
    bought, gain = _choose(table, offer, ordered)
    spent = offer.money - offer.after(bought).money
    cost = None if size.price is None else round(size.price * int(bought.labels.sum()), 10)
    found = shortfall(table, offer, bought, size), _repeats_likely(table, bought, ordered)
    notes += filter(None, found)
    return campaign, Batch(table, bought, spent / per_unit if per_unit else cost, gain, notes)
