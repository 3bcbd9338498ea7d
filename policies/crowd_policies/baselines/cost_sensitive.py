"""Cost-sensitive uncertainty sampling: how methods that were published without prices meet them."""

import math
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.presence import comes_and_goes
from crowd_env.core.problem import Problem, availability_of
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, log, shares, subroutine
from crowd_policies.baselines.votes import Agreement, make_agreement
from crowd_policies.runtime.prices import Prices, prices_of
from crowd_policies.runtime.ranking import Ranking, make_ranking

FREE = 1e-3  # the ticks that a free label counts as
SETTLED = 1e3  # taken off the log uncertainty of an item that an expert was asked about


@compiled
@shares("is_expert", "comes_back")
class CostSensitive(NamedTuple):
    """Items rank by uncertainty over their cheapest open price, workers by value over price."""

    availability: Availability
    prices: Prices
    ranking: Ranking
    agreement: Agreement
    is_expert: np.ndarray
    comes_back: np.ndarray
    """Whether a worker's price counts while they are away."""
    settled: np.ndarray
    values: np.ndarray
    """By worker: the value for a tick at the last choice. A negative one is not asked."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.prices.begin(obs)
        self.ranking.begin(seed)
        self.agreement.begin()
        for item in range(len(self.settled)):
            self.settled[item] = False
            self.rank_by_margin(item)

    def note_request(self, item: int, worker: int) -> None:
        self.settled[item] |= self.is_expert[worker]
        self.agreement.votes.pending[item] += 1
        self.rank_by_margin(item)

    def learn(self, item: int, worker: int, label: int) -> None:
        self.agreement.learn(item, worker, label)
        self.rank_by_margin(item)

    def rank_by_margin(self, item: int) -> None:
        self.rank(item, -self.agreement.votes.margin(item))

    @subroutine
    def rank(self, item: int, log_uncertainty: float) -> None:
        """An item that is all masked for now ranks by the price that it would have."""
        availability, lowest, lowest_open = self.availability, math.inf, math.inf
        for slot in availability.slots_of(item):
            if availability.has_left(0, slot):
                worker = availability.worker_of(slot)
                lowest = min(lowest, self.prices.ticks[worker])
                if self.comes_back[worker] or availability.is_open(0, slot):
                    lowest_open = min(lowest_open, self.prices.ticks[worker])
        price = lowest_open if lowest_open < math.inf else lowest
        score = log_uncertainty - log(max(price, FREE)) - SETTLED * self.settled[item]
        self.ranking.change(item, score, price < math.inf)

    def action_for(self, item: int, remaining: int) -> int:
        """Any action of an item for which a label can be bought."""
        offers = self.prices.offers(self.availability, item, item + 1, remaining)
        return self.availability.join(item, 0) if offers else -1

    def choose(self, method: Any, remaining: int) -> int:
        """The first item, and its worker of the highest `method.value(worker)` for a tick."""
        availability, action = self.availability, self.ranking.first_action(self, remaining)
        if action == availability.stop_action():
            return action
        item = availability.split(action)[0]
        for slot in availability.slots_of(item):
            worker = availability.worker_of(slot)
            value = method.value(worker) * (1 + 1e-9 * self.ranking.generator.random())  # for ties
            self.values[worker] = value / max(self.prices.ticks[worker], FREE)
        return availability.join(item, self.best_worker(item, remaining))

    @subroutine
    def best_worker(self, item: int, remaining: int) -> int:
        """The open and affordable worker of the highest value, or -1."""
        availability, best, chosen = self.availability, 0.0, -1
        for slot in availability.slots_of(item):
            worker = availability.worker_of(slot)
            if self.values[worker] >= best and self.prices.can_buy(availability, slot, remaining):
                best, chosen = self.values[worker], worker
        return chosen


def cost_sensitive(problem: Problem) -> CostSensitive:
    return CostSensitive(
        availability_of(problem),
        prices_of(problem),
        make_ranking(problem.n_items, random_ties=True),
        make_agreement(problem),
        (problem.roster or people(problem.n_workers)).kind == EXPERT,
        comes_and_goes(problem),
        np.zeros(problem.n_items, bool),
        np.zeros(problem.n_workers),
    )
