"""How often each expert is wrong, as far as gold, other experts and independent people show.

Models are no witnesses: they are unanimous and wrong too often. People are, on the items that they
are sure of, and only as far as they contradict the expert in every common class, since a crowd's
own bias differs by class.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, PERSON, POOL
from crowd_env.jit import compiled, exp, inline, log, shares, subroutine
from crowd_env.models.annotators.inference import chance, normalise
from crowd_env.models.annotators.state import EXPERT_ERROR, State

RATES = (EXPERT_ERROR, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6)
FALLIBLE = 0.03  # the prior chance of all rates but the first
SURE = 0.9  # the probability, by the people and by all answers, from which people are witnesses
MOST_VOTE = 0.55  # the vote's weight from which their errors depend too much for that
SHARED = 0.5  # so much of one person's rate of error may be that of the whole crowd
MUTUAL = 50.0  # answers, the most that other experts count as: of two, either may be the wrong one


@inline
def one_coin(error: float, label: int, k: int, size: int) -> float:
    return 1 - error if label == k else error / (size - 1)


@inline
def _is_person(model: State, worker: int) -> bool:
    return model.role[worker] == PERSON or model.role[worker] == POOL


@compiled
@shares("workers", "people", "others")
class Experts(NamedTuple):
    workers: np.ndarray
    """Their rows, in rising order."""
    testimony: np.ndarray
    """Expert by witness by rate: log likelihoods, and after them the number of answers. A witness
    is people who are sure of a class, or after the K of those, gold, and then other experts."""
    people: np.ndarray
    others: np.ndarray

    def read_people(self, model: State, item: int) -> int:
        """Their probabilities for the item. Returns the class that they are sure of, or -1."""
        size, n, heard = len(self.people), model.latest[item], False
        for k in range(size):
            self.people[k] = model.shares[k]
        while n >= 0:
            worker = model.worker[n]
            if _is_person(model, worker):
                for k in range(size):
                    self.people[k] *= chance(model, worker, model.label[n], k) ** model.weight[n]
                normalise(self.people, size)
                heard = True
            n = model.earlier[n]
        for k in range(size * heard * (model.scalars[0]["vote"] < MOST_VOTE)):
            if self.people[k] >= SURE and model.hedged[item, k] >= SURE:
                return k
        return -1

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
        size, witness, experts = len(self.people), self.read_people(model, item), 0.0
        n = model.latest[item]
        while n >= 0:
            experts += model.weight[n] * (model.role[model.worker[n]] == EXPERT)
            n = model.earlier[n]
        witness = size if gold >= 0 else size + 1 if experts > 1.5 else witness
        for k in range(size * (witness == size + 1)):  # a crowd's bias is no evidence there
            self.people[k] = 1 / size
        n = model.latest[item]
        while n >= 0 and witness >= 0:
            for expert in range(len(self.workers)):
                if self.workers[expert] == model.worker[n]:
                    heard = self.testimony[expert, witness]
                    for place in range(len(RATES)):
                        likelihood = self.likelihood(model, item, gold, n, RATES[place])
                        heard[place] += model.weight[n] * log(likelihood)
                    heard[len(RATES)] += model.weight[n]
            n = model.earlier[n]

    def excusable(self, model: State) -> float:
        """The rate up to which the people's disagreement with an expert may be their own error."""
        size, wrong, given = len(self.people), 0.0, 1e-100
        for worker in range(len(model.group)):
            for k in range(size * _is_person(model, worker)):
                wrong += model.confusion[worker, size, k] - model.confusion[worker, k, k]
                given += model.confusion[worker, size, k]
        return SHARED * wrong / given

    def mean_rate(self, expert: int, k: int, excusable: float) -> float:
        """The posterior mean, by gold, other experts, and people who are sure of the class `k`.

        People may add errors of their own: `excusable` ones, or so many that they are misled.
        """
        heard, top, total, mean = self.testimony[expert], -np.inf, 0.0, 0.0
        by_gold, by_experts, excused = heard[len(heard) - 2], heard[len(heard) - 1], -np.inf
        mutual = MUTUAL / max(by_experts[len(RATES)], MUTUAL)
        for place in range(len(RATES) - 1, -1, -1):
            by_people = max(heard[k, place], excused)
            if RATES[place] <= excusable or RATES[place] > 0.5:
                excused = by_people
            odds = log(FALLIBLE / (len(RATES) - 1) if place else 1 - FALLIBLE)
            odds += by_gold[place] + mutual * by_experts[place] + by_people
            if odds > top:
                top, total, mean = odds, total * exp(top - odds), mean * exp(top - odds)
            total, mean = total + exp(odds - top), mean + exp(odds - top) * RATES[place]
        return mean / total

    @subroutine
    def learn(self, model: State, items: np.ndarray, n_items: int, gold: np.ndarray) -> None:
        """Write the experts' matrices, from the first `n_items` of these trusted `items`."""
        size, excusable = len(self.people), self.excusable(model)
        self.testimony[:] = 0.0
        for n in range(n_items * (len(self.workers) > 0)):
            self.hear(model, items[n], gold[items[n]])
        for expert in range(len(self.workers)):
            heard, error = 0.0, 1 - 1 / size  # no expert is worse than a guess
            for k in range(size):
                heard += self.testimony[expert, k, len(RATES)]
            for k in range(size):
                if 2 * size * self.testimony[expert, k, len(RATES)] >= heard:
                    error = min(error, self.mean_rate(expert, k, excusable))
            matrix = model.confusion[self.workers[expert]]
            for k in range(size):
                matrix[size, k] = 1.0
                for label in range(size):
                    matrix[label, k] = one_coin(error, label, k, size)


def blank_experts(model: State) -> Experts:
    workers, size = np.flatnonzero(model.role == EXPERT), len(model.shares)
    testimony = np.zeros((len(workers), size + 2, len(RATES) + 1))
    return Experts(workers, testimony, np.zeros(size), np.zeros(size))
