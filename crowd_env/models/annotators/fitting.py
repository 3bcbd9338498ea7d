"""The annotator model fitted to a whole table of answers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.base import TIE, Answers
from crowd_env.checks import MAX_CELLS
from crowd_env.core.roster import EXPERT, POOL, Roster, people
from crowd_env.models.annotators import vectorised
from crowd_env.models.annotators.learning import sweep
from crowd_env.models.annotators.model import (
    MISLED_IF_ONE_GROUP,
    AnnotatorModel,
    allocate,
    is_one_group,
    modelled_groups,
)
from crowd_env.models.annotators.pairs import (
    Pairs,
    compare,
    dependence,
    error_correlation,
    find_groups,
    near_copies,
)
from crowd_env.models.annotators.state import USUAL_DEPENDENCE, State

FIRST_SWEEPS = 3  # before dependence is measured: a longer fit would have absorbed some of it
NUMPY_CELLS = 10**6  # up to here, one fit in NumPy takes less time than compiling does
MATRIX_CELLS = 2**24  # room for the workers' matrices: two tables of 128 MB
MAX_WORK = 10**10  # multiplications by the matrices of groups and of the true class, in a sweep
GROUP_CELLS = 2**24  # room for the views of groups that were found, not declared


class Fitted(NamedTuple):
    """A model, and what was found on the way to it."""

    model: AnnotatorModel
    answers: Answers
    """In the order of the model's log."""
    roster: Roster
    """As declared, or that of people."""
    probabilities: np.ndarray
    """Items by true classes."""
    near_copies: list[np.ndarray]
    """Sets of workers whose answers are all but equal."""
    shared_error: float
    """The root mean square of the positive correlations between different sources' errors."""
    one_group: bool
    """Whether the whole crowd is one declared group, or one set of near copies."""


def has_room(answers: Answers) -> bool:
    """Whether the model's tables, and the work on them, are within the limits."""
    size, roster = answers.n_classes, answers.roster
    n_groups = 0 if roster is None else int(modelled_groups(roster.kind, roster.group).max()) + 1
    return (
        answers.n_workers * size**2 <= MATRIX_CELLS
        and answers.n_items * (2 * n_groups + 2) * size <= MAX_CELLS
        and answers.n_items * (n_groups + 1) * size**2 <= MAX_WORK
    )


def _sorted(answers: Answers) -> Answers:
    """By item, worker and label, so that sums round alike whatever the order of the rows was."""
    pair = answers.item.astype(np.int64) * answers.n_workers + answers.worker
    pair, label = np.divmod(np.sort(pair * answers.n_classes + answers.label), answers.n_classes)
    item, worker = np.divmod(pair, answers.n_workers)
    return answers._replace(item=item, worker=worker, label=label)


def _pairs_within(keys: np.ndarray) -> float:
    sizes = np.unique(keys, return_counts=True)[1]
    return float((sizes * (sizes - 1)).sum() / 2)


def _repeat_correlation(item: np.ndarray, pair: np.ndarray, label: np.ndarray, size: int) -> float:
    """How much more workers agree with themselves than with others: 0 is afresh, 1 is a copy."""
    own, own_agree = _pairs_within(pair), _pairs_within(pair * size + label)
    other, other_agree = _pairs_within(item) - own, _pairs_within(item * size + label) - own_agree
    if other == 0:
        return 0.0
    return max(0.0, 1 - (own - own_agree) / (own + 1) * (other + 1) / (other - other_agree + 1))


def _weights(
    answers: Answers, pair: np.ndarray, repeats: np.ndarray, kind: np.ndarray
) -> np.ndarray:
    """A worker's r answers on an item are worth r / (1 + (r - 1) correlation), as in a survey."""
    named = kind[answers.worker] != POOL
    if not (repeats[named] > 1).any():
        return np.ones(len(pair))
    columns = answers.item[named], pair[named], answers.label[named]
    return 1 / (1 + named * (repeats - 1) * _repeat_correlation(*columns, answers.n_classes))


def _with_found_groups(answers: Answers, roster: Roster, pairs: Pairs) -> Roster:
    group = modelled_groups(roster.kind, roster.group)
    found = find_groups(pairs, (group < 0) & (roster.kind != EXPERT))
    room = GROUP_CELLS // (answers.n_items * answers.n_classes)
    for members in sorted(found, key=len, reverse=True)[:room]:
        group[members] = group.max() + 1
    return roster._replace(group=group)


