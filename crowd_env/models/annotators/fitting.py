"""The annotator model fitted to a whole table of answers."""

from typing import NamedTuple

import numpy as np

from crowd_env.checks import MAX_CELLS
from crowd_env.core.answers import Answers
from crowd_env.core.roster import EXPERT, POOL, Roster, people
from crowd_env.jit import jit
from crowd_env.models.annotators import selection
from crowd_env.models.annotators.model import AnnotatorModel, two_stages
from crowd_env.models.annotators.pairs import (
    Pairs,
    compare,
    dependence,
    error_correlation,
    near_copies,
)
from crowd_env.models.annotators.state import (
    LEAST_VOTE,
    State,
    blank_state,
    modelled_groups,
)
from crowd_env.models.annotators.vectorised import Sweep

DEPENDENCE = 0.09  # the correlation of errors that adds 1 to the odds of the vote's weight
CORRECTION_STEPS = 40
SMALL_WORK = 300_000  # up to here, the second stage is over before it would be compiled
MATRIX_CELLS = 2**24  # room for the workers' matrices: tables of 128 MB
MAX_WORK = 10**10  # multiplications by the matrices of groups, in a sweep
GROUP_CELLS = 2**24  # room for the views of groups that were found, not declared


class Fitted(NamedTuple):
    """A model, and what was found on the way to it."""

    model: AnnotatorModel
    answers: Answers
    """In the order of the model's log."""
    roster: Roster
    """As declared, or that of people."""
    near_copies: list[np.ndarray]
    """Sets of workers whose answers are all but equal."""
    shared_error: float
    """The root mean square of the correlations between different sources' errors."""
    corrections: bool
    """Whether the trusted labels look like corrections, and so taught nothing."""


def has_room(answers: Answers) -> bool:
    """Whether the model's tables, and the work on them, are within the limits."""
    size, roster = answers.n_classes, answers.roster
    n_groups = 0 if roster is None else int(modelled_groups(roster.kind, roster.group).max()) + 1
    return (
        answers.n_workers * size**2 <= MATRIX_CELLS
        and answers.n_items * (2 * n_groups + 2) * size <= MAX_CELLS
        and answers.n_items * n_groups * size**2 <= MAX_WORK
    )


def _sorted(answers: Answers) -> Answers:
    """By item, worker and label, so that sums round alike whatever the order of the rows was."""
    pair = answers.item.astype(np.int64) * answers.n_workers + answers.worker
    key, own = pair * answers.n_classes + answers.label, answers.confidence
    if own is not None:
        own = own[np.lexsort((own, key))]
    pair, label = np.divmod(np.sort(key), answers.n_classes)
    item, worker = np.divmod(pair, answers.n_workers)
    return answers._replace(item=item, worker=worker, label=label, confidence=own)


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


