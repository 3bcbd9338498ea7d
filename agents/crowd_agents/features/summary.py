"""An episode so far, as the graph network's inputs: a reader's posterior, counts and money."""

import math
from typing import NamedTuple

import numpy as np

from crowd_agents.features.coin_reader import coin_reader
from crowd_agents.features.layout import (
    FIRST_PAIR,
    ITEM_WIDTH,
    OWN_ITEM,
    OWN_WORKER,
    TIE,
    WORKER_WIDTH,
    Pair,
    Reader,
)
from crowd_agents.features.market_reader import market_reader
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.core.roster import EXPERT, KINDS
from crowd_env.jit import compiled, exp, jit, log, record, subroutine
from crowd_policies import needs
from crowd_policies.runtime.prices import Prices, prices_of

ITEM = record(answers="f8", pending="i8", discount="f8")
WORKER = record(answers="f8", left="f8", skill="f8", sd="f8", promise="f8")
TOTALS = record(
    answers="f8",
    unasked="f8",  # items with no request yet
    remaining="f8",
    unit="f8",  # the highest price but an expert's
    dearest="f8",
    money="f8",  # this and the next are inputs of every item
    effort="f8",
    spare="f8",  # the share of the money that unasked items do not need, times their share
)
BINS = 24  # of the items' errors, even in their square roots
PENDING = 0.5  # the share of an item's error that a pending request is taken to leave
FREE = 1e-3  # the units that a free label counts as


@compiled
class Summary(NamedTuple):
    """Call `survey`, then `set_money`, and describe a worker and an item before their pair."""

    cost_weight: float
    """In right labels for a tick."""
    reads_capacity: bool
    """Simulated coin workers all have the same, so no agent learns what it means for them."""
    availability: Availability
    prices: Prices
    reader: Reader
    items: np.ndarray
    workers: np.ndarray
    leaders: np.ndarray
    """Per role: the two workers of the highest skill, or -1."""
    above: np.ndarray
    """Per edge of a bin: the items whose error was higher at the last survey."""
    totals: np.ndarray

    @subroutine
    def begin(self, obs: np.ndarray) -> None:
        availability, totals = self.availability, self.totals[0]
        self.prices.begin(obs)
        self.reader.reset()
        totals.answers, totals.unit, totals.dearest = 0.0, 1.0, 1.0
        totals.unasked = len(self.items)
        for item in range(len(self.items)):
            state = self.items[item]
            state.answers, state.pending, state.discount = 0.0, 0, 1.0
        for worker in range(len(self.workers)):
            price, own = 1.0 * self.prices.ticks[worker], self.workers[worker]
            own.answers, own.left = 0.0, 0.0 if self.reads_capacity else math.inf
            totals.dearest = max(totals.dearest, price)
            totals.unit = max(totals.unit, price * (self.reader.role(worker) != EXPERT))
        for slot in range(len(availability.actions)):
            left = availability.capacity[slot] * (not availability.barred[slot])
            self.workers[availability.worker_of(slot)].left += left

    def named(self, worker: int) -> int:
        """Where an action names no worker, all count as one."""
        return max(worker, 0) if self.availability.width > 1 else 0

    def note_request(self, item: int, worker: int) -> None:
        self.totals[0].unasked -= self.items[item].answers == 0
        self.items[item].answers += 1
        self.items[item].pending += 1
        self.items[item].discount *= 0.0 if self.reader.role(worker) == EXPERT else PENDING
        self.workers[worker].answers += 1
        self.workers[worker].left -= 1
        self.totals[0].answers += 1
        self.reader.note_request(item, worker)

    def learn(self, item: int, worker: int, label: int) -> bool:
        own = self.items[item]
        own.pending -= 1
        own.discount = own.discount / PENDING if own.pending else 1.0
        return self.reader.learn(item, worker, label)

    @subroutine
    def find_leaders(self) -> None:
        for role in range(len(self.leaders)):
            self.leaders[role, 0] = self.leaders[role, 1] = -1
        for worker in range(len(self.workers)):
            own, best = self.workers[worker], self.leaders[self.reader.role(worker)]
            own.skill, own.sd = self.reader.skill(worker)
            if best[0] < 0 or own.skill > self.workers[best[0]].skill + TIE:
                best[0], best[1] = worker, best[0]
            elif best[1] < 0 or own.skill > self.workers[best[1]].skill + TIE:
                best[1] = worker

    def place_of(self, error: float) -> tuple[int, float]:
        place = min(math.sqrt(error), 0.999) * BINS
        return int(place), place - int(place)

    @subroutine
    def survey(self) -> None:
        """Compare all items, and all workers."""
        for edge in range(BINS + 1):
            self.above[edge] = 0.0
        for item in range(len(self.items)):
            self.above[self.place_of(self.reader.error(item) * self.items[item].discount)[0]] += 1
        for edge in range(BINS - 1, -1, -1):
            self.above[edge] += self.above[edge + 1]
        self.find_leaders()

    def set_money(self, remaining: int) -> None:
        totals, n_items = self.totals[0], len(self.items)
        totals.remaining = max(1.0 * remaining, 1.0)
        totals.money = min(log(totals.remaining / (totals.unit * n_items) + 0.05), 3.0)
        totals.effort = min(log(totals.answers / n_items + 0.3), 3.0) - 1
        needed = totals.unasked * totals.unit / totals.remaining
        totals.spare = max(1 - needed, 0.0) * totals.unasked / n_items

    @subroutine
    def describe_item(self, item: int, row: np.ndarray) -> None:
        totals, own, out = self.totals[0], self.items[item], row[OWN_ITEM:]
        self.reader.describe_item(item, own.discount, row)
        error = self.reader.error(item) * own.discount
        edge, share = self.place_of(error)
        ahead = self.above[edge] + share * (self.above[edge + 1] - self.above[edge])
        # Whether the money would reach this item, at the highest price for each less certain one.
        needed = (ahead + 0.5) * totals.dearest
        out[0], out[1] = log(error + 1e-3) + 2, 5 * error - 1
        out[2], out[3] = 4 * own.answers / (own.answers + 4) - 2, 1.0 * (own.answers == 0)
        out[4], out[5], out[6] = (
            4 * needed / (needed + totals.remaining) - 2,
            totals.money,
            totals.effort,
        )
        # Early in a generous budget, a second answer about an item also tests its workers.
        spare = 4 * totals.spare * (own.answers > 0)
        out[7], out[8] = spare * (out[2] + 2), spare * out[0]

    @subroutine
    def describe_worker(self, worker: int, row: np.ndarray) -> None:
        totals, own, out = self.totals[0], self.workers[worker], row[ITEM_WIDTH + OWN_WORKER :]
        self.reader.describe_worker(worker, row[ITEM_WIDTH:])
        best = self.leaders[self.reader.role(worker)]
        other = best[1] if best[0] == worker else best[0]
        rival = self.workers[other if other >= 0 else worker]
        gap = own.skill - rival.skill
        z = max(min(gap / math.sqrt(own.sd * own.sd + rival.sd * rival.sd + 1e-4), 3.0), -3.0)
        price = max(1.0 * self.prices.ticks[worker], FREE * totals.unit)
        later = min(log(1 + max(min(own.left, totals.remaining / price), 0.0)), 7.0)
        own.promise = own.sd * exp(-z * z / 2) * later
        out[0], out[1] = log(price / totals.unit), 4 * own.answers / (own.answers + 20) - 1.5
        out[2], out[3], out[4] = later / 2 - 2, 5 * own.skill - 3, 10 * own.sd - 2
        out[5], out[6], out[7], out[8], out[9] = 5 * gap, z, 2 * own.promise - 1, 0.0, 0.0

    def describe_pair(self, item: int, worker: int) -> Pair:
        return self.reader.describe_pair(item, worker, self.workers[worker].promise)

    def describe_stop(self, row: np.ndarray) -> None:
        """Stopping has the last two of a worker's inputs to itself."""
        for n in range(len(row)):
            row[n] = 0.0
        row[ITEM_WIDTH + WORKER_WIDTH - 2] = 2.0
        row[ITEM_WIDTH + WORKER_WIDTH - 1] = log(self.cost_weight * self.totals[0].unit + 1e-6) + 3


