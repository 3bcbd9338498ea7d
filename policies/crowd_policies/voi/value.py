"""What one answer is worth, in right labels. docs/voi.md has the equations.

The knowledge gradient (Frazier, Powell and Dayanik 2008) is zero wherever one answer cannot change
the leading class. So the value is the larger of that and e (1 - B^2), where e is the item's
probability of error and B the Bhattacharyya coefficient of the worker's answers under the leading
class and a rival. That is close to the Gittins index of a sequential test between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.jit import compiled, shares, subroutine
from crowd_env.models.annotators.inference import read_trusted, trusted_likelihood
from crowd_env.models.annotators.online import OnlineModel
from crowd_env.models.annotators.state import EXPERT_ERROR, HARD_NOISE

CANDIDATES = 3  # the likeliest classes of an item, among which an answer is taken to decide
PRIOR_ANSWERS = 4.0  # that the prior of a worker is worth, in `optimism`


@compiled
@shares("classes", "states", "perceived", "scratch")
class AnswerValue(NamedTuple):
    """Call `focus` on an item, and then `of` for each of its workers."""

    optimism: float
    """Over the root of a worker's answers so far: the share of their errors that is forgiven."""
    online: OnlineModel
    pending: np.ndarray
    """Each worker's requests that wait for an answer. They use up optimism as answers do."""
    matrices: np.ndarray
    """Worker by answer by perceived class. The last is a typical worker, for an action that names
    none."""
    separation: np.ndarray
    """Each matrix's 1 - B^2, over all pairs of classes."""
    classes: np.ndarray
    """Of the item in focus, likeliest first."""
    states: np.ndarray
    """Candidate by state: the chance of the state, if that is the true class."""
    perceived: np.ndarray
    """As `states`, for the class that is perceived: by each group, then by a worker in none."""
    scratch: np.ndarray

    @subroutine
    def read_worker(self, worker: int) -> None:
        state, matrix = self.online.model.state, self.matrices[worker]
        size, counts = len(matrix), state.confusion[worker]
        asked = self.online.answers[worker] + self.pending[worker]
        forgiven = self.optimism / math.sqrt(asked + PRIOR_ANSWERS)
        for k in range(size):
            scale = (1 - forgiven) / counts[size, k]
            for label in range(size):
                matrix[label, k] = counts[label, k] * scale + forgiven * (label == k)
        self.measure(worker)

    def measure(self, worker: int) -> None:
        matrix, overlap = self.matrices[worker], 0.0
        size = len(matrix)
        for label in range(size):
            roots = total = 0.0
            for k in range(size):
                roots, total = roots + math.sqrt(matrix[label, k]), total + matrix[label, k]
            overlap += (roots * roots - total) / (size * (size - 1))
        self.separation[worker] = 1 - overlap * overlap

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
        self.measure(n_workers)

    def find_candidates(self, item: int) -> float:
        """Returns the item's probability of error, summed so that rounding loses no tiny one."""
        chances, classes, error = self.online.probabilities[item], self.classes, 0.0
        for k in range(len(chances)):
            place = min(k, len(classes))
            while place > 0 and chances[k] > chances[classes[place - 1]]:
                if place < len(classes):
                    classes[place] = classes[place - 1]
                place -= 1
            if place < len(classes):
                classes[place] = k
        for k in range(len(chances)):
            error += chances[k] * (k != classes[0])
        return error

    def perceive_alone(self, candidate: int) -> None:
        states, shares = self.states[candidate], self.online.model.state.shares
        size, hard = len(shares), 0.0
        for k in range(size):
            hard += states[size + k]
        for k in range(size):
            astray = HARD_NOISE * (hard * shares[k] - states[size + k])
            self.perceived[len(self.perceived) - 1, candidate, k] = (
                states[k] + states[size + k] + astray
            )

    def perceive_in_group(self, item: int, group: int) -> None:
        """The group's view, given the state and what its members have said of the item."""
        model, out = self.online.model.state, self.perceived[group]
        size, counts = len(model.shares), model.confusion[len(model.group) + group]
        evidence, mean, view = model.evidence[item, group], self.scratch[0], self.scratch[1]
        for v in range(size):
            mean[v] = 0.0
            for k in range(size):
                mean[v] += model.shares[k] * counts[v, k] / counts[size, k]
            for candidate in range(len(out)):
                out[candidate, v] = 0.0
        for state in range(2 * size):
            k, noise, total = state % size, HARD_NOISE * (state >= size), 1e-300
            scale = (1 - noise) / counts[size, k]
            for v in range(size):
                view[v] = (counts[v, k] * scale + noise * mean[v]) * evidence[v]
                total += view[v]
            for candidate in range(len(out)):
                weight = self.states[candidate, state] / total
                for v in range(size):
                    out[candidate, v] += weight * view[v]

    @subroutine
    def focus(self, item: int) -> float:
        """Returns the item's probability of error."""
        model, error = self.online.model.state, self.find_candidates(item)
        read_trusted(model, item)
        for state in range(self.states.shape[1]):
            crowd = model.posterior[item, state] / trusted_likelihood(model, state)
            for candidate in range(len(self.classes)):
                self.states[candidate, state] = crowd * model.truth[state, self.classes[candidate]]
        for candidate in range(len(self.classes)):
            total = 1e-300
            for state in range(self.states.shape[1]):
                total += self.states[candidate, state]
            for state in range(self.states.shape[1]):
                self.states[candidate, state] /= total
            self.perceive_alone(candidate)
        for group in range(len(self.perceived) - 1):
            self.perceive_in_group(item, group)
        return error

    def is_expert(self, worker: int) -> bool:
        state = self.online.model.state
        return worker < len(state.group) and state.role[worker] == EXPERT

    def group_of(self, worker: int) -> int:
        state = self.online.model.state
        return state.group[worker] if worker < len(state.group) else -1

    def of(self, item: int, worker: int) -> tuple[float, float]:
        """The knowledge gradient of the worker's answer, and its 1 - B^2."""
        chances, classes = self.online.probabilities[item], self.classes
        if self.is_expert(worker):
            return 0.0, 1 - 4 * EXPERT_ERROR
        matrix, perceived = self.matrices[worker], self.perceived[self.group_of(worker)]
        has_third, size = len(classes) > 2, len(matrix)
        p, q, r = chances[classes[0]], chances[classes[1]], chances[classes[-1]] * has_third
        gain = second_overlap = third_overlap = 0.0
        for label in range(size):
            first = second = third = 0.0
            for k in range(size):
                first += matrix[label, k] * perceived[0, k]
                second += matrix[label, k] * perceived[1, k]
                third += matrix[label, k] * perceived[len(classes) - 1, k]
            rival = q * second if q * second > r * third else r * third
            gain += rival - p * first if rival > p * first else 0.0
            second_overlap += math.sqrt(first * second)
            third_overlap += math.sqrt(first * third)
        overlap = q * second_overlap * second_overlap + r * third_overlap * third_overlap
        return gain, max(1 - overlap / (q + r + 1e-300), 0.0)


def answer_value(online: OnlineModel, optimism: float) -> AnswerValue:
    n_workers, size = len(online.answers), online.probabilities.shape[1]
    count, n_groups = min(size, CANDIDATES), online.model.state.views.shape[1]
    return AnswerValue(
        optimism,
        online,
        np.zeros(n_workers, np.int64),
        np.zeros((n_workers + 1, size, size)),
        np.zeros(n_workers + 1),
        np.zeros(count, np.int64),
        np.zeros((count, 2 * size)),
        np.zeros((n_groups + 1, count, size)),
        np.zeros((2, size)),
    )
