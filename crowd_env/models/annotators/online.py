"""The annotator model, kept up to date as answers come, at a cost that is linear in them."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, people
from crowd_env.jit import compiled, in_python, record, subroutine
from crowd_env.models.annotators.learning import sweep
from crowd_env.models.annotators.model import AnnotatorModel, allocate
from crowd_env.models.annotators.state import USUAL_DEPENDENCE

SCHEDULE = record(
    answers="i8", overlaps="i8", next_refit="i8", next_measure="i8", trusted="i8", next_trusted="i8"
)
REFITS = 6  # a refit waits for the overlapping answers to grow by one in so many
SPARSEST = 10  # and for one in `REFITS` times this of the items and answers, which bounds its cost
SWEEPS = 2  # of a refit
FIRST_MEASURE = 2_000  # overlapping answers, from which their dependence is worth measuring
RESTART_SWEEPS = 10
FEW_TRUSTED = 3  # a refit also comes after so many experts' answers, and one in `REFITS` more


@compiled
class OnlineModel(NamedTuple):
    """An answer updates its item at once. Now and then all items and parameters are refitted."""

    model: AnnotatorModel
    refits: int
    """0 keeps the parameters as they are."""
    probabilities: np.ndarray
    """Items by classes."""
    answers: np.ndarray
    """How many each worker has given."""
    overlaps: np.ndarray
    """How many of those can be held against another source on the same item."""
    schedule: np.ndarray

    def reset(self) -> None:
        self.model.state.scalars[0]["dependence"] = USUAL_DEPENDENCE
        self.model.reset()
        for worker in range(len(self.answers)):
            self.answers[worker] = self.overlaps[worker] = 0
        schedule = self.schedule[0]
        schedule.answers = schedule.overlaps = schedule.trusted = 0
        schedule.next_measure = FIRST_MEASURE
        self.read_all()

    @subroutine
    def read_all(self) -> None:
        """Take the probabilities from the model, and plan the next refit."""
        schedule, n_items = self.schedule[0], len(self.probabilities)
        for item in range(n_items):
            self.model.probabilities(item, self.probabilities[item])
        wait = max(schedule.overlaps, (n_items + schedule.answers) // SPARSEST)
        schedule.next_refit = schedule.next_trusted = 2**62
        if self.refits:
            schedule.next_refit = schedule.overlaps + wait // self.refits + 1
            schedule.next_trusted = schedule.trusted + schedule.trusted // self.refits + FEW_TRUSTED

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
        if state.checked[item]:
            schedule.overlaps += 1
            self.overlaps[worker] += 1
            if alone >= 0:
                self.overlaps[state.worker[alone]] += 1
        schedule.trusted += state.role[worker] == EXPERT
        if schedule.overlaps < schedule.next_refit and schedule.trusted < schedule.next_trusted:
            self.model.probabilities(item, self.probabilities[item])
            return False
        sweeps = SWEEPS
        if schedule.overlaps >= schedule.next_measure:
            schedule.next_measure, sweeps = 2 * schedule.overlaps, RESTART_SWEEPS
            self.measure_dependence()
            for other in range(len(state.checked)):
                state.checked[other] = False
            sweep(state, 0)  # back to the vote, in case the classes have drifted
        self.model.refit(sweeps, 1e-4)
        self.read_all()
        return True

    @in_python
    def measure_dependence(self) -> None:
        """How much the workers' errors correlate, taking the vote as the truth."""
        from crowd_env.models.annotators.fitting import dependence_of_log  # loads SciPy

        self.model.state.scalars["dependence"] = dependence_of_log(self.model.state)

    def confidence(self, item: int) -> float:
        """The probability of the item's likeliest class."""
        top = 0.0
        for k in range(self.probabilities.shape[1]):
            top = self.probabilities[item, k] if self.probabilities[item, k] > top else top
        return top

    def accuracy(self, worker: int) -> float:
        """The chance that the worker gives a clear item its apparent class."""
        state, right = self.model.state, 0.0
        size, group, own = len(state.shares), state.group[worker], state.confusion[worker]
        shared = state.confusion[len(state.group) + group]
        for k in range(size):
            for view in range(size):
                seen = shared[view, k] / shared[size, k] if group >= 0 else 1.0 * (view == k)
                right += state.shares[k] * seen * own[k, view] / own[size, view]
        return 1.0 if state.role[worker] == EXPERT else right


def online(model: AnnotatorModel, refits: int = REFITS) -> OnlineModel:
    """The online form of `model`, with the answers that it has. Call `reset` or `read_all` next."""
    state, schedule = model.state, np.zeros(1, SCHEDULE)
    schedule["answers"] = logged = int(state.scalars["n_answers"][0])
    schedule["overlaps"], schedule["next_measure"] = logged, max(2 * logged, FIRST_MEASURE)
    answers = np.bincount(state.worker[:logged], minlength=len(state.group))
    sole = state.latest[~state.checked & (state.latest >= 0)]
    overlaps = answers - np.bincount(state.worker[sole], minlength=len(answers))
    probabilities = np.zeros((len(state.gold), len(state.shares)))
    return OnlineModel(model, refits, probabilities, answers, overlaps, schedule)


def online_for(problem: Problem, refits: int = REFITS) -> OnlineModel:
    """An empty model with room for an episode. Workers whom no roster lists are people."""
    roster = problem.roster or people(problem.n_workers)
    sizes = problem.n_items, problem.n_classes
    return online(allocate(*sizes, roster, problem.most_labels, None, problem.predictions), refits)
