"""`voi`: the (item, worker) whose answer promises the most right labels for its price."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.checks import number, whole
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of
from crowd_env.errors import InputError
from crowd_env.jit import compiled, exp, record, subroutine
from crowd_env.models.annotators.online import REFITS, OnlineModel, online_for
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking
from crowd_policies.voi.value import PRIOR_ANSWERS, AnswerValue, answer_value

ITEM = record(value="f8", discount="f8", pending="i8", stale="?")
WORKER = record(left="f8", tie_breaker="f8")
PROGRESS = record(refitted="?", n_stale="i8", expert_threshold="f8", mean_error="f8")
FEW_LABELS = 50  # a worker with fewer still to give is hardly worth getting to know
NEARLY, MOST_TRIES = 0.97, 12  # a search ends this near to the best ranked value, or this late
REPLAY_REFITS = 24  # real crowds have many strangers, and few episodes are played on them
FREE = 1e-3  # the ticks that a free label counts as
LATER_SHARE = 0.1  # of the remaining money, the most that one worker is expected to get


class Options(NamedTuple):
    exploration: float
    testing: float
    robustness: float
    cost_weight: float
    """Right labels for a tick, under which a label is not worth its price."""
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
    votes: np.ndarray
    """Items by classes: the answers of workers who are in no group."""
    workers: np.ndarray
    stale: np.ndarray
    """The items whose place in the ranking is out of date."""
    progress: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.value.online.reset()
        for item in range(len(self.items)):
            for k in range(self.votes.shape[1]):
                self.votes[item, k] = 0
        self.start(seed)

    @subroutine
    def start(self, seed: int) -> None:
        """Go on from the model as it stands, with no request pending."""
        availability = self.availability
        self.ranking.generator.seed(seed)
        self.progress[0].refitted, self.progress[0].n_stale = True, 0
        for item in range(len(self.items)):
            self.items[item].stale = False
            self.clear_pending(item)
        for worker in range(len(self.workers)):
            self.value.pending[worker] = 0
            self.workers[worker].left = 0 if availability.limited else math.inf
            self.workers[worker].tie_breaker = 1 + 1e-6 * self.ranking.generator.random()
        for slot in range(len(availability.actions)):
            worker = availability.split(availability.action_of(slot))[1]
            self.workers[worker].left += availability.left[0, slot]

    def clear_pending(self, item: int) -> None:
        self.items[item].discount, self.items[item].pending = 1.0, 0
        for group in range(self.pending.shape[1]):
            self.pending[item, group] = 0

    def mark_stale(self, item: int) -> None:
        if not self.items[item].stale:
            self.items[item].stale, self.stale[self.progress[0].n_stale] = True, item
            self.progress[0].n_stale += 1

    def asked(self, worker: int) -> int:
        """The row of `value.matrices` for a request."""
        return worker if self.availability.width > 1 else len(self.workers)

    def separation(self, item: int, worker: int) -> tuple[float, float]:
        """`value.of`, less what a pending answer from the worker's own group will tell."""
        gain, separation = self.value.of(item, worker)
        group = self.value.group_of(worker)
        if self.items[item].pending and group >= 0:
            separation /= (1 + self.pending[item, group]) ** 3
        return 0.0 if self.items[item].pending else gain, separation

    @subroutine
    def note_request(self, item: int, worker: int) -> None:
        """n answers leave an error of about B^n, so each pending one discounts the item by B."""
        worker, own = self.asked(worker), self.items[item]
        if worker < len(self.workers):
            self.workers[worker].left -= 1
        if self.options.answers_at_once:
            return
        if self.progress[0].refitted:
            self.value.read_workers()
        self.value.focus(item)
        own.discount *= math.sqrt(1 - self.separation(item, worker)[1])
        own.pending += 1
        if worker < len(self.workers):
            self.value.pending[worker] += 1
            self.value.read_worker(worker)
        if self.value.group_of(worker) >= 0:
            self.pending[item, self.value.group_of(worker)] += 1
        self.mark_stale(item)

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> None:
        worker = max(worker, 0)  # unknown workers count as one
        if self.value.online.schedule[0].answers >= len(self.value.online.model.state.label):
            raise InputError("This policy was built for a smaller budget. Make one for this one.")
        self.progress[0].refitted |= self.value.online.update(item, worker, label)
        self.value.pending[worker] -= self.value.pending[worker] > 0
        self.value.read_worker(worker)
        self.votes[item, label] += self.value.group_of(worker) < 0
        self.clear_pending(item)
        self.mark_stale(item)

    def vote_error(self, item: int) -> float:
        """About the chance that more answers would overturn the plain vote, for each answer so far.

        The model takes a long lead to be certain, however small it is beside the answers.
        """
        first = second = total = 0
        for k in range(self.votes.shape[1]):
            votes = self.votes[item, k]
            first, second, total = max(first, votes), max(second, min(first, votes)), total + votes
        return exp(-((first - second) ** 2) / (2.0 * (first + second + 2))) / (2 * total + 2)

    def test_value(self, worker: int, error: float, remaining: int) -> float:
        """What the answer teaches of the worker: more on a surer item, for a stranger, for one
        who can give many more, and while many errors are left to put right."""
        if worker == len(self.workers):
            return 0.0
        known = self.value.online.overlaps[worker] + self.value.pending[worker] + PRIOR_ANSWERS
        later = LATER_SHARE * remaining / max(self.prices.ticks[worker], 1)
        size = self.votes.shape[1]
        lead = max(1 - error * size / (size - 1), 0.0)
        later = min(self.workers[worker].left, later)
        error = min(self.progress[0].mean_error, self.progress[0].expert_threshold)
        room = error * later * later / (later + FEW_LABELS)
        return self.options.testing * lead * lead * room / (known * known)

    @subroutine
    def best_request(self, item: int, remaining: int) -> tuple[float, int]:
        """The highest value for a tick among the item's requests, and its worker, or -1."""
        availability, value = self.availability, self.value
        error, best, chosen = value.focus(item), -1.0, -1
        robust = self.options.robustness * self.vote_error(item)
        # An item that will go to an expert anyway gains less from cheaper answers.
        kept = min(self.progress[0].expert_threshold / (error + 1e-300), 1.0)
        for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
            if not self.prices.can_buy(availability, slot, remaining):
                continue
            worker = availability.split(availability.action_of(slot))[1]
            row = self.asked(worker)
            gain, separation = self.separation(item, row)
            gain = max(gain, error * separation)
            if not value.is_expert(row):
                if value.group_of(row) < 0:
                    gain += robust * value.separation[row] + self.test_value(row, error, remaining)
                gain *= kept
            gain *= self.workers[worker].tie_breaker / max(self.prices.ticks[worker], FREE)
            if gain > best or chosen < 0:
                best, chosen = gain, worker
        return best * self.items[item].discount, chosen

    @subroutine
    def find_expert_threshold(self, remaining: int) -> float:
        """The probability of error above which the money would last for an expert on every item."""
        price, online = math.inf, self.value.online
        for worker in range(len(self.workers) * (self.availability.width > 1)):
            if self.value.is_expert(worker) and self.workers[worker].left > 0:
                price = min(price, self.prices.ticks[worker])
        low, high = 0.0, 1.0
        for _ in range(10 if price <= remaining else 0):
            middle, above = (low + high) / 2, 0
            for item in range(len(self.items)):
                above += 1 - online.confidence(item) > middle
            low, high = (middle, high) if above * price > remaining else (low, middle)
        return high

    def rank(self, item: int, remaining: int) -> tuple[float, int]:
        value, worker = self.best_request(item, remaining)
        self.items[item].value = value
        self.ranking.change(item, value, worker >= 0)
        return value, worker

    def refresh(self, remaining: int) -> None:
        progress = self.progress[0]
        for n in range(progress.n_stale):
            self.items[self.stale[n]].stale = False
        if progress.refitted:
            self.value.read_workers()
            progress.mean_error = 1.0
            for item in range(len(self.items)):
                progress.mean_error -= self.value.online.confidence(item) / len(self.items)
            progress.expert_threshold = self.find_expert_threshold(remaining)
        for n in range(len(self.items) if progress.refitted else progress.n_stale):
            self.rank(n if progress.refitted else self.stale[n], remaining)
        progress.refitted, progress.n_stale = False, 0

    def best_of_ranking(self, remaining: int) -> tuple[int, int, float]:
        """Lazy greedy (Minoux 1978): workers and money have changed since items were ranked."""
        best_item, best_worker, best_value, item, tries = -1, -1, -1.0, -1, 0
        while item != self.ranking.best():
            item, tries = self.ranking.best(), tries + 1
            ranked = self.items[item].value
            value, worker = self.rank(item, remaining)
            if worker >= 0 and (best_worker < 0 or value > best_value):
                best_item, best_worker, best_value = item, worker, value
            worthwhile = best_worker >= 0 and best_value >= self.options.cost_weight
            if worthwhile and (best_value >= NEARLY * ranked or tries >= MOST_TRIES):
                break
        return best_item, best_worker, best_value

    @subroutine
    def choose(self, remaining: int) -> int:
        self.refresh(remaining)
        availability, generator = self.availability, self.ranking.generator
        item, worker, value = self.best_of_ranking(remaining)
        if worker < 0 or value < self.options.cost_weight:
            return availability.stop_action()
        if generator.random() < self.options.exploration:
            other = generator.integer(len(self.items))
            if availability.is_open(0, availability.slot_of(other, worker)):
                item = other
        return availability.join(item, worker)


