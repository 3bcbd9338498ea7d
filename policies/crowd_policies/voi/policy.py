"""`voi`: the (item, worker) whose answer promises the largest fall in loss for its price."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.checks import number, whole
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.errors import InputError
from crowd_env.jit import compiled, exp, log, record, subroutine
from crowd_env.models.annotators.online import REFITS, OnlineModel, online_for
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking
from crowd_policies.voi.value import AnswerValue, answer_value
from crowd_policies.voi.workers import WORKER, WorkerTests

ITEM = record(value="f8", best="f8", discount="f8", pending="i8", stale="?", lowered="?")
PROGRESS = record(refitted="?", n_stale="i8", n_lowered="i8", threshold="f8", mean_loss="f8")
NEARLY, MOST_TRIES = 0.97, 12  # a search ends this near to the best ranked value, or this late
FREE = 1e-3  # the ticks that a free label counts as
MISLED = 0.1  # how often a crowd is taken to agree on a wrong class, which only an expert finds out
OPTIMISM, TESTING, EXPLORATION = 0.3, 1.0, 0.02


class Options(NamedTuple):
    exploration: float
    misled: float
    cost_weight: float
    """Loss saved for a tick, under which a label is not worth its price."""
    answers_at_once: bool


@compiled
class Voi(NamedTuple):
    options: Options
    availability: Availability
    prices: Prices
    value: AnswerValue
    ranking: Ranking
    items: np.ndarray
    """`discount` is the share of an item's value that its pending requests should leave."""
    pending: np.ndarray
    """Item by group: the pending requests."""
    tests: WorkerTests
    tie_breakers: np.ndarray
    stale: np.ndarray
    """The items whose place in the ranking is out of date."""
    lowered: np.ndarray
    """Those that rank under their `best`, because that request is closed for now."""
    progress: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.value.online.reset()
        self.start(seed)

    @subroutine
    def start(self, seed: int) -> None:
        """Go on from the model as it stands, with no request pending."""
        progress = self.progress[0]
        self.ranking.begin(seed)
        progress.refitted, progress.n_stale, progress.n_lowered = True, 0, 0
        for item in range(len(self.items)):
            own = self.items[item]
            own.stale, own.lowered, own.discount, own.pending = False, False, 1.0, 0
            for group in range(self.pending.shape[1]):
                self.pending[item, group] = 0
        for worker in range(len(self.tie_breakers)):
            self.value.pending[worker] = 0
            self.tie_breakers[worker] = 1 + 1e-6 * self.ranking.generator.random()

    def mark_stale(self, item: int) -> None:
        if not self.items[item].stale:
            self.items[item].stale, self.stale[self.progress[0].n_stale] = True, item
            self.progress[0].n_stale += 1

    def asked(self, worker: int) -> int:
        """The row of `value.matrices` for a request."""
        return worker if self.availability.width > 1 else len(self.tie_breakers)

    def separation(self, item: int, worker: int) -> tuple[float, float]:
        """`value.of`, less what a pending answer from the worker's own group will tell."""
        gain, separation = self.value.of(worker)
        group = self.value.group_of(worker)
        if self.items[item].pending and group >= 0:
            crowded = 1.0 + self.pending[item, group]
            separation /= crowded * crowded * crowded
        return 0.0 if self.items[item].pending else gain, separation

    @subroutine
    def note_request(self, item: int, worker: int) -> None:
        """n answers leave an error of about B^n, so each pending one discounts the item by B."""
        worker, own = self.asked(worker), self.items[item]
        if worker < len(self.tie_breakers):
            self.tests.workers[worker].left -= 1
        if self.options.answers_at_once:
            return
        if self.progress[0].refitted:
            self.value.read_workers()
        self.value.focus(item)
        own.discount *= math.sqrt(1 - self.separation(item, worker)[1])
        own.pending += 1
        if worker < len(self.tie_breakers):
            self.value.pending[worker] += 1
            self.value.read_worker(worker)
        if self.value.group_of(worker) >= 0:
            self.pending[item, self.value.group_of(worker)] += 1
        self.mark_stale(item)

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> None:
        worker, own = max(worker, 0), self.items[item]  # unknown workers count as one
        if self.value.online.schedule[0].answers >= len(self.value.online.model.state.label):
            raise InputError("This policy was built for a smaller budget. Make one for this one.")
        self.progress[0].refitted |= self.value.online.update(item, worker, label)
        self.value.pending[worker] -= self.value.pending[worker] > 0
        self.value.read_worker(worker)
        if own.pending:
            own.discount = exp(log(own.discount + 1e-300) * (own.pending - 1) / own.pending)
            own.pending -= 1
            if self.value.group_of(worker) >= 0:
                self.pending[item, self.value.group_of(worker)] -= self.availability.width > 1
        self.mark_stale(item)

    @subroutine
    def rank(self, item: int, remaining: int) -> int:
        """Find the item's highest value for a tick: `value` among the open requests, and `best`
        among all that may open. Returns the worker of the first, or -1."""
        availability, value, own = self.availability, self.value, self.items[item]
        loss, chosen, progress = value.focus(item), -1, self.progress[0]
        own.value = own.best = -1.0
        size, label = value.matrices.shape[1], value.classes[0]
        lead = (value.online.probabilities[item, label] * size - 1) / (size - 1)
        tested = math.sqrt(max(lead, 0.0)) * min(progress.mean_loss, progress.threshold)
        unseen = self.options.misled * value.online.cost(value.classes[1], label)
        unseen *= not value.online.model.trusted[item]
        # An item that will go to an expert anyway gains less from cheaper answers.
        kept = min(progress.threshold / (loss + 1e-300), 1.0)
        for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
            worker = availability.worker_of(slot)
            if not availability.has_left(0, slot) or self.prices.ticks[worker] > remaining:
                continue
            row = self.asked(worker)
            gain, separation = self.separation(item, row)
            if value.is_expert(row):
                gain = max(gain, (loss + unseen) * separation)
            else:
                gain = max(gain, loss * separation) + tested * self.tests.workers[worker].worth
                gain *= kept
            gain *= own.discount * self.tie_breakers[worker] / max(self.prices.ticks[worker], FREE)
            own.best = max(own.best, gain)
            if gain > own.value and availability.is_open(0, slot):
                own.value, chosen = gain, worker
        self.ranking.change(item, own.value, chosen >= 0)
        if own.value < own.best and not own.lowered:
            own.lowered, self.lowered[self.progress[0].n_lowered] = True, item
            self.progress[0].n_lowered += 1
        return chosen

    @subroutine
    def find_threshold(self, remaining: int) -> float:
        """The expected loss above which the money would last for an expert on every item."""
        price, total, high = math.inf, 0.0, 0.0
        for worker in range(self.availability.width * (self.availability.width > 1)):
            if self.value.is_expert(worker) and self.tests.workers[worker].left > 0:
                price = min(price, self.prices.ticks[worker])
        for item in range(len(self.items)):
            loss = self.value.avoidable(item)[1]
            self.items[item].value = 0.0 if self.value.online.model.trusted[item] else loss
            total, high = total + loss, max(high, loss)
        self.progress[0].mean_loss, low = total / len(self.items), 0.0
        if price > remaining:
            return math.inf
        for _ in range(10):
            middle, above = (low + high) / 2, 0
            for item in range(len(self.items)):
                above += self.items[item].value > middle
            low, high = (middle, high) if above * price > remaining else (low, middle)
        return high

    @subroutine
    def refresh(self, remaining: int) -> None:
        """Rank again the items whose answers, model or open actions have changed."""
        progress = self.progress[0]
        for n in range(progress.n_stale):
            self.items[self.stale[n]].stale = False
        if progress.refitted:
            self.value.read_workers()
            self.tests.count_left(self.availability)
            progress.threshold = self.find_threshold(remaining)
        if self.availability.width > 1:
            self.tests.weigh(self.value, self.availability, self.prices, remaining)
        for n in range(len(self.items) if progress.refitted else progress.n_stale):
            self.rank(n if progress.refitted else self.stale[n], remaining)
        progress.refitted, progress.n_stale = False, 0
        if self.availability.has_reopened():
            for n in range(progress.n_lowered):
                own = self.items[self.lowered[n]]
                own.value, own.lowered = own.best, False
                self.ranking.change(self.lowered[n], own.best, own.best >= 0)
            progress.n_lowered = 0

    def best_of_ranking(self, remaining: int) -> tuple[int, int, float]:
        """Lazy greedy (Minoux 1978): workers and money have changed since items were ranked."""
        best_item, best_worker, best_value, item, tries = -1, -1, -1.0, -1, 0
        while item != self.ranking.best():
            item, tries = self.ranking.best(), tries + 1
            ranked = self.items[item].value
            worker = self.rank(item, remaining)
            if self.items[item].value > best_value:
                best_item, best_worker, best_value = item, worker, self.items[item].value
            worthwhile = best_value >= self.options.cost_weight
            if worthwhile and (best_value >= NEARLY * ranked or tries >= MOST_TRIES):
                break
        return best_item, best_worker, best_value

    @subroutine
    def choose(self, remaining: int) -> int:
        self.refresh(remaining)
        availability, generator = self.availability, self.ranking.generator
        item, worker, value = self.best_of_ranking(remaining)
        if value < self.options.cost_weight:
            return availability.stop_action()
        if generator.random() < self.options.exploration and not self.value.is_expert(
            self.asked(worker)
        ):
            other = generator.integer(len(self.items))
            if availability.is_open(0, availability.slot_of(other, worker)):
                item = other
        return availability.join(item, worker)