def _sweeper(state: State, answers: Answers) -> Callable[[int], float]:
    cells = len(answers.item) * answers.n_classes + state.views.size + state.confusion.size
    if answers.one_off and cells + state.posterior.size <= NUMPY_CELLS:
        return vectorised.Sweep(state, answers.item)
    return partial(sweep, state)


def _iterate(step: Callable[[int], float], n_items: int, iterations: int, tolerance: float) -> None:
    for _ in range(iterations):
        if step(n_items) < tolerance:
            break


def _between_sources(pairs: Pairs, state: State) -> np.ndarray:
    """The items that each pair shares, where the model takes the two to err independently."""
    group, crowd = state.group[pairs.workers], state.role[pairs.workers] != EXPERT
    return pairs.shared * ((group[:, None] != group) | (group < 0)) * np.outer(crowd, crowd)


def dependence_of_log(state: State) -> float:
    """`dependence` among the answers that an online model has logged, against their vote."""
    (n_items,), (size,), n_workers = state.gold.shape, state.shares.shape, len(state.group)
    item = np.zeros(state.scalars["n_answers"][0], np.int64)
    owners, answers = np.arange(n_items), state.latest
    while (linked := answers >= 0).any():
        owners, answers = owners[linked], answers[linked]
        item[answers], answers = owners, state.earlier[answers]
    first = np.unique(item * n_workers + state.worker[: len(item)], return_index=True)[1]
    first = first[state.role[state.worker[first]] != POOL]
    item, worker, label = item[first], state.worker[first], state.label[first]
    if len(np.unique(worker)) < 2:
        return USUAL_DEPENDENCE
    vote = np.bincount(item * size + label, minlength=n_items * size).reshape(-1, size).argmax(1)
    pairs = compare(item, worker, label, size)
    correlation = error_correlation(pairs, vote, size)
    return dependence(correlation, _between_sources(pairs, state), USUAL_DEPENDENCE)


def fit_model(
    answers: Answers, iterations: int = 50, tolerance: float = 5e-4, spare_answers: int = 0
) -> Fitted:
    """Fit answers of two or more classes, with room in the log for `spare_answers` updates.

    The first sweep is a vote, so the classes keep their names.
    """
    roster = people(answers.n_workers) if answers.roster is None else answers.roster
    answers = _sorted(answers)
    item, worker, label, size = answers.item, answers.worker, answers.label, answers.n_classes
    pair = np.cumsum(np.diff(item * answers.n_workers + worker, prepend=-1) > 0) - 1
    repeats = np.bincount(pair)[pair]
    # Of a worker's repeats on an item, one is compared if they are all the same.
    first = np.diff(pair * size + label, prepend=-1) > 0
    compared = first & (np.bincount(pair, first)[pair] == 1) & (roster.kind[worker] != POOL)
    pairs = compare(item[compared], worker[compared], label[compared], size)
    copies = near_copies(pairs)

    grouped, n_answers = _with_found_groups(answers, roster, pairs), len(item)
    model = allocate(
        answers.n_items, size, grouped, n_answers + spare_answers, answers.gold, answers.predictions
    )
    state, log = model.state, slice(n_answers)
    active = (np.bincount(worker, minlength=answers.n_workers) > 0) & (roster.kind != EXPERT)
    all_copies = any(active[workers].sum() == active.sum() > 1 for workers in copies)
    if one_group := all_copies or is_one_group(roster.kind, roster.group):
        state.scalars["misled"] = MISLED_IF_ONE_GROUP
    state.worker[log], state.label[log] = worker, label
    state.weight[log] = _weights(answers, pair, repeats, roster.kind)
    state.earlier[log] = np.where(np.diff(item, prepend=-1) > 0, -1, np.arange(n_answers) - 1)
    last = np.flatnonzero(np.diff(item, append=answers.n_items))
    state.latest[item[last]], state.scalars["n_answers"] = last, n_answers

    step = _sweeper(state, answers)
    step(0)
    _iterate(step, answers.n_items, min(iterations, FIRST_SWEEPS), tolerance)
    apparent = state.posterior[:, :size] + state.posterior[:, size:]
    fitted = (apparent >= apparent.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
    correlation, shared = error_correlation(pairs, fitted, size), _between_sources(pairs, state)
    state.scalars["dependence"] = dependence(correlation, shared, USUAL_DEPENDENCE)
    _iterate(step, answers.n_items, iterations - FIRST_SWEEPS, tolerance)
    shared_error = dependence(np.maximum(correlation, 0), shared, 0.0)
    probabilities = vectorised.class_probabilities(state, item)
    return Fitted(model, answers, roster, probabilities, copies, shared_error, one_group)
