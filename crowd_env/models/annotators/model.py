"""The annotator model's online form, for Python and for compiled code alike."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, Roster
from crowd_env.jit import compiled
from crowd_env.models.annotators.inference import (
    MESSAGE,
    PREVIOUS,
    SCRATCH_ROWS,
    class_probabilities,
    count_item,
    expert_chance,
    group_likelihood,
    read_item,
    trusted_likelihood,
)
from crowd_env.models.annotators.learning import HARD, N_ROLES, sweep
from crowd_env.models.annotators.state import (
    GROUP,
    HARD_NOISE,
    MEMBER,
    SCALARS,
    USUAL_DEPENDENCE,
    State,
)

MISLED, MISLED_IF_ONE_GROUP = 0.03, 0.2
PREDICTION_FLOOR = 1e-6


@compiled
class AnnotatorModel(NamedTuple):
    """Beliefs about items and workers. No method allocates, and `out` has one entry per class."""

    state: State

    def reset(self) -> None:
        """Forget every answer. Roles, gold and predictions stay."""
        model = self.state
        model.scalars[0]["n_answers"], model.scalars[0]["sharpness"] = 0, 1.0
        model.scalars[0]["hard"] = HARD
        for item in range(len(model.gold)):
            model.latest[item], model.checked[item] = -1, False
        sweep(model, 0)  # of no item, which leaves the priors
        sweep(model, len(model.gold))

    def update(self, item: int, worker: int, label: int) -> None:
        """Log an answer, read its item again, and credit the workers who answered it.

        Other items, the groups' matrices and what experts teach about the crowd wait for `refit`.
        """
        model = self.state
        n = model.scalars[0]["n_answers"]
        if n == len(model.worker):
            raise IndexError("The annotator model's answer log is full.")
        count_item(model, item, model.confusion, -1.0)
        model.checked[item] = False
        model.worker[n], model.label[n], model.weight[n] = worker, label, 1.0
        model.earlier[n], model.latest[item] = model.latest[item], n
        model.scalars[0]["n_answers"] = n + 1
        read_item(model, item)
        count_item(model, item, model.confusion, 1.0)

    def refit(self, iterations: int, tolerance: float) -> None:
        """Sweep over the log from the present fit, until posteriors move by under `tolerance`."""
        for _ in range(iterations):
            if sweep(self.state, len(self.state.gold)) < tolerance:
                break

    def probabilities(self, item: int, out: np.ndarray) -> None:
        """The posterior of the item's true class."""
        class_probabilities(self.state, item, out)

    def likelihood(self, item: int, worker: int, label: int, out: np.ndarray) -> float:
        """The chance under each true class that the worker's next answer is `label`, given the
        item's answers so far. Returns that chance with the class unknown."""
        model = self.state
        size, classes = len(model.shares), model.scratch[PREVIOUS]
        class_probabilities(model, item, classes)
        by_state, overall = model.scratch[MESSAGE], 0.0
        self.state_likelihood(item, worker, label, by_state)
        for k in range(size):
            out[k] = classes[size + k] = 0.0
        for state in range(2 * size):
            crowd = model.posterior[item, state] / trusted_likelihood(model, state)
            for k in range(size):
                out[k] += crowd * model.truth[state, k] * by_state[state]
                classes[size + k] += crowd * model.truth[state, k]
        for k in range(size):
            is_expert = model.role[worker] == EXPERT
            out[k] = expert_chance(label, k, size) if is_expert else out[k] / classes[size + k]
            overall += classes[k] * out[k]
        return overall

    def state_likelihood(self, item: int, worker: int, label: int, out: np.ndarray) -> None:
        """As `likelihood`, under each of the 2K states, for a worker who is no expert.

        Sources are independent given the state, not the class: look several answers ahead here.
        """
        model = self.state
        size, group, matrix = len(model.shares), model.group[worker], model.confusion[worker]
        row, mean_joint, mean_before = len(model.group) + group, 0.0, 0.0
        for k in range(size):
            joint, before = matrix[label, k] / matrix[size, k], 1.0
            if group >= 0:
                joint, before = 0.0, group_likelihood(model, item, group, k)
                for view in range(size):
                    chance = model.confusion[row, view, k] / model.confusion[row, size, k]
                    chance *= model.evidence[item, group, view]
                    joint += chance * matrix[label, view] / matrix[size, view]
            out[k], out[size + k] = joint, before
            mean_joint += model.shares[k] * joint
            mean_before += model.shares[k] * before
        for k in range(size):
            joint, before = out[k], out[size + k]
            out[k] = joint / before
            out[size + k] = (joint + HARD_NOISE * (mean_joint - joint)) / (
                before + HARD_NOISE * (mean_before - before)
            )

    def predict(self, item: int, worker: int, out: np.ndarray) -> None:
        """The chance of each label as the worker's next answer about the item."""
        for label in range(len(out)):
            out[label] = self.likelihood(item, worker, label, self.state.truth_counts[0])