def make_voi(
    online: OnlineModel,
    availability: Availability,
    prices: Prices,
    cost_weight: float = 0.0,
    optimism: float = OPTIMISM,
    testing: float = TESTING,
    exploration: float = EXPLORATION,
    answers_at_once: bool = False,
    misled: float = MISLED,
) -> Voi:
    """`cost_weight` is in loss saved for a unit of money. `build` tells of the others."""
    n_items, n_workers = len(online.probabilities), len(online.answers)
    exploration = number("exploration", exploration, 0, 1)
    return Voi(
        Options(exploration, misled, cost_weight / prices.per_unit, answers_at_once),
        availability,
        prices,
        answer_value(online, number("optimism", optimism, 0, 2)),
        make_ranking(n_items),
        np.zeros(n_items, ITEM),
        np.zeros((n_items, len(online.model.state.members)), np.int32),
        WorkerTests(number("testing", testing, 0, 100), np.zeros(n_workers, WORKER)),
        np.zeros(n_workers),
        np.zeros(n_items, np.int64),
        np.zeros(n_items, np.int64),
        np.zeros(1, PROGRESS),
    )


def build(
    problem: Problem,
    optimism: float = OPTIMISM,
    testing: float = TESTING,
    exploration: float = EXPLORATION,
    refits: int = REFITS,
) -> CompiledPolicy:
    """It stops where a label is not worth the problem's `cost_weight` times its price.

    A worker with n answers is forgiven a share `optimism` / sqrt(n + 4) of their errors, and
    `testing` scales the worth of getting to know them. A share `exploration` of the requests to
    the crowd goes to a random item, so that a wrong fit can be found out. A refit waits for the
    overlapping answers to grow by one in `refits`.
    """
    online = online_for(problem, whole("refits", refits, high=10_000))
    parts = online, availability_of(problem), prices_of(problem), problem.cost_weight
    kernel = make_voi(*parts, optimism, testing, exploration, problem.most_pending == 1)
    return CompiledPolicy(problem, kernel)
