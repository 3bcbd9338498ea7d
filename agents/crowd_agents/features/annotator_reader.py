"""The graph network's inputs from the annotator model, for any classes, kinds and groups."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT
from crowd_env.jit import compiled, log, record, shares, subroutine
from crowd_env.models.annotators.online import OnlineModel, online_for
from crowd_policies.voi.policy import REPLAY_REFITS

SKILLS = np.linspace(0.0, 0.95, 8)
SKILL_PRIOR = np.array([3.0, 1.0, 2.0, 3.0, 4.0, 5.0, 4.0, 2.0]) / 24  # some never know the class
BLIND = 0.1  # the share of answers that tell nothing of the worker, as on a hard item
REFITS = 5
FOCUS = record(first="i8", second="i8", odds="f8", lead="f8")


@compiled
@shares("focus", "views", "asked")
class AnnotatorReader(NamedTuple):
    """A `Reader`. The model's own estimate of a worker is held firmly to that of their role, which
    suits aggregation. To tell workers apart sooner, a posterior of each one's skill is kept here.
    """

    online: OnlineModel
    skills: np.ndarray
    """Worker by node of `SKILLS`."""
    agreement: np.ndarray
    """Per answer: its label's probability given the item's other answers, over its share."""
    matrices: np.ndarray
    """Worker by answer by perceived class."""
    focus: np.ndarray
    """The two likeliest apparent classes of the item last described."""
    views: np.ndarray
    """Group by those two classes by view: the view's chance, given the members' answers."""
    asked: np.ndarray
    """Per group: its members' answers on that item."""

    @subroutine
    def reset(self) -> None:
        self.online.reset()
        for worker in range(len(self.skills)):
            for node in range(len(SKILLS)):
                self.skills[worker, node] = SKILL_PRIOR[node]

    def revise(self, answer: int, worker: int, agreement: float) -> None:
        """Replace an answer's factor s * agreement + 1 - s in the posterior of the skill s."""
        skills, new, old, total = (
            self.skills[worker],
            agreement - 1,
            self.agreement[answer] - 1,
            0.0,
        )
        for node in range(len(SKILLS)):
            skills[node] *= (1 + SKILLS[node] * new) / (1 + SKILLS[node] * old)
            total += skills[node]
        for node in range(len(SKILLS)):
            skills[node] = skills[node] * (1 / total) + 1e-100
        self.agreement[answer] = agreement

    @subroutine
    def credit(self, item: int) -> None:
        """Judge each answer on the item by the posterior without it."""
        model = self.online.model.state
        size, answer = len(model.shares), model.latest[item]
        while answer >= 0:
            worker, label = model.worker[answer], model.label[answer]
            group, counts, own, total = model.group[worker], model.confusion[worker], 0.0, 1e-300
            if model.role[worker] != EXPERT:
                for k in range(size):
                    seen = model.posterior[item, k] + model.posterior[item, size + k]
                    seen = model.views[item, group, k] if group >= 0 else seen
                    seen *= counts[size, k] / counts[label, k]
                    own, total = own + seen * (k == label), total + seen
                self.revise(answer, worker, BLIND + (1 - BLIND) * own / total / model.shares[label])
            answer = model.earlier[answer]

    @subroutine
    def learn(self, item: int, worker: int, label: int) -> bool:
        refitted = self.online.update(item, worker, label)
        self.agreement[self.online.schedule[0].answers - 1] = 1.0
        for n in range(len(self.online.probabilities) if refitted else 1):
            self.credit(n if refitted else item)
        return refitted

    def error(self, item: int) -> float:
        return max(1 - self.online.confidence(item), 0.0)

    def leader(self, item: int) -> int:
        chances, best = self.online.probabilities[item], 0
        for k in range(len(chances)):
            best = k if chances[k] > chances[best] else best
        return best

    def role(self, worker: int) -> int:
        return self.online.model.state.role[worker]

    def skill(self, worker: int) -> tuple[float, float]:
        if self.role(worker) == EXPERT:
            return 1.0, 0.0
        mean = square = 0.0
        for node in range(len(SKILLS)):
            mean += self.skills[worker, node] * SKILLS[node]
            square += self.skills[worker, node] * SKILLS[node] * SKILLS[node]
        return mean, math.sqrt(max(square - mean * mean, 0.0))

    def describe_worker(self, worker: int, out: np.ndarray) -> None:
        model = self.online.model.state
        size, counts = len(model.shares), model.confusion[worker]
        for k in range(size):
            for label in range(size):
                self.matrices[worker, label, k] = counts[label, k] / counts[size, k]
        out[0], out[1] = 2.0 * (self.role(worker) == EXPERT), 1.0 * (model.group[worker] >= 0)
        out[2] = 3 * (self.online.accuracy(worker) * size - 1) / (size - 1) - 2

    def read_views(self, item: int, group: int) -> None:
        model, focus = self.online.model.state, self.focus[0]
        for side in range(2):
            k, view, total = focus.second if side else focus.first, self.views[group, side], 1e-300
            for v in range(len(view)):
                view[v] = model.confusion[len(model.group) + group, v, k]
                view[v] *= model.evidence[item, group, v]
                total += view[v]
            for v in range(len(view)):
                view[v] *= 1 / total

    def describe_item(self, item: int, discount: float, out: np.ndarray) -> None:
        model, focus = self.online.model.state, self.focus[0]
        size, first, second, top, rival, hard = len(model.shares), 0, 0, -1.0, -1.0, 0.0
        for k in range(size):
            chance = model.posterior[item, k] + model.posterior[item, size + k]
            hard += model.posterior[item, size + k]
            if chance > top:
                first, second, top, rival = k, first, chance, top
            elif chance > rival:
                second, rival = k, chance
        focus.first, focus.second, focus.odds = first, second, discount * rival / top
        focus.lead = top - rival
        for group in range(len(self.asked)):
            self.asked[group] = 0
            self.read_views(item, group)
        answer, agree, differ = model.latest[item], 0.0, 0.0
        while answer >= 0:
            group = model.group[model.worker[answer]]
            if group >= 0:
                self.asked[group] += 1
            else:
                agree += model.label[answer] == first
                differ += model.label[answer] != first
            answer = model.earlier[answer]
        error = max(1 - top, 0.0)
        out[0] = log(discount * error + 1e-4) / 2 + 1
        out[1], out[2] = 2 * rival / (error + 1e-9) - 1.5, 5 * hard - 0.5
        out[3], out[4] = math.sqrt(agree) - 1, math.sqrt(differ)
        out[5] = 6.0 / size - 2

    def describe_pair(
        self, item: int, worker: int, promise: float
    ) -> tuple[float, float, float, float]:
        """Youden's J between the two classes; the second's probability if the answer names it; the
        answers of the worker's group; and how well the item would test the worker."""
        focus, group = self.focus[0], self.online.model.state.group[worker]
        if self.role(worker) == EXPERT:
            return 1.0, 2.0, 0.0, 0.0
        first, second = self.matrices[worker, focus.first], self.matrices[worker, focus.second]
        keeps, misses = first[focus.first], first[focus.second]
        strays, turns, asked = second[focus.first], second[focus.second], 0.0
        if group >= 0:
            keeps = misses = strays = turns = 0.0
            for v in range(len(first)):
                if_first, if_second = self.views[group, 0, v], self.views[group, 1, v]
                keeps, misses = keeps + first[v] * if_first, misses + first[v] * if_second
                strays, turns = strays + second[v] * if_first, turns + second[v] * if_second
            asked = 3 * self.asked[group] / (self.asked[group] + 2.0)
        youden = log(max(keeps - misses + turns - strays, 0.0) / 2 + 0.02)
        turned = focus.odds * turns / (focus.odds * turns + strays)
        return youden + 1, 4 * turned - 2, asked, focus.lead * focus.lead * promise


def annotator_reader(problem: Problem) -> AnnotatorReader:
    online, size = (
        online_for(problem, REPLAY_REFITS if problem.replay else REFITS),
        problem.n_classes,
    )
    n_workers, n_groups = len(online.answers), online.model.state.views.shape[1]
    return AnnotatorReader(
        online,
        np.zeros((n_workers, len(SKILLS))),
        np.ones(problem.most_labels),
        np.zeros((n_workers, size, size)),
        np.zeros(1, FOCUS),
        np.zeros((n_groups, 2, size)),
        np.zeros(n_groups, np.int64),
    )
