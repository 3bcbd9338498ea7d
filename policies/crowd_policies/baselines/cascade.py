"""`cascade`: the cheapest kind of worker labels all, and the closest votes go to the next kind."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.presence import comes_and_goes
from crowd_env.core.problem import Problem, availability_of
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, record, shares, subroutine
from crowd_policies.baselines.votes import Votes, make_votes
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking

TIER = record(price="f8", place="i8", weight="f8")
SETTLED = -1e300  # the score of an item that an expert was asked about
STAGE = record(number="i8", reserve="i8")


@compiled
@shares("tier", "is_expert", "worth_waiting")
class Cascade(NamedTuple):
    """A stage for each kind, by rising mean price, and then a second pass for money left over."""

    availability: Availability
    prices: Prices
    ranking: Ranking
    votes: Votes
    tier: np.ndarray
    """Each worker's kind, as an index of `tiers`."""
    is_expert: np.ndarray
    worth_waiting: np.ndarray
    """For each tier, whether its workers come and go."""
    tiers: np.ndarray
    """`weight` is that of an answer in the vote."""
    settled: np.ndarray
    """Whether an expert was asked about the item."""
    stage: np.ndarray
    """`reserve` is the ticks that are kept for dearer kinds."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.ranking.begin(seed)
        self.votes.begin()
        self.settled[:] = False
        self.sort_tiers()
        self.start_stage(0, 0)

    def sort_tiers(self) -> None:
        tiers = self.tiers
        for n in range(len(tiers)):
            total = members = 0.0
            for worker in range(len(self.tier)):
                total += 1.0 * self.prices.ticks[worker] * (self.tier[worker] == n)
                members += self.tier[worker] == n
            tiers[n].price, tiers[n].place, tiers[n].weight = total / members, 0, 1.0
            for other in range(n):
                tiers[other if tiers[other].price > tiers[n].price else n].place += 1

    @subroutine
    def start_stage(self, number: int, remaining: int) -> None:
        """The dearer kinds share equally what the first has left. One answer of each weighs as
        much as all the cheaper ones on any item, so that it overrides them."""
        later, heaviest = len(self.tiers) - 1 - number, 1.0
        self.stage[0].number = number
        self.stage[0].reserve = remaining // (later + 1) * later if later > 0 else 0
        for item in range(len(self.settled)):
            self.rank(item)
            total = self.votes.pending[item]
            for k in range(self.votes.counts.shape[1]):
                total += self.votes.counts[item, k]
            heaviest = max(heaviest, total)
        for n in range(len(self.tiers)):
            if self.tiers[n].place == number:
                self.tiers[n].weight = heaviest

    @subroutine
    def rank(self, item: int) -> None:
        self.ranking.change(item, SETTLED if self.settled[item] else -self.votes.margin(item), True)

    def note_request(self, item: int, worker: int) -> None:
        self.votes.pending[item] += self.tiers[self.tier[worker]].weight
        self.settled[item] |= self.is_expert[worker]
        self.rank(item)

    def learn(self, item: int, worker: int, label: int) -> None:
        self.votes.add(item, label, self.tiers[self.tier[worker]].weight)
        self.rank(item)

    def cheapest_action(self, item: int, money: int, place: int) -> int:
        """Among the workers of the kind in this place, or all for -1. Ties are drawn at random."""
        availability, lowest, chosen = self.availability, math.inf, -1
        for slot in availability.slots_of(item):
            worker = availability.worker_of(slot)
            in_stage = place < 0 or self.tiers[self.tier[worker]].place == place
            if in_stage and self.prices.can_buy(availability, slot, money):
                price = self.prices.ticks[worker] + self.ranking.generator.random()
                if price < lowest:
                    lowest, chosen = price, availability.action_of(slot)
        return chosen

    @subroutine
    def best_action(self, money: int, place: int) -> int:
        """The `cheapest_action` of the first item that has one, or -1."""
        while not self.ranking.all_closed():
            item = self.ranking.best()
            action = self.cheapest_action(item, money, place)
            if action >= 0:
                return action
            self.ranking.drop(item, self.availability.may_reopen(item))
        return -1

    def is_waiting(self, money: int, place: int) -> bool:
        """Whether the stage lacks only its people, who will be back."""
        for n in range(len(self.tiers)):
            if self.tiers[n].place == place and self.worth_waiting[n]:
                return self.ranking.dropped[0] > 0 and self.tiers[n].price <= money
        return False

    def choose(self, remaining: int) -> int:
        stage, n_tiers = self.stage[0], len(self.tiers)
        if self.availability.has_reopened() and stage.number >= n_tiers:
            self.start_stage(n_tiers, remaining)
        self.ranking.restore(self.availability)
        while stage.number < 2 * n_tiers:
            money, place = remaining - stage.reserve, stage.number % n_tiers
            action = self.best_action(money, place)
            if action < 0 and self.is_waiting(money, place):
                self.ranking.restore_all()
                action = self.best_action(remaining, -1)
                price = self.prices.ticks[self.availability.split(max(action, 0))[1]]
                stage.reserve -= min(price, stage.reserve)
            if action >= 0:
                return action
            self.start_stage(stage.number + 1, remaining)
        return self.availability.stop_action()


def build(problem: Problem) -> CompiledPolicy:
    """Within a kind, the item with the smallest vote margin goes to the cheapest worker."""
    kind = (problem.roster or people(problem.n_workers)).kind
    kinds, tier = np.unique(kind, return_inverse=True)
    kernel = Cascade(
        availability_of(problem),
        prices_of(problem),
        make_ranking(problem.n_items, random_ties=True),
        make_votes(problem),
        tier,
        kind == EXPERT,
        np.isin(kinds, kind[comes_and_goes(problem)]),
        np.zeros(len(kinds), TIER),
        np.zeros(problem.n_items, bool),
        np.zeros(1, STAGE),
    )
    return CompiledPolicy(problem, kernel)
