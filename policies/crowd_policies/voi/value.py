"""What one answer is worth, in expected loss. docs/voi.md has the equations.

The knowledge gradient (Frazier, Powell and Dayanik 2008) is zero wherever one answer cannot change
the item's label. So the value is the larger of that and e (1 - B^2), where e is the item's expected
loss and B the Bhattacharyya coefficient of the worker's answers under the label's class and a
rival. That is close to the Gittins index of a sequential test between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.jit import compiled, shares, subroutine
from crowd_env.models.annotators.inference import perceive
from crowd_env.models.annotators.online import OnlineModel

CANDIDATES = 3  # an item's label and its strongest rivals, among which an answer is taken to decide
PRIOR_ANSWERS = 4.0  # that the prior of a worker is worth, in `optimism`


@compiled
@shares("classes", "stakes", "sources")
class AnswerValue(NamedTuple):
    """Call `focus` on an item, and then `of` for each of its workers."""

    optimism: float
    """Over the root of a worker's answers so far: the share of their errors that is forgiven."""
    online: OnlineModel
    pending: np.ndarray
    """Each worker's requests that wait for an answer. They use up optimism as answers do."""
    matrices: np.ndarray
    """Worker by answer by what it is made from. The last is a typical worker, for an action that
    names none."""
    classes: np.ndarray
    """The candidates of the item in focus, its label first."""
    stakes: np.ndarray
    """For each: its chance, times what is lost by taking it for the other side."""
    sources: np.ndarray
    """What an answer is made from, by candidate: in each group, for an expert, and for the rest."""

    def is_expert(self, worker: int) -> bool:
        state = self.online.model.state
        return worker < len(state.group) and state.role[worker] == EXPERT

    def group_of(self, worker: int) -> int:
        state = self.online.model.state
        return state.group[worker] if worker < len(state.group) else -1

    @subroutine
    def read_worker(self, worker: int) -> None:
        matrix, asked = self.matrices[worker], self.online.answers[worker] + self.pending[worker]
        forgiven = self.optimism / math.sqrt(asked + PRIOR_ANSWERS)
        for label in range(len(matrix)):
            for k in range(len(matrix)):
                known = self.online.model.answer_chance(worker, label, k)
                matrix[label, k] = known + forgiven * ((label == k) - known)

    @subroutine
    def read_workers(self) -> None:
        """The typical worker is the mean of all, by their answers so far."""
        n_workers, size = len(self.online.answers), self.matrices.shape[1]
        typical, total = self.matrices[n_workers], self.online.schedule[0].answers + 1
        for label in range(size):
            for k in range(size):
                typical[label, k] = 0.0
        for worker in range(n_workers):
            self.read_worker(worker)
            share = (self.online.answers[worker] + 1 / n_workers) / total
            for label in range(size):
                for k in range(size):
                    typical[label, k] += share * self.matrices[worker, label, k]

    def find_candidates(self, item: int, label: int) -> None:
        online, classes, stakes = self.online, self.classes, self.stakes
        chances, found = online.probabilities[item], 1
        for k in range(len(chances)):
            if k == label:
                continue
            stake, place = chances[k] * (online.cost(k, label) - online.cost(k, k)), found
            while place > 1 and stake > stakes[place - 1]:
                if place < len(classes):
                    classes[place], stakes[place] = classes[place - 1], stakes[place - 1]
                place -= 1
            if place < len(classes):
                classes[place], stakes[place] = k, stake
            found += found < len(classes)
        classes[0] = label
        stakes[0] = chances[label] * (online.cost(label, classes[1]) - online.cost(label, label))

    def avoidable(self, item: int) -> tuple[int, float]:
        """The item's label, and the expected loss that knowing its class would save."""
        online, chances = self.online, self.online.probabilities[item]
        label, loss = online.decide(chances)
        for k in range(len(online.loss.matrix)):
            loss -= chances[k] * online.cost(k, k)
        return label, loss if loss > 0 else 0.0

    @subroutine
    def focus(self, item: int) -> float:
        """Returns the item's `avoidable` loss."""
        state, (label, loss) = self.online.model.state, self.avoidable(item)
        self.find_candidates(item, label)
        n_groups = len(state.members)
        for candidate in range(len(self.classes)):
            k = self.classes[candidate]
            for group in range(-1, n_groups):
                perceive(state, item, group, k, self.sources[group, candidate])
            for seen in range(len(state.shares)):
                self.sources[n_groups, candidate, seen] = 1.0 * (seen == k)
        return loss

    @subroutine
    def of(self, worker: int) -> tuple[float, float]:
        """The knowledge gradient of the worker's answer, and its 1 - B^2."""
        matrix, last = self.matrices[worker], len(self.classes) - 1
        sources = self.sources[-2 if self.is_expert(worker) else self.group_of(worker)]
        p, q, r = self.stakes[0], self.stakes[1], self.stakes[last] * (last > 1)
        gain = second_overlap = third_overlap = 0.0
        for label in range(len(matrix)):
            first = second = third = 0.0
            for k in range(len(matrix)):
                first += matrix[label, k] * sources[0, k]
                second += matrix[label, k] * sources[1, k]
                third += matrix[label, k] * sources[last, k]
            rival = q * second if q * second > r * third else r * third
            gain += rival - p * first if rival > p * first else 0.0
            second_overlap += math.sqrt(first * second)
            third_overlap += math.sqrt(first * third)
        overlap = q * second_overlap * second_overlap + r * third_overlap * third_overlap
        separation = 1 - overlap / (q + r + 1e-300)
        return gain, 0.0 if separation < 0 else separation if separation < 1 else 1.0


def answer_value(online: OnlineModel, optimism: float) -> AnswerValue:
    n_workers, size = len(online.answers), online.probabilities.shape[1]
    count, n_groups = min(size, CANDIDATES), len(online.model.state.members)
    return AnswerValue(
        optimism,
        online,
        np.zeros(n_workers, np.int64),
        np.zeros((n_workers + 1, size, size)),
        np.zeros(count, np.int64),
        np.zeros(count),
        np.zeros((n_groups + 2, count, size)),
    )
