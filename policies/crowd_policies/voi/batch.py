"""One round of `voi` on a live job: requests are chosen, and no answer comes back between them."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Capacity, make_availability
from crowd_env.core.loss import Loss
from crowd_env.jit import jit
from crowd_env.models.annotators.model import AnnotatorModel
from crowd_env.models.annotators.online import online
from crowd_policies.runtime.prices import Prices
from crowd_policies.voi.policy import Voi, make_voi

UNAFFORDABLE = 2**62  # the price of a worker at capacity
WORK = 10**7  # (item, worker) pairs times classes squared, past which pairs are shortlisted
LEAST_CANDIDATES = 8  # workers for a shortlisted item, beyond twice the labels that it may get
PASS_LABELS = 200  # for an item in one pass: many more would round its discount to zero
SMALL_WORK = 20_000  # up to which a pass starts uncompiled


class Requests(NamedTuple):
    """Labels asked for. A worker of -1 is whoever comes."""

    item: np.ndarray
    worker: np.ndarray
    labels: np.ndarray

    def per_item(self, n_items: int) -> np.ndarray:
        return np.bincount(self.item, self.labels, n_items).astype(np.int64)

    def per_worker(self, n_workers: int) -> np.ndarray:
        return np.bincount(self.worker + 1, self.labels, n_workers + 1)[1:].astype(np.int64)

    def plus(self, other: "Requests") -> "Requests":
        """Both, with one row for each pair, by item and worker."""
        item, worker, labels = (np.append(*pair).astype(np.int64) for pair in zip(self, other))
        pairs, row = np.unique((item << 32) + worker + 1, return_inverse=True)
        labels = np.bincount(row, labels).astype(np.int64)
        return Requests(pairs >> 32, (pairs & 2**32 - 1) - 1, labels)


NO_REQUESTS = Requests(*np.zeros((3, 0), np.int64))


class Offer(NamedTuple):
    """What a round may buy. With one entry for the workers, it chooses items alone."""

    ticks: np.ndarray
    """Each worker's price."""
    capacity: np.ndarray
    """The most labels from each worker."""
    repeats: np.ndarray
    """The most labels from each worker about one item."""
    taken: np.ndarray
    """Actions, `item * n_workers + worker`, that are closed, in rising order."""
    room: np.ndarray
    """The most labels for each item."""
    money: int
    """In ticks."""
    labels: int

    def most_labels(self) -> int:
        """An upper bound on the size of the round."""
        capacity = np.minimum(self.capacity, self.repeats * np.count_nonzero(self.room))
        each = np.where(self.ticks > 0, self.money // np.maximum(self.ticks, 1), capacity)
        each, free = np.minimum(each, capacity), self.ticks == 0
        cheapest = self.ticks[~free & (each > 0)].min(initial=UNAFFORDABLE)
        paid = min(each[~free].sum(), self.money // cheapest)
        return int(min(each[free].sum() + paid, self.labels, self.room.sum()))

    def after(self, bought: Requests) -> "Offer":
        """What is left."""
        width, worker = len(self.ticks), np.maximum(bought.worker, 0)
        each = bought._replace(worker=worker).per_worker(width)
        full = bought.labels >= self.repeats[worker]
        return self._replace(
            capacity=self.capacity - each,
            taken=np.sort(np.append(self.taken, (bought.item * width + worker)[full])),
            room=self.room - bought.per_item(len(self.room)),
            money=self.money - int(each @ self.ticks),
            labels=self.labels - int(each.sum()),
        )


@jit
def _choose(
    voi: Voi, offer: Offer, pending: Requests, usual: int, seed: int, bought: np.ndarray
) -> None:
    """Fill in the labels `bought` in each slot. `usual` is the price of an ordinary label."""
    availability, ticks, money, dearest = voi.availability, voi.prices.ticks, offer.money, 0
    for worker in range(len(offer.ticks)):
        dearest = max(dearest, offer.ticks[worker] * (offer.capacity[worker] > 0))
    voi.value.online.plan()
    voi.start(seed)
    for left in range(offer.labels + 1, 0, -1):
        # Where the labels run out before the money, the policy plans for what they will cost.
        action = voi.choose(int(min(1.0 * money, 1.0 * left * usual + dearest)))
        if left > offer.labels:  # that first call has read the workers
            for n in range(len(pending.item)):
                worker = pending.worker[n] if pending.worker[n] >= 0 else len(ticks)
                for _ in range(min(pending.labels[n], PASS_LABELS)):
                    voi.note_request(pending.item[n], worker)
            continue
        if action == availability.stop_action():
            break
        item, worker = availability.split(action)
        bought[availability.slot_of(item, worker)] += 1
        availability.note_request(item, worker)
        voi.note_request(item, worker)
        money -= ticks[worker]
        offer.capacity[worker] -= 1
        offer.room[item] -= 1
        if offer.capacity[worker] == 0:
            ticks[worker] = UNAFFORDABLE
        if offer.room[item] == 0:
            for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
                availability.left[0, slot] = 0


def _best_first(model: AnnotatorModel, workers: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """`workers` by their skill for the price, taking each kind in turn."""
    state, size = model.state, len(model.state.shares)
    counts, role = state.confusion[workers] + model.lessons[workers], state.role[workers]
    skill = (np.diagonal(counts, axis1=1, axis2=2) / counts[:, size]).mean(axis=1) - 1 / size
    order = np.lexsort((-skill * abs(skill) / np.maximum(ticks[workers], 0.5), role))
    rank = np.arange(len(order)) - np.searchsorted(role[order], role[order])
    return workers[order[np.argsort(rank, kind="stable")]]


def _candidates(model: AnnotatorModel, offer: Offer, error: np.ndarray, turn: int) -> np.ndarray:
    """The open actions, in rising order. Where there are too many, those of the least certain
    items, each with the best workers and a rotating part of the others."""
    width, most = len(offer.ticks), offer.most_labels()
    is_open = (offer.capacity > 0) & (offer.ticks <= offer.money)
    workers, (item, worker) = np.flatnonzero(is_open), np.divmod(offer.taken, width)
    done = np.bincount(item[is_open[worker]], minlength=len(error))
    items = np.flatnonzero((offer.room > 0) & (done < len(workers)))
    pairs, chosen = WORK // len(model.state.shares) ** 2, workers[None]
    if len(items) and width > 1 and max(len(items), most) * len(workers) > pairs:
        items = np.sort(items[np.argsort(-error[items], kind="stable")[: 2 * most]])
        each = max(pairs // max(len(items), most), 2 * most // len(items) + LEAST_CANDIDATES) // 2
        if 2 * each < len(workers):
            best, others = np.split(_best_first(model, workers, offer.ticks), [each])
            window = (turn + np.arange(len(items)))[:, None] * each + np.arange(each)
            chosen = np.hstack([np.tile(best, (len(items), 1)), others[window % len(others)]])
    actions = (items[:, None] * width + np.sort(chosen, axis=1)).ravel()
    closed = np.append(offer.taken, -1)[np.searchsorted(offer.taken, actions)] == actions
    return actions[~closed]


def _one_pass(
    model: AnnotatorModel,
    loss: Loss,
    actions: np.ndarray,
    offer: Offer,
    pending: Requests,
    options: dict[str, Any],
) -> tuple[Requests, np.ndarray]:
    state, width, n_items = model.state, len(offer.ticks), len(offer.room)
    counts = np.minimum(offer.repeats[actions % width], offer.room[actions // width])
    availability = make_availability(n_items, width, Capacity(actions, counts))
    ticks = np.resize(offer.ticks, len(state.group))
    voi = make_voi(online(model, loss), availability, Prices(1, ticks, ticks.copy()), **options)
    logged = int(state.scalars["n_answers"][0])

    steps = offer.most_labels() + int(pending.labels.sum())
    work = (len(actions) + 3 * steps * width + 10 * (n_items + len(ticks))) * len(state.shares) ** 2
    own = offer._replace(capacity=offer.capacity.copy(), room=offer.room.copy())
    usual, bought = int(np.median(offer.ticks[offer.capacity > 0])), np.zeros_like(counts)
    _choose.bind(voi, own, pending, small=work <= SMALL_WORK).call(usual, logged, bought)
    item, worker = np.divmod(actions[bought > 0], width)
    return Requests(item, worker, bought[bought > 0]), voi.items["discount"]


def choose_round(
    model: AnnotatorModel, loss: Loss, offer: Offer, pending: Requests, **options: Any
) -> tuple[Requests, np.ndarray]:
    """The requests that `voi` makes next, from a model of `fit_model`.

    Also each item's Bhattacharyya coefficient between its leading classes, of these and the
    `pending` answers. `options` are those of `make_voi`.
    """
    error = loss.risks(model.probabilities).min(axis=1)
    bought, overlap, turn = NO_REQUESTS, np.ones(len(error)), 0
    while (left := offer.after(bought)).most_labels():
        left = left._replace(room=np.minimum(left.room, PASS_LABELS))
        actions = _candidates(model, left, error, turn)
        if not len(actions):
            break
        more, overlap = _one_pass(model, loss, actions, left, pending.plus(bought), options)
        if not len(more.item):
            break
        bought, turn = bought.plus(more), turn + 1
    return bought, overlap
