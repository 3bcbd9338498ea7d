"""The graph network's greedy policy, compiled. `graph.py` has the same function for torch.

Items keep their best logit in a ranking. A decision scores again those that changed and those at
the top; all are scored again when the reader asks for it, and when the money has halved.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_agents.features.layout import FIRST_PAIR, ITEM_WIDTH, WIDTH, Pair
from crowd_agents.features.market_reader import MarketReader
from crowd_agents.features.summary import Summary, summary_of
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_env.jit import compiled, record, shares, subroutine
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking

BIAS, OUTPUT = WIDTH, WIDTH + 1  # the rows of the weights after those of the inputs
SLACK = 0.1  # an item whose old logit is within this of the best new one is not scored again
PATIENCE = 3  # in a market, nor is one after so many others whose answers have not changed
TIE = 1e-4  # at most this is added to logits, so that the order of a file breaks no tie
PROGRESS = record(rescore_at="i8", asked="i8")
AT_ONCE = 2**62  # for `rescore_at`, which is in remaining ticks


@compiled
@shares("weights", "row", "item_units")
class GraphKernel(NamedTuple):
    """A policy's `Kernel`."""

    weights: np.ndarray
    """A column for each hidden unit."""
    patience: int
    availability: Availability
    summary: Summary
    ranking: Ranking
    logits: np.ndarray
    """Each item's best, when it was last scored."""
    item_tie_breakers: np.ndarray
    worker_tie_breakers: np.ndarray
    """With the item's, what is added to a logit throughout an episode."""
    worker_units: np.ndarray
    """Each worker's part in the input of the hidden units."""
    item_units: np.ndarray
    row: np.ndarray
    progress: np.ndarray

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.summary.begin(obs)
        self.ranking.begin(seed)
        for item in range(len(self.item_tie_breakers)):
            self.item_tie_breakers[item] = TIE * self.ranking.generator.random() / 2
        for worker in range(len(self.worker_tie_breakers)):
            self.worker_tie_breakers[worker] = TIE * self.ranking.generator.random() / 2
        self.progress[0].rescore_at = AT_ONCE

    def note_request(self, item: int, worker: int) -> None:
        self.progress[0].asked = self.summary.named(worker)
        self.summary.note_request(item, self.progress[0].asked)
        self.place(item, math.inf)

    def learn(self, item: int, worker: int, label: int) -> None:
        if self.summary.learn(item, self.summary.named(worker), label):
            self.progress[0].rescore_at = AT_ONCE
        self.place(item, math.inf)

    @subroutine
    def place(self, item: int, logit: float) -> None:
        self.logits[item] = logit
        self.ranking.change(item, logit, True)

    @subroutine
    def project(self, first: int, last: int, units: np.ndarray) -> None:
        """The part of these inputs in the hidden units. The workers' part has the bias."""
        for unit in range(len(units)):
            units[unit] = self.weights[BIAS, unit] * (first > 0)
        for n in range(first, last):
            value, weights = self.row[n], self.weights[n]
            for unit in range(len(units)):
                units[unit] += value * weights[unit]

    def read_worker(self, worker: int) -> None:
        self.summary.describe_worker(worker, self.row)
        self.project(ITEM_WIDTH, FIRST_PAIR, self.worker_units[worker])

    def logit(self, worker_units: np.ndarray, pair: Pair) -> float:
        weights, total = self.weights, 0.0
        for unit in range(len(worker_units)):
            z = self.item_units[unit] + worker_units[unit]
            for n in range(len(pair)):
                z += pair[n] * weights[FIRST_PAIR + n, unit]
            total += weights[OUTPUT, unit] * (z + abs(z) if unit else 2 * z)
        return total / 2

    @subroutine
    def score(self, item: int, remaining: int) -> tuple[float, int]:
        """The highest logit among the item's requests, and its worker, or -1."""
        summary, availability, best, chosen = self.summary, self.availability, -math.inf, -1
        summary.describe_item(item, self.row)
        self.project(0, ITEM_WIDTH, self.item_units)
        for slot in range(availability.first_slot(item), availability.first_slot(item + 1)):
            worker = availability.action_of(slot) - item * availability.width
            if availability.is_open(0, slot) and summary.prices.ticks[worker] <= remaining:
                logit = self.logit(self.worker_units[worker], summary.describe_pair(item, worker))
                logit += self.item_tie_breakers[item] + self.worker_tie_breakers[worker]
                if logit > best:
                    best, chosen = logit, worker
        self.place(item, best if chosen >= 0 else math.inf)
        if chosen < 0:
            self.ranking.drop(item, availability.may_reopen(item))
        return best, chosen

    def stop_logit(self) -> float:
        """The agent may stop early only where money has a worth of its own."""
        if self.summary.cost_weight == 0:
            return -math.inf
        self.summary.describe_stop(self.row)
        self.project(0, ITEM_WIDTH, self.item_units)
        self.project(ITEM_WIDTH, FIRST_PAIR, self.worker_units[-1])
        return self.logit(self.worker_units[-1], (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0))

    def refresh(self, remaining: int) -> None:
        summary, progress = self.summary, self.progress[0]
        summary.set_money(remaining)
        if remaining > progress.rescore_at:
            summary.find_leaders()
            leaders = summary.leaders[summary.reader.role(progress.asked)]
            for worker in range(len(summary.workers)):
                if worker == progress.asked or worker == leaders[0] or worker == leaders[1]:
                    self.read_worker(worker)
            return
        summary.survey()
        for worker in range(len(summary.workers)):
            self.read_worker(worker)
        for item in range(len(self.logits)):
            self.score(item, remaining)
        progress.rescore_at = remaining // 2

    @subroutine
    def choose(self, remaining: int) -> int:
        self.ranking.restore(self.availability)
        self.refresh(remaining)
        best, action = self.stop_logit(), self.availability.stop_action()
        tries = 0
        while not self.ranking.all_closed() and self.logits[self.ranking.best()] > best + SLACK:
            item = self.ranking.best()
            tries += self.logits[item] < math.inf
            if tries > self.patience and action != self.availability.stop_action():
                break
            logit, worker = self.score(item, remaining)
            if logit > best:
                best, action = logit, self.availability.join(item, worker)
        return action


def graph_kernel(problem: Problem, weights: np.ndarray, of_market: bool = False) -> GraphKernel:
    if not np.isfinite(weights).all():
        raise InputError("The network's weights are not finite. Train at a lower learning_rate.")
    summary, hidden = summary_of(problem, of_market), weights.shape[1]
    return GraphKernel(
        np.array(weights, np.float64, order="C"),
        PATIENCE if isinstance(summary.reader, MarketReader) else problem.n_items,
        summary.availability,
        summary,
        make_ranking(problem.n_items),
        np.zeros(problem.n_items),
        np.zeros(problem.n_items),
        np.zeros(len(summary.workers)),
        np.zeros((len(summary.workers) + 1, hidden)),
        np.zeros(hidden),
        np.zeros(WIDTH),
        np.zeros(1, PROGRESS),
    )


def graph_agent(problem: Problem, weights: np.ndarray, of_market: bool = False) -> CompiledPolicy:
    """Like a built-in policy, it learns each answer from `info`, and so needs no wrapper."""
    return CompiledPolicy(problem, graph_kernel(problem, weights, of_market), interpretable=False)
