"""How often each expert is wrong, as far as gold, other experts and independent people show.

Models are no witnesses: they are unanimous and wrong too often. People count only as far as they
contradict the expert in every common class, since a crowd's own bias differs by class.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, PERSON, POOL
from crowd_env.jit import compiled, exp, inline, log, shares, subroutine
from crowd_env.models.annotators.inference import chance, normalise
from crowd_env.models.annotators.state import EXPERT_ERROR, LEAST_VOTE, State

RATES = (EXPERT_ERROR, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
FALLIBLE = 0.03  # the prior chance of all rates but the first
MISLED = 0.04  # the least weight on "anything", against what a crowd is sure of


@inline
def one_coin(error: float, label: int, k: int, size: int) -> float:
    return 1 - error if label == k else error / (size - 1)


@compiled
@shares("workers", "people", "others")
class Experts(NamedTuple):
    workers: np.ndarray
    """Their rows, in rising order."""
    testimony: np.ndarray
    """Expert by witness by rate: log likelihoods, and after them the number of answers. A witness
    is people who see a class, or after the K of those, gold and other experts."""
    people: np.ndarray
    others: np.ndarray

    def read_people(self, model: State, item: int) -> int:
        """Their probabilities for the item. Returns their likeliest class, or -1 with no person."""
        size, n, leader = len(self.people), model.latest[item], -1
        for k in range(size):
            self.people[k] = 1 / size
        while n >= 0:
            worker, leader_so_far = model.worker[n], 0
            if model.role[worker] == PERSON or model.role[worker] == POOL:
                for k in range(size):
                    self.people[k] *= chance(model, worker, model.label[n], k) ** model.weight[n]
                    if self.people[k] > self.people[leader_so_far]:
                        leader_so_far = k
                normalise(self.people, size)
                leader = leader_so_far
            n = model.earlier[n]
        misled = MISLED + max(model.scalars[0]["vote"] - LEAST_VOTE, 0.0)  # more if they depend
        for k in range(size):
            self.people[k] += misled * (1 / size - self.people[k])
        return leader

    def likelihood(self, model: State, item: int, gold: int, answer: int, rate: float) -> float:
        """Of an expert's answer, given the witnesses. Other experts err at the same rate."""
        size, n, total = len(self.people), model.latest[item], 0.0
        for k in range(size):
            self.others[k] = self.people[k] if gold < 0 else 1.0 * (k == gold)
        while n >= 0:
            if model.role[model.worker[n]] == EXPERT and model.worker[n] != model.worker[answer]:
                for k in range(size):
                    self.others[k] *= one_coin(rate, model.label[n], k, size) ** model.weight[n]
                normalise(self.others, size)
            n = model.earlier[n]
        for k in range(size):
            total += self.others[k] * one_coin(rate, model.label[answer], k, size)
        return total

    def hear(self, model: State, item: int, gold: int) -> None:
        size, witness, trusted = len(self.people), self.read_people(model, item), 1.0 * (gold >= 0)
        n = model.latest[item]
        while n >= 0:
            trusted += model.weight[n] * (model.role[model.worker[n]] == EXPERT)
            n = model.earlier[n]
        witness, n = size if trusted > 1.5 else witness, model.latest[item]
        while n >= 0 and witness >= 0:
            for expert in range(len(self.workers)):
                if self.workers[expert] == model.worker[n]:
                    heard = self.testimony[expert, witness]
                    for place in range(len(RATES)):
                        likelihood = self.likelihood(model, item, gold, n, RATES[place])
                        heard[place] += model.weight[n] * log(likelihood)
                    heard[len(RATES)] += model.weight[n]
            n = model.earlier[n]

    def mean_rate(self, expert: int, k: int) -> float:
        """The posterior mean, by gold, other experts, and people who see the class `k`."""
        heard, top, total, mean = self.testimony[expert], -np.inf, 0.0, 0.0
        for place in range(len(RATES)):
            odds = log(FALLIBLE / (len(RATES) - 1) if place else 1 - FALLIBLE)
            odds += heard[len(heard) - 1, place] + heard[k, place]
            if odds > top:
                top, total, mean = odds, total * exp(top - odds), mean * exp(top - odds)
            total, mean = total + exp(odds - top), mean + exp(odds - top) * RATES[place]
        return mean / total

    @subroutine
    def learn(self, model: State, items: np.ndarray, n_items: int, gold: np.ndarray) -> None:
        """Write the experts' matrices, from the first `n_items` of these trusted `items`."""
        size = len(self.people)
        for expert in range(len(self.workers)):
            for witness in range(size + 1):
                for place in range(len(RATES) + 1):
                    self.testimony[expert, witness, place] = 0.0
        for n in range(n_items * (len(self.workers) > 0)):
            self.hear(model, items[n], gold[items[n]])
        for expert in range(len(self.workers)):
            heard, error = 0.0, 1.0
            for k in range(size):
                heard += self.testimony[expert, k, len(RATES)]
            for k in range(size):
                if 2 * size * self.testimony[expert, k, len(RATES)] >= heard:
                    rate = self.mean_rate(expert, k)
                    error = rate if rate < error else error
            matrix = model.confusion[self.workers[expert]]
            for k in range(size):
                matrix[size, k] = 1.0
                for label in range(size):
                    matrix[label, k] = one_coin(error, label, k, size)


def blank_experts(model: State) -> Experts:
    workers, size = np.flatnonzero(model.role == EXPERT), len(model.shares)
    testimony = np.zeros((len(workers), size + 1, len(RATES) + 1))
    return Experts(workers, testimony, np.zeros(size), np.zeros(size))
