"""The annotator model under a loss, kept up to date at a cost that is linear in the answers."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.answers import TIE
from crowd_env.core.loss import ACCURACY, Loss
from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, record, subroutine
from crowd_env.models.annotators.inference import chance
from crowd_env.models.annotators.learning import sweep
from crowd_env.models.annotators.model import AnnotatorModel, allocate

SCHEDULE = record(answers="i8", overlaps="i8", next_refit="i8", trusted="i8", next_trusted="i8")
REFITS = 6  # a refit waits for the overlapping answers, or the experts', to grow by one in so many
SPARSEST = 10  # and for one in `REFITS` times this of the items and answers, which bounds its cost
CORRECTION_STEPS = 4  # of a refit


@compiled
class OnlineModel(NamedTuple):
    """An answer updates its item at once. Now and then all items and parameters are refitted."""

    model: AnnotatorModel
    loss: Loss
    refits: int
    """0 keeps the parameters as they are."""
    probabilities: np.ndarray
    """The model's."""
    stakes: np.ndarray
    """By true class: a factor on the cost of its errors."""
    answers: np.ndarray
    """How many each worker has given."""
    overlaps: np.ndarray
    """How many of those can be held against another source on the same item."""
    schedule: np.ndarray

    def reset(self) -> None:
        self.model.reset()
        self.answers[:] = self.overlaps[:] = 0
        schedule = self.schedule[0]
        schedule.answers = schedule.overlaps = schedule.trusted = 0
        self.plan()

    @subroutine
    def plan(self) -> None:
        """Weigh the classes by their shares, if the loss does, and set the next refit."""
        schedule, (n_items, size) = self.schedule[0], self.probabilities.shape
        for k in range(size * self.loss.balanced):
            total = 1e-9
            for item in range(n_items):
                total += self.probabilities[item, k]
            self.stakes[k] = n_items / (size * total)
        schedule.next_refit = schedule.next_trusted = 2**62
        if self.refits:
            least = (n_items + schedule.answers) // SPARSEST
            wait = schedule.overlaps if schedule.overlaps > least else least
            schedule.next_refit = schedule.overlaps + wait // self.refits + 1
            schedule.next_trusted = schedule.trusted + schedule.trusted // self.refits + 1

    @subroutine
    def update(self, item: int, worker: int, label: int) -> bool:
        """Take in an answer. Returns whether it set off a refit, which changes every item.

        Only an answer that overlaps with another, or with a prediction, teaches about the workers.
        """
        schedule, state = self.schedule[0], self.model.state
        alone = -1 if state.checked[item] else state.latest[item]
        self.model.update(item, worker, label)
        self.answers[worker] += 1
        schedule.answers += 1
        if state.role[worker] == EXPERT:
            schedule.trusted += 1
        elif state.checked[item]:
            schedule.overlaps += 1
            self.overlaps[worker] += 1
            if alone >= 0:
                self.overlaps[state.worker[alone]] += 1
        if schedule.overlaps >= schedule.next_refit:
            sweep(state, len(self.probabilities))
        elif schedule.trusted < schedule.next_trusted:
            return False
        planned = schedule.next_refit
        self.model.correct(CORRECTION_STEPS)
        self.plan()
        if schedule.overlaps < planned:  # experts' answers do not put off the first stage
            schedule.next_refit = planned
        return True

    def cost(self, k: int, label: int) -> float:
        """Of giving `label` to an item of class `k`."""
        return (
            self.loss.matrix[k, label] if len(self.loss.matrix) else self.stakes[k] * (k != label)
        )

    @subroutine
    def decide(self, chances: np.ndarray) -> tuple[int, float]:
        """The label of least expected loss under these `chances` of the classes, and that loss."""
        best, least = 0, math.inf
        for label in range(len(chances)):
            risk = self.relative_risk(chances, label)
            if risk < least:
                best, least = label, risk
        least = 0.0
        for k in range(len(chances)):  # summed so that rounding loses no tiny risk
            least += chances[k] * self.cost(k, best)
        return best, least

    def relative_risk(self, chances: np.ndarray, label: int) -> float:
        """The expected loss of a label, up to a term that all labels share."""
        risk = 0.0 if len(self.loss.matrix) else -chances[label] * self.stakes[label]
        for k in range(len(self.loss.matrix)):
            risk += chances[k] * self.loss.matrix[k, label]
        return risk

    def credit(self, item: int, label: int) -> float:
        """1 if `label` has the item's least expected loss, 1/n in a tie of n, else 0."""
        chances, tied = self.probabilities[item], 0
        own = self.relative_risk(chances, label)
        for other in range(len(chances)):
            risk = self.relative_risk(chances, other)
            if risk < own - TIE:
                return 0.0
            tied += risk <= own + TIE
        return 1 / tied

    @subroutine
    def accuracy(self, worker: int) -> float:
        """The chance that the worker gives a clear item its class."""
        state, right = self.model.state, 0.0
        size, group = len(state.shares), state.group[worker]
        for k in range(size):
            if group < 0:
                right += state.shares[k] * self.model.answer_chance(worker, k, k)
            for view in range(size * (group >= 0)):
                seen = chance(state, len(state.group) + group, view, k)
                right += state.shares[k] * seen * self.model.answer_chance(worker, k, view)
        return right


def online(model: AnnotatorModel, loss: Loss = ACCURACY, refits: int = REFITS) -> OnlineModel:
    """The online form of `model`, with the answers that it has. Call `reset` or `plan` next."""
    state, schedule = model.state, np.zeros(1, SCHEDULE)
    schedule["answers"] = schedule["overlaps"] = logged = int(state.scalars["n_answers"][0])
    answers = np.bincount(state.worker[:logged], minlength=len(state.group))
    sole = state.latest[~state.checked & ~model.trusted & (state.latest >= 0)]
    overlaps = answers - np.bincount(state.worker[sole], minlength=len(answers))
    stakes = np.ones(len(state.shares))
    return OnlineModel(
        model, loss, refits, model.probabilities, stakes, answers, overlaps, schedule
    )


def online_for(problem: Problem, refits: int = REFITS) -> OnlineModel:
    """An empty model with room for an episode. Workers whom no roster lists are people."""
    roster = problem.roster or people(problem.n_workers)
    sizes = problem.n_items, problem.n_classes
    model = allocate(*sizes, roster, problem.most_labels, problem.predictions)
    return online(model, problem.loss, refits)
