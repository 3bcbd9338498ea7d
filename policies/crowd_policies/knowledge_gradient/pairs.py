"""The paper's policies over (item, worker) pairs. An answer changes one row and one column."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of, compact
from crowd_env.jit import compiled, inline, natural, record, shares, subroutine
from crowd_env.models.workers.belief import WorkerBelief, weighted_gain, worker_belief
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking


@inline
def conditional_value_at_risk(chance: float, r1: float, r2: float, alpha: float) -> float:
    """CVaR: the largest q1 R1 + q2 R2 with q <= p / alpha and q1 + q2 = 1. `chance` is p1.

    It is the dual of Rockafellar and Uryasev's (2002) formula, as in Chen, Lin and Zhou (2013).
    """
    if r1 < r2:
        chance, r1, r2 = 1 - chance, r2, r1
    return r1 if chance >= alpha else weighted_gain(chance / alpha, r1, r2)


CACHE_ENTRY = record(a="f8", b="f8", c="f8", d="f8", score="f8")


@compiled
@shares("column_starts", "columns", "cache")
class PairGreedy(NamedTuple):
    alpha: float
    belief: WorkerBelief
    availability: Availability
    ranking: Ranking
    column_starts: np.ndarray
    columns: np.ndarray
    """The slots, worker by worker."""
    cache: np.ndarray
    """Recent scores. Items, and workers, that are in the same state share them."""

    @subroutine
    def score(self, slot: int) -> float:
        if not self.availability.has_left(0, slot):
            return 0.0
        item, worker = self.availability.split(self.availability.action_of(slot))
        own, who = self.belief.items[0, item], self.belief.workers[0, worker]
        bits = np.float64(own.a + 1.7 * own.b + 2.3 * who.c + 3.1 * who.d).view(np.int64)
        found = self.cache[(bits ^ (bits >> 20) ^ (bits >> 40)) & (len(self.cache) - 1)]
        if found.a != own.a or found.b != own.b or found.c != who.c or found.d != who.d:
            chance, r1, r2 = self.belief.outcomes(0, item, worker)
            found.a, found.b, found.c, found.d = own.a, own.b, who.c, who.d
            found.score = conditional_value_at_risk(chance, r1, r2, self.alpha)
        return found.score

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.belief.reset(0, obs)
        self.ranking.begin(seed)
        for slot in range(self.availability.n_slots()):
            self.ranking.put(slot, self.score(slot), True)
        self.ranking.rebuild()

    def rescore(self, slot: int) -> None:
        self.ranking.change(slot, self.score(slot), self.availability.has_left(0, slot))

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        who = self.belief.workers[0, worker]
        c, d = who.c, who.d
        self.belief.update(0, item, worker, label)
        for slot in self.availability.slots_of(item):
            self.rescore(slot)
        if who.c != c or who.d != d:
            for place in range(self.column_starts[worker], self.column_starts[worker + 1]):
                self.rescore(natural(self.columns[place]))

    def choose(self, remaining: int) -> int:
        availability, ranking = self.availability, self.ranking
        ranking.restore(availability)
        while not ranking.all_closed():
            slot = ranking.best()
            if availability.is_open(0, slot):
                return availability.action_of(slot)
            ranking.drop(slot, True)
        return availability.stop_action()


def pair_greedy(problem: Problem, alpha: float, random_ties: bool) -> CompiledPolicy:
    availability, n_workers = availability_of(problem), problem.n_workers
    every = np.arange(0 if availability.limited else problem.n_actions, dtype=np.int32)
    workers = (availability.actions if availability.limited else every) % n_workers
    starts = np.concatenate([[0], np.bincount(workers, minlength=n_workers).cumsum()])
    columns = np.argsort(workers, kind="stable").astype(np.int32)
    priors = compact(problem.prior), compact(problem.worker_prior)
    belief = worker_belief(*priors, problem.n_items, n_workers)
    ranking, cache = make_ranking(len(workers), random_ties), np.zeros(2**12, CACHE_ENTRY)
    kernel = PairGreedy(alpha, belief, availability, ranking, starts, columns, cache)
    return CompiledPolicy(problem, kernel)
