"""The arrays of the first stage, which reads the crowd alone. docs/annotator-model.md has more.

An item has an *apparent* class that the crowd sees in it, and is clear or hard. These two are its
*state*: with K classes, state v is clear with apparent class v, and state K + v is hard. A *source*
is a worker in no group, or a group, whose members all answer from its one *view*.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, KINDS, Roster

MEMBER, GROUP = len(KINDS), len(KINDS) + 1
"""Roles beyond the roster's kinds: a worker who answers from a group's view, and that view."""

HARD = 0.1  # the share of items that are hard
HARD_NOISE = 0.7  # on a hard item, the chance that a source perceives a class drawn at random
EXPERT_ERROR = 0.001  # until something shows otherwise
LEAST_VOTE = 0.2  # the vote's weight, until errors are seen to depend
VOTE_PRIOR = 0.5  # votes, spread evenly over the classes
PREDICTION_FLOOR = 1e-6

SCALARS = np.dtype(
    [
        ("n_answers", "i8"),
        ("hard", "f8"),
        ("sharpness", "f8"),  # the power to which predictions are raised: 1 / temperature
        ("vote", "f8"),  # the weight of the vote in the hedge
    ]
)
# The rows of `State.scratch`.
PRIOR, MESSAGE, VOTES, SIZES = range(4)


class State(NamedTuple):
    """What is known, answered, learned and inferred. The *rows* are workers, then groups."""

    role: np.ndarray
    """Per row: a kind of the roster, `MEMBER` or `GROUP`. Rows of one role share their prior."""
    group: np.ndarray
    """Per worker, or -1."""
    predictions: np.ndarray
    """Items by classes: log(prediction / mean prediction), 0 for none. Empty if no item has one."""

    latest: np.ndarray
    """Per item: its last answer in the log, or -1. The first stage skips those of experts."""
    earlier: np.ndarray
    """Per answer: the item's answer before it, or -1."""
    worker: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    """How many independent answers this one is worth: under 1 for a worker's repeats."""
    confidence: np.ndarray
    """The worker's own probability for the answer, or NaN. Empty if no answer has one."""

    scalars: np.ndarray
    """One record of `SCALARS`."""
    shares: np.ndarray
    """The chance of each apparent class."""
    confusion: np.ndarray
    """Row by answer by perceived class: Dirichlet parameters, the prior plus expected counts.
    After the K answers comes their sum. The second stage fills in the experts' rows."""

    posterior: np.ndarray
    """Items by states."""
    evidence: np.ndarray
    """Item by group by view: the likelihood of the members' answers, up to a factor."""
    views: np.ndarray
    """Item by group by view: the posterior chance that the item is clear and so viewed."""
    checked: np.ndarray
    """Per item: whether its answers have a second opinion, and so count in `confusion`."""
    hedged: np.ndarray
    """Items by classes: the mean of the model's probabilities and the vote's. The result."""

    counts: np.ndarray
    """Scratch like `confusion`: the counts of one sweep."""
    members: np.ndarray
    """Scratch: each group's answers on one item."""
    scratch: np.ndarray
    """Rows of one number per state."""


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


def blank_state(
    n_items: int, size: int, roster: Roster, max_answers: int, predictions: np.ndarray | None
) -> State:
    """Room for `max_answers` about items of `size` classes."""
    group = modelled_groups(roster.kind, roster.group)
    n_groups = int(group.max()) + 1
    role = np.concatenate([np.where(group >= 0, MEMBER, roster.kind), np.full(n_groups, GROUP)])
    return State(
        role=role.astype(np.int64),
        group=group.astype(np.int64),
        predictions=_log_ratios(predictions, size),
        latest=np.full(n_items, -1, np.int64),
        earlier=np.zeros(max_answers, np.int64),
        worker=np.zeros(max_answers, np.int64),
        label=np.zeros(max_answers, np.int64),
        weight=np.ones(max_answers),
        confidence=np.zeros(0),
        scalars=np.array([(0, HARD, 1.0, LEAST_VOTE)], SCALARS),
        shares=np.zeros(size),
        confusion=np.zeros((len(role), size + 1, size)),
        posterior=np.zeros((n_items, 2 * size)),
        evidence=np.ones((n_items, n_groups, size)),
        views=np.zeros((n_items, n_groups, size)),
        checked=np.zeros(n_items, np.bool_),
        hedged=np.zeros((n_items, size)),
        counts=np.zeros((len(role), size + 1, size)),
        members=np.zeros(n_groups),
        scratch=np.zeros((SIZES + 1, 2 * size)),
    )