def make_voi(
    online: OnlineModel,
    availability: Availability,
    prices: Prices,
    cost_weight: float = 0.0,
    optimism: float = 0.3,
    testing: float = 0.8,
    exploration: float = 0.02,
    robustness: float = 0.1,
    answers_at_once: bool = False,
) -> Voi:
    """`cost_weight` is in right labels for a unit of money. `build` tells of the others."""
    (n_items, n_classes), n_groups = online.probabilities.shape, online.model.state.views.shape[1]
    options = Options(
        number("exploration", exploration, 0, 1),
        number("testing", testing, 0, 100),
        number("robustness", robustness, 0, 100),
        cost_weight / prices.per_unit,
        answers_at_once,
    )
    return Voi(
        options,
        availability,
        prices,
        answer_value(online, number("optimism", optimism, 0, 2)),
        make_ranking(n_items),
        np.zeros(n_items, ITEM),
        np.zeros((n_items, n_groups), np.int32),
        np.zeros((n_items, n_classes), np.int64),
        np.zeros(len(online.answers), WORKER),
        np.zeros(n_items, np.int64),
        np.zeros(1, PROGRESS),
    )


def build(
    problem: Problem,
    optimism: float = 0.3,
    testing: float = 0.8,
    exploration: float = 0.02,
    robustness: float = 0.1,
    refits: int | None = None,
) -> CompiledPolicy:
    """It stops where a label is not worth the problem's `cost_weight` times its price.

    A worker with n answers is forgiven a share `optimism` / sqrt(n + 4) of their errors, and
    `testing` scales the worth of getting to know them. A share `exploration` of the requests goes
    to a random item, so that a wrong fit can be found out. `robustness` weighs the uncertainty of
    a plain vote beside the model's. A refit waits for the overlapping answers to grow by one in
    `refits`.
    """
    if refits is None:
        refits = REPLAY_REFITS if problem.replay else REFITS
    online = online_for(problem, whole("refits", refits, high=10_000))
    parts = online, availability_of(problem), prices_of(problem), problem.cost_weight
    kernel = make_voi(*parts, optimism, testing, exploration, robustness, problem.round_size == 1)
    return CompiledPolicy(problem, kernel)