def is_one_group(kind: np.ndarray, group: np.ndarray) -> bool:
    """Whether all workers but the experts are one group, whose view is then the apparent class."""
    crowd = group[kind != EXPERT]
    return len(crowd) > 1 and crowd[0] >= 0 and bool((crowd == crowd[0]).all())


def modelled_groups(kind: np.ndarray, group: np.ndarray) -> np.ndarray:
    """`group` numbered from 0, less experts, groups of one, and a group of the whole crowd."""
    group = np.where((kind == EXPERT) | is_one_group(kind, group), -1, group)
    kept = np.bincount(group + 1) > 1
    kept[0] = False
    return np.where(kept, np.cumsum(kept) - 1, -1)[group + 1]


def _log_ratios(predictions: np.ndarray | None, n_classes: int) -> np.ndarray:
    if predictions is None or np.isnan(predictions).all():
        return np.zeros((0, n_classes))
    floored = np.maximum(predictions / predictions.sum(axis=1, keepdims=True), PREDICTION_FLOOR)
    return np.ascontiguousarray(np.nan_to_num(np.log(floored / np.nanmean(floored, axis=0))))


def allocate(
    n_items: int,
    n_classes: int,
    roster: Roster,
    max_answers: int,
    gold: np.ndarray | None = None,
    predictions: np.ndarray | None = None,
) -> AnnotatorModel:
    """Room for a model. A sweep of no items gives it its priors."""
    group = modelled_groups(roster.kind, roster.group)
    size, n_groups = n_classes, int(group.max()) + 1
    role = np.concatenate([np.where(group >= 0, MEMBER, roster.kind), np.full(n_groups, GROUP)])
    misled = MISLED_IF_ONE_GROUP if is_one_group(roster.kind, roster.group) else MISLED
    state = State(
        role=role.astype(np.int64),
        group=group.astype(np.int64),
        gold=np.full(n_items, -1, np.int64),
        predictions=_log_ratios(predictions, size),
        latest=np.full(n_items, -1, np.int64),
        earlier=np.zeros(max_answers, np.int64),
        worker=np.zeros(max_answers, np.int64),
        label=np.zeros(max_answers, np.int64),
        weight=np.ones(max_answers),
        scalars=np.array([(0, HARD, 1.0, USUAL_DEPENDENCE, misled)], SCALARS),
        shares=np.zeros(size),
        truth=np.zeros((2 * size, size)),
        confusion=np.zeros((len(role), size + 1, size)),
        posterior=np.zeros((n_items, 2 * size)),
        evidence=np.ones((n_items, n_groups, size)),
        views=np.zeros((n_items, n_groups, size)),
        checked=np.zeros(n_items, np.bool_),
        counts=np.zeros((len(role) + N_ROLES, size + 1, size)),
        truth_counts=np.zeros((2 * size, size)),
        scratch=np.zeros((SCRATCH_ROWS, 2 * size)),
    )
    if gold is not None:
        state.gold[:] = gold
    return AnnotatorModel(state)


def blank_model(
    n_items: int,
    n_classes: int,
    roster: Roster,
    max_answers: int,
    predictions: np.ndarray | None = None,
) -> AnnotatorModel:
    """A model of two or more classes with no answers yet, and room for `max_answers`."""
    model = allocate(n_items, n_classes, roster, max_answers, None, predictions)
    sweep(model.state, 0)
    model.refit(1, 0.0)
    return model
