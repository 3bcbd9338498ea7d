"""The arrays of the annotator model. docs/annotator-model.md has its equations.

An item has a true class, an *apparent* class that the crowd sees in it, and is clear or hard. The
last two are its *state*: with K classes, state v is clear with apparent class v, and state K + v is
hard. A *source* is a worker in no group, or a group, whose members all answer from its one *view*.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import KINDS

MEMBER, GROUP = len(KINDS), len(KINDS) + 1
"""Roles beyond the roster's kinds: a worker who answers from a group's view, and that view."""

HARD_NOISE = 0.7  # on a hard item, the chance that a source perceives a class drawn at random
EXPERT_ERROR = 0.001
USUAL_DEPENDENCE = 0.1  # assumed until it is measured

SCALARS = np.dtype(
    [
        ("n_answers", "i8"),
        ("hard", "f8"),  # the share of items that are hard
        ("sharpness", "f8"),  # the power to which predictions are raised: 1 / temperature
        ("dependence", "f8"),  # the root mean square correlation of errors that is not modelled
        ("misled", "f8"),  # the prior chance that a clear item is not of its apparent class
    ]
)


class State(NamedTuple):
    """What is known, answered, learned and inferred. The *rows* are workers, then groups."""

    role: np.ndarray
    """Per row: a kind of the roster, `MEMBER` or `GROUP`. Rows of one role share their prior."""
    group: np.ndarray
    """Per worker, or -1."""
    gold: np.ndarray
    """Per item, or -1."""
    predictions: np.ndarray
    """Items by classes: log(prediction / mean prediction), 0 for none. Empty if no item has one."""

    latest: np.ndarray
    """Per item: its last answer in the log, or -1."""
    earlier: np.ndarray
    """Per answer: the item's answer before it, or -1."""
    worker: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    """How many independent answers this one is worth: under 1 for a worker's repeats."""

    scalars: np.ndarray
    """One record of `SCALARS`."""
    shares: np.ndarray
    """The chance of each apparent class."""
    truth: np.ndarray
    """State by true class: the chance of that class in that state."""
    confusion: np.ndarray
    """Row by answer by perceived class: Dirichlet parameters, the prior plus expected counts.
    After the K answers comes their sum."""

    posterior: np.ndarray
    """Items by states."""
    evidence: np.ndarray
    """Item by group by view: the likelihood of the members' answers, up to a factor."""
    views: np.ndarray
    """Item by group by view: the posterior chance that the item is clear and so viewed."""
    checked: np.ndarray
    """Per item: whether its answers have a second opinion, and so count in `confusion`."""

    counts: np.ndarray
    """Scratch like `confusion`, with a further row for each role: the counts of one sweep."""
    truth_counts: np.ndarray
    """Scratch like `truth`: the trusted items of one sweep."""
    scratch: np.ndarray
    """Rows of one number per state, named in `inference`."""
