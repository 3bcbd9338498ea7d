"""A fitted crowd as plain arrays, from which items and answers are drawn at any size."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.models.annotators.fitting import Fitted
from crowd_env.models.annotators.state import HARD_NOISE

MISLED = (0.03, 0.1)  # the prior chance that a clear or a hard item is not of its apparent class
MISLED_STRENGTH, STRENGTH = 4.0, 10.0  # in items: hold those chances, and each class to them
ITERATIONS = 30


class Items(NamedTuple):
    """What was drawn for each item, and is the same for all who answer it."""

    truth: np.ndarray
    apparent: np.ndarray
    hard: np.ndarray
    views: np.ndarray
    """Items by groups."""


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One class from each row of `chances`."""
    return (chances.cumsum(axis=-1)[..., :-1] <= rng.random((*chances.shape[:-1], 1))).sum(axis=-1)


class CrowdParameters(NamedTuple):
    """The annotator model's parameters. The last axis of every table of chances sums to 1."""

    shares: np.ndarray
    """The chance of each apparent class."""
    hard: float
    """The chance that an item is hard."""
    hard_noise: float
    """On a hard item, the chance that a source perceives a class drawn by `shares`."""
    truth: np.ndarray
    """Clear or hard, by apparent class, by true class."""
    kind: np.ndarray
    """Per worker, as in a `Roster`."""
    group: np.ndarray
    """Per worker, or -1. These include the groups that were found from the answers."""
    group_confusion: np.ndarray
    """Group by perceived class by view."""
    confusion: np.ndarray
    """Worker by class by answer. The class is the true one for an expert, the group's view for a
    member, and the perceived one for anyone else."""

    def sample_items(self, n_items: int, rng: np.random.Generator) -> Items:
        """Draw new items."""
        apparent = rng.choice(len(self.shares), n_items, p=self.shares)
        hard = rng.random(n_items) < self.hard
        truth = _draw(self.truth[hard.astype(int), apparent], rng)
        views = np.empty((n_items, len(self.group_confusion)), np.int64)
        for group, matrix in enumerate(self.group_confusion):
            views[:, group] = _draw(matrix[self._perceive(apparent, hard, rng)], rng)
        return Items(truth, apparent, hard, views)

    def sample(
        self, items: Items, item: np.ndarray, worker: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw a fresh answer for each request: `worker[n]` about `item[n]` of `items`."""
        seen = self._perceive(items.apparent[item], items.hard[item], rng)
        member, expert = self.group[worker] >= 0, self.kind[worker] == EXPERT
        seen[member] = items.views[item[member], self.group[worker[member]]]
        seen[expert] = items.truth[item[expert]]
        return _draw(self.confusion[worker, seen], rng)

    def _perceive(
        self, apparent: np.ndarray, hard: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        astray = hard & (rng.random(len(hard)) < self.hard_noise)
        return np.where(astray, rng.choice(len(self.shares), len(hard), p=self.shares), apparent)


def _truth_given_state(fitted: Fitted) -> np.ndarray:
    """By EM on the trusted items. A row's prior is that of clear or of hard items as a whole."""
    model, size = fitted.model, fitted.answers.n_classes
    items, kept = model.correction.items[: model.correction.count[0]], np.eye(size)
    states, known = model.state.posterior[items], model.probabilities[items]
    table = np.full((2 * size, size), 1 / size)
    for _ in range(ITERATIONS):
        counts = (table * (states.T @ (known / (states @ table)))).reshape(2, size, size)
        wrong = (counts * (1 - kept)).sum(axis=(1, 2)) + MISLED_STRENGTH * np.array(MISLED)
        wrong = (wrong / (counts.sum(axis=(1, 2)) + MISLED_STRENGTH))[:, None, None]
        counts += STRENGTH * np.where(kept, 1 - wrong, wrong / (size - 1))
        table = (counts / counts.sum(axis=2, keepdims=True)).reshape(-1, size)
    return table.reshape(2, size, size)


def parameters_of(fitted: Fitted) -> CrowdParameters:
    """The posterior means of a fit. Fit with the truth as gold to learn how often the whole crowd
    is misled; without trusted labels that part is the prior."""
    state, size, n_workers = fitted.model.state, fitted.answers.n_classes, fitted.answers.n_workers
    counts = state.confusion.copy()
    counts[:n_workers] += fitted.model.lessons
    matrices = (counts[:, :size] / counts[:, size:]).transpose(0, 2, 1).copy()
    return CrowdParameters(
        shares=state.shares.copy(),
        hard=float(state.scalars["hard"][0]),
        hard_noise=HARD_NOISE,
        truth=_truth_given_state(fitted),
        kind=fitted.roster.kind.copy(),
        group=state.group.copy(),
        group_confusion=matrices[n_workers:],
        confusion=matrices[:n_workers],
    )