@jit
def describe(
    summary: Summary, obs: np.ndarray, history: np.ndarray, remaining: int, out: np.ndarray
) -> None:
    """Fill `out` with a row for each slot, and a last for stopping.

    An episode begins with `obs`, unless that is empty, and goes on with the answers of `history`.
    """
    availability = summary.availability
    if len(obs):
        summary.begin(obs)
    for n in range(len(history)):
        worker = summary.named(history[n, 1])
        summary.note_request(history[n, 0], worker)
        summary.learn(history[n, 0], worker, history[n, 2])
    summary.survey()
    summary.set_money(remaining)
    rows = np.zeros((len(summary.workers) + 1, out.shape[1]))
    for worker in range(len(summary.workers)):
        summary.describe_worker(worker, rows[worker])
    row = rows[len(summary.workers)]
    for item in range(len(summary.items)):
        summary.describe_item(item, row)
        for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
            worker = availability.worker_of(slot)
            pair = summary.describe_pair(item, worker)
            for n in range(FIRST_PAIR):
                out[slot, n] = row[n] if n < ITEM_WIDTH else rows[worker, n]
            for n in range(len(pair)):
                out[slot, FIRST_PAIR + n] = pair[n]
    summary.describe_stop(row)
    for n in range(len(row)):
        out[len(out) - 1, n] = row[n]


def summary_of(problem: Problem, of_market: bool = False) -> Summary:
    """An agent `of_market` reads coins and workers as it does a market."""
    availability = availability_of(problem)
    coins = needs.coins_and_workers(problem) and not of_market
    return Summary(
        problem.cost_weight / problem.ticks_per_unit,
        bool(availability.limited) and not coins,
        availability,
        prices_of(problem),
        coin_reader(problem) if coins else market_reader(problem),
        np.zeros(problem.n_items, ITEM),
        np.zeros(availability.width, WORKER),
        np.zeros((len(KINDS), 2), np.int64),
        np.zeros(BINS + 1),
        np.zeros(1, TOTALS),
    )
