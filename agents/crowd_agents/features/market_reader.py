"""The graph network's inputs for any classes, kinds and groups.

It reads the answers, the roster, and what a market's observation shows: each item's probabilities,
and so its label, and each worker's accuracy. How the belief finds those is not its concern.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_agents.features.layout import TIE
from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, log, natural, record, shares, subroutine
from crowd_env.models.annotators.online import OnlineModel, online_for
from crowd_env.wrappers.features import error_cost

SKILLS = np.linspace(0.0, 0.95, 8)
SKILL_PRIOR = np.array([3.0, 1.0, 2.0, 3.0, 4.0, 5.0, 4.0, 2.0]) / 24  # some never know the class
EXPERT_SKILL = 0.99
BLIND = 0.1  # the share of answers that tell nothing of the worker, as on a hard item
SURE = 1e150  # odds are held under this
ANSWER = record(worker="i8", label="i8", earlier="i8", agreement="f8", odds="f8")
WORKER = record(role="i8", group="i8", skill="f8", sd="f8", believed="f8")
FOCUS = record(answers="i8", odds="f8", lead="f8")


@compiled
@shares("weights", "of_group", "asked")
class MarketReader(NamedTuple):
    """A `Reader`. The belief holds a worker's accuracy firmly to that of their kind, which suits
    aggregation. To tell workers apart sooner, a posterior of each one's skill is kept here: they
    know the class with that chance, and otherwise guess by the classes' shares.
    """

    online: OnlineModel
    error_cost: float
    answers: np.ndarray
    """`agreement` is the label's chance by the item's other sources, over its share. `odds` is the
    factor by which the answer favours its label."""
    latest: np.ndarray
    """Per item: its last answer, or -1."""
    workers: np.ndarray
    """`believed` is the skill that the belief's accuracy implies."""
    skills: np.ndarray
    """Worker by node of `SKILLS`."""
    shares: np.ndarray
    focus: np.ndarray
    """The number of answers, and the two likeliest classes of the item last described."""
    weights: np.ndarray
    of_group: np.ndarray
    """Group by class: the group's part in `weights`."""
    asked: np.ndarray
    """Per group, and last for no group: the answers about that item."""

    @subroutine
    def reset(self) -> None:
        self.online.reset()
        self.focus[0].answers = 0
        self.read_shares()
        for item in range(len(self.latest)):
            self.latest[item] = -1
        for worker in range(len(self.workers)):
            for node in range(len(SKILLS)):
                self.skills[worker, node] = SKILL_PRIOR[node]
            self.revise(worker, 1.0, 1.0)

    @subroutine
    def read_shares(self) -> None:
        n_items, size = self.online.probabilities.shape
        for k in range(size):
            total = 1.0
            for item in range(n_items):
                total += self.online.probabilities[item, k]
            self.shares[k] = total / (n_items + size)

    @subroutine
    def revise(self, worker: int, old: float, new: float) -> None:
        """Replace an answer's factor s * agreement + 1 - s in the posterior of the skill s."""
        skills, own, total, mean, square = self.skills[worker], self.workers[worker], 0.0, 0.0, 0.0
        for node in range(len(SKILLS)):
            skills[node] *= (1 + SKILLS[node] * (new - 1)) / (1 + SKILLS[node] * (old - 1))
            total += skills[node]
        for node in range(len(SKILLS)):
            skills[node] = skills[node] * (1 / total) + 1e-100
            mean += skills[node] * SKILLS[node]
            square += skills[node] * SKILLS[node] * SKILLS[node]
        own.skill, own.sd = mean, math.sqrt(abs(square - mean * mean))
        if own.role == EXPERT:
            own.skill, own.sd = EXPERT_SKILL, 0.0

    @subroutine
    def count(self, item: int, label: int) -> int:
        """Fill in `asked`. Returns the answers of this label that come from no group."""
        for group in range(len(self.asked)):
            self.asked[group] = 0
        n, agree = self.latest[item], 0
        while n >= 0:
            group = self.workers[self.answers[n].worker].group
            self.asked[group] += 1
            agree += group < 0 and self.answers[n].label == label
            n = self.answers[n].earlier
        return agree

    @subroutine
    def weigh(self, item: int) -> None:
        """The item's classes by its answers. A group's members share one answer's weight."""
        self.count(item, 0)
        for k in range(len(self.weights)):
            self.weights[k] = self.shares[k]
            for group in range(len(self.of_group)):
                self.of_group[group, k] = 1.0
        n = self.latest[item]
        while n >= 0:
            answer = self.answers[n]
            own, label = self.workers[answer.worker], natural(answer.label)
            members = self.asked[own.group] if own.group >= 0 else 1
            answer.odds = 1 + own.skill / ((1 - own.skill) * self.shares[label] * members)
            self.weights[label] = min(self.weights[label] * answer.odds, SURE)
            if own.group >= 0:
                total = self.of_group[own.group, label] * answer.odds
                self.of_group[own.group, label] = min(total, SURE)
            n = answer.earlier

    @subroutine
    def credit(self, item: int) -> None:
        """Judge each answer about the item by those of other workers and other groups."""
        n = self.latest[item]
        if n < 0 or self.answers[n].earlier < 0:
            return
        self.weigh(item)
        while n >= 0:
            answer, own, total = self.answers[n], 0.0, 0.0
            group = self.workers[answer.worker].group
            for k in range(len(self.weights)):
                part = answer.odds if k == answer.label else 1.0
                weight = self.weights[k] / (part if group < 0 else self.of_group[group, k])
                own, total = own + weight * (k == answer.label), total + weight
            agreement = BLIND + (1 - BLIND) * own / total / self.shares[answer.label]
            self.revise(answer.worker, answer.agreement, agreement)
            answer.agreement, n = agreement, answer.earlier

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> bool:
        n = self.focus[0].answers
        if n == len(self.answers):
            raise IndexError("This agent was built for a smaller budget.")
        answer, refitted = self.answers[n], self.online.update(item, worker, label)
        answer.worker, answer.label, answer.agreement = worker, label, 1.0
        answer.earlier, self.latest[item], self.focus[0].answers = self.latest[item], n, n + 1
        if refitted:
            self.read_shares()
        for other in range(len(self.latest) if refitted else 1):
            self.credit(other if refitted else item)
        return refitted

    def error(self, item: int) -> float:
        return self.online.decide(self.online.probabilities[item])[1] / self.error_cost

    def leader(self, item: int) -> int:
        return self.online.decide(self.online.probabilities[item])[0]

    def role(self, worker: int) -> int:
        return self.workers[worker].role

    def skill(self, worker: int) -> tuple[float, float]:
        return self.workers[worker].skill, self.workers[worker].sd

    def describe_worker(self, worker: int, out: np.ndarray) -> None:
        own, size = self.workers[worker], len(self.shares)
        own.believed = (self.online.accuracy(worker) * size - 1) / (size - 1)
        out[0], out[1] = 2.0 * (own.role == EXPERT), 1.0 * (own.group >= 0)
        out[2] = 3 * own.believed - 2

    def describe_item(self, item: int, discount: float, out: np.ndarray) -> None:
        chances, first, rival = self.online.probabilities[item], self.leader(item), 0.0
        for k in range(len(chances)):
            rival = chances[k] if chances[k] > rival and k != first else rival
        focus, top, agree = self.focus[0], chances[first], self.count(item, first)
        focus.odds, focus.lead = discount * rival / (top + TIE), top - rival
        doubt = abs(1 - top)
        out[0], out[1] = log(discount * doubt + 1e-4) / 2 + 1, 2 * rival / (doubt + TIE) - 1.5
        out[2] = log((self.error(item) + 0.01) / (doubt + 0.01))  # what the loss makes of an error
        out[3], out[4] = math.sqrt(agree) - 1, math.sqrt(self.asked[-1] - agree)
        out[5] = 6.0 / len(chances) - 2

    def describe_pair(
        self, item: int, worker: int, promise: float
    ) -> tuple[float, float, float, float]:
        """The skill that is left after the answers of the worker's group; the second class's chance
        if the answer names it; those answers; and how well the item would test the worker."""
        focus, own = self.focus[0], self.workers[worker]
        if own.role == EXPERT:
            return 1.0, 2.0, 0.0, 0.0
        asked = self.asked[own.group] * (own.group >= 0)
        skill = min(abs(own.believed + own.skill) / 2, EXPERT_SKILL) / (1 + 2 * asked)
        strays = (1 - skill) / len(self.shares)
        turns = focus.odds * (skill + strays)
        test = focus.lead * focus.lead * promise
        return (
            log(skill + 0.02) + 1,
            4 * turns / (turns + strays) - 2,
            3 * asked / (asked + 2),
            test,
        )


def market_reader(problem: Problem) -> MarketReader:
    roster, size = problem.roster or people(problem.n_workers), problem.n_classes
    workers, n_groups = np.zeros(problem.n_workers, WORKER), int(roster.group.max()) + 1
    workers["role"], workers["group"] = roster.kind, roster.group
    return MarketReader(
        online_for(problem),
        error_cost(problem),
        np.zeros(problem.most_labels, ANSWER),
        np.zeros(problem.n_items, np.int64),
        workers,
        np.zeros((problem.n_workers, len(SKILLS))),
        np.zeros(size),
        np.zeros(1, FOCUS),
        np.zeros(size),
        np.zeros((n_groups, size)),
        np.zeros(n_groups + 1, np.int64),
    )