def _weights(answers: Answers, pair: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """A worker's r answers on an item are worth r / (1 + (r - 1) correlation), as in a survey."""
    named, repeats = kind[answers.worker] != POOL, np.bincount(pair)[pair]
    if not (repeats[named] > 1).any():
        return np.ones(len(pair))
    columns = answers.item[named], pair[named], answers.label[named]
    return 1 / (1 + named * (repeats - 1) * _repeat_correlation(*columns, answers.n_classes))


def _compared(answers: Answers, pair: np.ndarray, kind: np.ndarray) -> Pairs:
    """Of a worker's repeats on an item, one is compared if they are all the same."""
    item, worker, label = answers[:3]
    first = np.diff(pair * answers.n_classes + label, prepend=-1) > 0
    named = (kind != POOL) & (kind != EXPERT)
    kept = first & (np.bincount(pair, first)[pair] == 1) & named[worker]
    return compare(item[kept], worker[kept], label[kept], answers.n_classes)


def _with_copies_grouped(answers: Answers, roster: Roster, copies: list[np.ndarray]) -> Roster:
    group = modelled_groups(roster.kind, roster.group)
    room = GROUP_CELLS // (answers.n_items * answers.n_classes)
    for members in sorted(copies, key=len, reverse=True)[:room]:
        if (group[members] < 0).all():
            group[members] = group.max() + 1
    return roster._replace(group=group)


def _logged(answers: Answers, roster: Roster, weight: np.ndarray) -> State:
    item, n_answers = answers.item, len(answers.item)
    state = blank_state(answers.n_items, answers.n_classes, roster, 0, answers.predictions)
    last = np.flatnonzero(np.diff(item, append=answers.n_items))
    state.latest[item[last]], state.scalars["n_answers"] = last, n_answers
    return state._replace(
        earlier=np.where(np.diff(item, prepend=-1) > 0, -1, np.arange(n_answers) - 1),
        worker=answers.worker,
        label=answers.label,
        weight=weight,
        confidence=state.confidence if answers.confidence is None else answers.confidence,
    )


def _weigh_vote(state: State, pairs: Pairs, sweep: Sweep) -> float:
    """The vote counts more where errors depend although the model takes them not to, and where it
    tells the items apart but the model cannot, as with rules that give one class or abstain.

    Returns `Fitted.shared_error`.
    """
    group = state.group[pairs.workers]
    part = np.where(group < 0, 1, 1 / np.bincount(group + 1)[group + 1])  # a group counts once
    counted = np.outer(part, part) * ((group[:, None] != group) | (group < 0))
    found = dependence(error_correlation(pairs, sweep.apparent), pairs.shared, counted)
    voted, modelled = (each.var(axis=0).sum() + 1e-12 for each in (sweep.voted, sweep.apparent))
    odds = LEAST_VOTE / (1 - LEAST_VOTE) * max(voted / modelled, 1) + (found / DEPENDENCE) ** 2
    state.scalars["vote"] = odds / (1 + odds)
    return found


@jit
def _correct(model: AnnotatorModel, iterations: int) -> float:
    return model.correct(iterations)


def _second_stage(state: State, answers: Answers) -> tuple[AnnotatorModel, bool]:
    """Also whether the trusted labels look like corrections."""
    size, by_expert = answers.n_classes, state.role[answers.worker] == EXPERT
    known = answers.gold.copy()
    known[answers.item[by_expert]] = answers.label[by_expert]
    known = np.where(answers.gold >= 0, answers.gold, known)
    items = np.flatnonzero(known >= 0)
    model = two_stages(state, answers.gold, len(items))
    model.trusted[items], correction = True, model.correction
    if not len(items):
        correction.experts.learn(state, items, 0, answers.gold)
        return model, False
    if not answers.chosen_blind:
        correction.taught[:] = ~selection.classes_left_out(state.hedged, items, known[items])
    items = items[correction.taught[known[items]] & (correction.taught.sum() > 1)]
    correction.items[: len(items)], correction.count[0] = items, len(items)

    each_step = np.count_nonzero(known[answers.item] >= 0) + len(items) + len(state.group) * size
    work = (CORRECTION_STEPS * each_step + len(answers.item) + answers.n_items) * size
    correct = _correct.bind(model, small=bool(work <= SMALL_WORK)).call
    loss = correct(CORRECTION_STEPS)
    is_listed = selection.are_corrections(state.hedged, items, known[items], loss)
    corrections = is_listed and not answers.chosen_blind
    if corrections:
        correction.count[0] = 0
        correct(0)
    return model, corrections


def fit_model(
    answers: Answers, iterations: int = 50, tolerance: float = 5e-4, learns_hard: bool = False
) -> Fitted:
    """Fit answers of two or more classes. The first sweep is a vote, so classes keep their names.

    A simulator needs the share of hard items, but learning it makes no better labels.
    """
    roster, answers = answers.roster or people(answers.n_workers), _sorted(answers)
    pair = np.cumsum(np.diff(answers.item * answers.n_workers + answers.worker, prepend=-1) > 0) - 1
    pairs = _compared(answers, pair, roster.kind)
    copies = near_copies(pairs)
    grouped = _with_copies_grouped(answers, roster, copies)
    state = _logged(answers, grouped, _weights(answers, pair, roster.kind))
    sweep = Sweep(state, answers.item)
    for done in range(iterations):
        change = sweep()
        if learns_hard:
            sweep.learn_hard()
        if done and change < tolerance:
            break
    shared_error = _weigh_vote(state, pairs, sweep)
    sweep.hedge()
    del sweep
    model, corrections = _second_stage(state, answers)
    return Fitted(model, answers, roster, copies, shared_error, corrections)
