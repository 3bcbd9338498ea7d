"""The vote on each item, and how often each worker agrees with it."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_env.jit import compiled, record, shares, subroutine

ANSWER = record(item_index="i4", worker="i4", label="i4", earlier="i4")


@compiled
@shares("predictions", "costs")
class Votes(NamedTuple):
    predictions: np.ndarray
    """A classifier's probabilities, which count as one vote. Zeros where there are none."""
    counts: np.ndarray
    """Items by classes."""
    pending: np.ndarray
    """Each item's votes that were requested and have not come."""
    costs: np.ndarray
    """The loss of each label, by true class, with a mean of 1 for an error. Empty for 0-1."""
    balanced: bool
    totals: np.ndarray
    """Each class's votes on all items, plus one; and last their sum."""

    def begin(self) -> None:
        self.totals[:], self.pending[:] = 1, 0
        self.totals[-1] = self.counts.shape[1]
        for item in range(len(self.counts)):
            for k in range(self.counts.shape[1]):
                self.counts[item, k] = self.predictions[item, k]

    def add(self, item: int, label: int, weight: float) -> None:
        self.counts[item, label] += weight
        self.pending[item] -= weight
        self.totals[label] += 1
        self.totals[-1] += 1

    def weight(self, k: int) -> float:
        """Of an error on an item of this class."""
        return self.totals[-1] / (self.totals[k] * self.counts.shape[1]) if self.balanced else 1.0

    def merit(self, item: int, label: int) -> float:
        """A constant less the label's loss, if each vote were an item of its class."""
        if not len(self.costs):
            return self.counts[item, label] * self.weight(label)
        merit = 0.0
        for k in range(len(self.costs)):
            merit -= self.counts[item, k] * self.costs[k, label]
        return merit

    def _stakes(self) -> np.ndarray:
        """For each item, the mean cost of being wrong in its leading class."""
        size = self.counts.shape[1]
        weights = np.array([self.weight(k) for k in range(size)])
        sums = self.costs.sum(axis=0) if len(self.costs) else weights.sum() - weights
        stakes = np.maximum(sums / (size - 1), 1e-9)[self.counts.argmax(axis=1)]
        return np.where(self.counts.any(axis=1), stakes, max(sums.max() / (size - 1), 1))

    @subroutine
    def margin(self, item: int) -> float:
        """The lead of the first label over the second, if the pending votes go to the first."""
        first = second = -math.inf
        for label in range(self.counts.shape[1]):
            merit = self.merit(item, label)
            first, second = max(first, merit), max(second, min(first, merit))
        return first - second + self.pending[item]

    def leader_without(self, item: int, label: int) -> int:
        """The class that leads without one vote for `label`, or -1 for a tie."""
        most, leader = 0.0, -1
        for k in range(self.counts.shape[1]):
            count = self.counts[item, k] - (k == label)
            if count >= most:
                most, leader = count, k if count > most else -1
        return leader


def make_votes(problem: Problem) -> Votes:
    shape = problem.n_items, problem.n_classes
    given = np.zeros(shape) if problem.predictions is None else problem.predictions
    predictions = np.nan_to_num(np.ascontiguousarray(given, float))
    matrix, balanced = problem.loss
    costs = matrix * (matrix.size - len(matrix)) / (matrix.sum() or 1)
    state = np.zeros(shape), np.zeros(problem.n_items)
    return Votes(predictions, *state, costs, balanced, np.zeros(problem.n_classes + 1))


@compiled
class Agreement(NamedTuple):
    """Each answer is compared with the majority of the item's other votes, as it now stands.

    With its own vote counted, the only answer on an item would always agree.
    """

    votes: Votes
    agreed: np.ndarray
    disagreed: np.ndarray
    """By worker, as is `agreed`. An answer whose item's other votes tie is in neither."""
    answers: np.ndarray
    """In order of arrival. `earlier` is the one before on the same item, or -1."""
    latest: np.ndarray
    """Each item's last answer, or -1."""
    n_answers: np.ndarray

    def begin(self) -> None:
        self.votes.begin()
        self.n_answers[0], self.latest[:] = 0, -1
        self.agreed[:] = self.disagreed[:] = 0

    @subroutine
    def tally(self, item: int, sign: int) -> None:
        """Add the item's answers to their workers' counts, or with -1 take them out."""
        n = self.latest[item]
        while n >= 0:
            answer = self.answers[n]
            leader = self.votes.leader_without(item, answer.label)
            if leader >= 0:
                counts = self.agreed if leader == answer.label else self.disagreed
                counts[answer.worker] += sign
            n = np.int64(answer.earlier)

    def learn(self, item: int, worker: int, label: int) -> None:
        n = self.n_answers[0]
        if n == len(self.answers):
            raise InputError("This policy was built for a smaller budget. Make one for this one.")
        self.tally(item, -1)
        answer = self.answers[n]
        answer.item_index, answer.worker, answer.label = item, worker, label
        answer.earlier, self.latest[item], self.n_answers[0] = self.latest[item], n, n + 1
        self.votes.add(item, label, 1.0)
        self.tally(item, 1)


def make_agreement(problem: Problem) -> Agreement:
    agreed, disagreed = (np.zeros(problem.n_workers, np.int64) for _ in range(2))
    answers, latest = np.zeros(problem.most_labels, ANSWER), np.zeros(problem.n_items, np.int64)
    return Agreement(make_votes(problem), agreed, disagreed, answers, latest, np.zeros(1, np.int64))
