"""The two stages together, for Python and for compiled code alike."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, Roster
from crowd_env.jit import compiled, subroutine
from crowd_env.models.annotators.correction import Correction, blank_correction
from crowd_env.models.annotators.inference import count_item, perceive, read_item
from crowd_env.models.annotators.learning import sweep
from crowd_env.models.annotators.state import State, blank_state


@compiled
class AnnotatorModel(NamedTuple):
    """Beliefs about items and workers. No method allocates, and `out` has one entry per class."""

    state: State
    correction: Correction
    trusted: np.ndarray
    """Per item: whether it has gold or an expert's answer."""
    lessons: np.ndarray
    """Counts as in `state.confusion`, of the answers that only a trusted label has checked."""
    probabilities: np.ndarray
    """Items by true classes."""

    @subroutine
    def reset(self) -> None:
        """Forget every answer. Roles and predictions stay."""
        state = self.state
        state.scalars[0]["n_answers"], state.scalars[0]["sharpness"] = 0, 1.0
        sweep(state, 0)
        for item in range(len(self.trusted)):
            state.latest[item], self.trusted[item] = -1, False
            read_item(state, item)
        self.correction.reset()
        self.correct(0)

    def update(self, item: int, worker: int, label: int) -> None:
        """Log an answer, read its item again, and credit the workers who answered it.

        Other items, the groups' matrices and the second stage wait for a refit.
        """
        state, correction = self.state, self.correction
        n = state.scalars[0]["n_answers"]
        if n == len(state.worker):
            raise IndexError("The annotator model's answer log is full.")
        count_item(state, item, state.confusion, -1.0)
        state.worker[n], state.label[n] = worker, label
        state.earlier[n], state.latest[item] = state.latest[item], n
        state.scalars[0]["n_answers"] = n + 1
        if state.role[worker] == EXPERT and not self.trusted[item]:
            self.trusted[item], correction.items[correction.count[0]] = True, item
            correction.count[0] += 1
        read_item(state, item)
        count_item(state, item, state.confusion, 1.0)
        correction.probabilities(state, item, self.trusted[item], self.probabilities[item])

    @subroutine
    def correct(self, iterations: int) -> float:
        """Fit the second stage further, and apply it to every item. Returns its loss."""
        state, size = self.state, self.probabilities.shape[1]
        loss = self.correction.learn(state, iterations)
        self.lessons[:], blank = 0.0, -1
        for item in range(len(self.trusted)):
            is_blank = state.latest[item] < 0 and not (self.trusted[item] or len(state.predictions))
            out = self.probabilities[item]
            if is_blank and blank >= 0:  # items about which nothing is known are all alike
                for k in range(size):
                    out[k] = self.probabilities[blank, k]
            else:
                self.correction.probabilities(state, item, self.trusted[item], out)
                blank = item if is_blank else blank
        for n in range(self.correction.count[0]):
            item = self.correction.items[n]
            answer = -1 if state.checked[item] else state.latest[item]
            while answer >= 0:
                worker, label = state.worker[answer], state.label[answer]
                for k in range(size * (state.role[worker] != EXPERT)):
                    self.lessons[worker, label, k] += self.probabilities[item, k]
                    self.lessons[worker, size, k] += self.probabilities[item, k]
                answer = state.earlier[answer]
        return loss

    def answer_chance(self, worker: int, label: int, seen: int) -> float:
        """That the worker gives `label`, when `seen` is what they answer from."""
        size, counts, more = len(self.state.shares), self.state.confusion, self.lessons
        given = counts[worker, label, seen] + more[worker, label, seen]
        return given / (counts[worker, size, seen] + more[worker, size, seen])

    def answers_from(self, item: int, worker: int, k: int, out: np.ndarray) -> None:
        """The chance of each class as what the worker's next answer is made from, if the item is
        of class `k`. With `answer_chance`, that predicts the answer."""
        if self.state.role[worker] == EXPERT:
            for seen in range(len(out)):
                out[seen] = 1.0 * (seen == k)
        else:
            perceive(self.state, item, self.state.group[worker], k, out)


def two_stages(state: State, gold: np.ndarray, most_trusted: int) -> AnnotatorModel:
    correction = blank_correction(state, gold, most_trusted)
    lessons = np.zeros((len(state.group), *state.confusion.shape[1:]))
    return AnnotatorModel(state, correction, gold >= 0, lessons, state.hedged.copy())


def allocate(
    n_items: int, size: int, roster: Roster, max_answers: int, predictions: np.ndarray | None = None
) -> AnnotatorModel:
    """Room for a model of `size` classes, two or more. Call its `reset` next."""
    state = blank_state(n_items, size, roster, max_answers, predictions)
    most_trusted = min(n_items, max_answers) * bool((roster.kind == EXPERT).any())
    return two_stages(state, np.full(n_items, -1), most_trusted)
