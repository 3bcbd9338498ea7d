"""Ask about the item with the highest score, where an answer changes only that item's score."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem, availability_of, compact
from crowd_env.jit import compiled, natural, record, row_of, shares, subroutine
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.ranking import Ranking, make_ranking

NO_LIMIT = 2**62


@compiled
class ItemGreedy(NamedTuple):
    """`scores` has `begin(obs)`, `learn(item, label)` and `score(item, remaining, left)`.

    `left` is how many labels the item can still get.
    """

    scores: Any
    reach: int
    """With fewer labels than this remaining, every score depends on that number."""
    availability: Availability
    ranking: Ranking
    stale: np.ndarray
    """The item whose score is out of date, or -1 for all."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        self.scores.begin(obs)
        self.ranking.begin(seed)
        self.stale[0] = -1

    def note_request(self, item: int, worker: int) -> None:
        """Only the answer counts."""

    def learn(self, item: int, worker: int, label: int) -> None:
        self.scores.learn(item, label)
        self.stale[0] = item

    def left(self, item: int) -> int:
        availability = self.availability
        if not availability.limited:
            return NO_LIMIT
        slot = availability.slot_of(item, 0)
        return natural(availability.left[0, slot]) if slot >= 0 else 0

    @subroutine
    def rank_all(self, remaining: int) -> None:
        for item in range(self.availability.n_items):
            left = self.left(item)
            self.ranking.put(item, self.scores.score(item, remaining, left), left > 0)
        self.ranking.rebuild()

    def choose(self, remaining: int) -> int:
        item = self.stale[0]
        if item < 0 or remaining < self.reach:
            self.rank_all(remaining)
        else:
            left = self.left(item)
            self.ranking.change(item, self.scores.score(item, remaining, left), left > 0)
        if self.availability.is_narrowed():
            return self.ranking.first_action(self, remaining)
        return self.ranking.best()

    def action_for(self, item: int, remaining: int) -> int:
        return item if self.availability.is_open(0, self.availability.slot_of(item, 0)) else -1


def item_greedy(
    problem: Problem, scores: Any, reach: int = 0, random_ties: bool = False
) -> CompiledPolicy:
    ranking, stale = make_ranking(problem.n_items, random_ties), np.full(1, -1)
    kernel = ItemGreedy(scores, reach, availability_of(problem), ranking, stale)
    return CompiledPolicy(problem, kernel)


CACHE_ENTRY = record(a="f8", b="f8", horizon="i8", score="f8")


@compiled
@shares("prior", "offsets", "cache")
class CoinScores(NamedTuple):
    """Scores that depend on a coin's (a, b) and a horizon alone, computed once for each state.

    `rule` has `horizon(remaining, left)` and `value(a, b, horizon)`.
    """

    rule: Any
    prior: np.ndarray
    offsets: np.ndarray
    """Where each row of the prior has its states in the cache."""
    votes: np.ndarray
    cache: np.ndarray

    def begin(self, obs: np.ndarray) -> None:
        self.votes[:] = 0

    def learn(self, item: int, label: int) -> None:
        self.votes[item, label] += 1

    def score(self, item: int, remaining: int, left: int) -> float:
        row = row_of(self.prior, item)
        zeros, ones = natural(self.votes[item, 0]), natural(self.votes[item, 1])
        a, b = self.prior[row, 0] + ones, self.prior[row, 1] + zeros
        horizon = self.rule.horizon(remaining, left)
        place = self.offsets[row] + 509 * ones + zeros + 40_529 * horizon
        found = self.cache[place & (len(self.cache) - 1)]
        if found.a != a or found.b != b or found.horizon != horizon:
            found.score = self.rule.value(a, b, horizon)
            found.a, found.b, found.horizon = a, b, horizon
        return found.score


def coin_greedy(
    problem: Problem, index: Any, reach: int = 0, random_ties: bool = False
) -> CompiledPolicy:
    """The policy that asks about the coin with the highest `index`."""
    prior = compact(problem.prior)
    offsets = np.unique(prior @ [1, 1j], return_inverse=True)[1] * 7919
    votes = np.zeros((problem.n_items, 2), np.int32)
    scores = CoinScores(index, prior, offsets, votes, np.zeros(2**18, CACHE_ENTRY))
    return item_greedy(problem, scores, reach, random_ties)
