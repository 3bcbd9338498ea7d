"""`learning.sweep` for a whole table, as products of sparse matrices, with nothing to compile.

A test holds the two together. This one also reads repeats' weights and workers' own confidence.
"""

import numpy as np
from scipy import sparse

from crowd_env.core.roster import EXPERT
from crowd_env.models.annotators import learning
from crowd_env.models.annotators.state import HARD, HARD_NOISE, VOTE_PRIOR, State


def _rows(table: np.ndarray) -> np.ndarray:
    return table / np.einsum("...k->...", table)[..., None]


def _softmax(logs: np.ndarray) -> np.ndarray:
    top = np.maximum.reduce(np.ascontiguousarray(logs.T))  # far quicker than along short rows
    return _rows(np.exp(logs - top[:, None])) + 1e-200


def learn_confusions(model: State, counts: np.ndarray) -> None:
    """From `counts`: row by answer by perceived class."""
    size, role, spread = len(model.shares), model.role, 1 - model.shares @ model.shares
    seen, held, strength = counts.sum(axis=1), learning.ROLE_STRENGTH, learning.SKILL_STRENGTH
    beyond = (np.einsum("rkk->r", counts) - counts.sum(axis=2) @ model.shares) / spread
    given = seen.sum(axis=1)
    say = strength / (given + strength)
    earned = np.bincount(role, say * beyond)[role] + held * np.array(learning.SKILLS)[role]
    usual = earned / (np.bincount(role, say * given)[role] + held)
    skill = ((beyond + strength * usual) / (given + strength)).clip(0, learning.MOST_SKILL)
    implied = skill[:, None, None] * (np.eye(size) - 1 / size) + 1 / size
    prior = learning.CELL_STRENGTH * size + learning.ANCHOR * seen
    model.confusion[:, :size] = counts + prior[:, None] * implied
    model.confusion[:, size] = seen + prior


class Sweep:
    """Call it for one sweep. `item` has the item of each answer in the log, which is fixed."""

    def __init__(self, model: State, item: np.ndarray) -> None:
        (n_items, n_groups, size), n_workers = model.views.shape, len(model.group)
        crowd = np.flatnonzero(model.role[model.worker[: len(item)]] != EXPERT)
        worker, label, weight = model.worker[crowd], model.label[crowd], model.weight[crowd]
        self.model, item, group = model, item[crowd], model.group[worker]
        # What an answer depends on: its item's perceived class or, after those, a group's view.
        parent, n_parents = item + (group + 1) * n_items, n_items * (n_groups + 1)
        cells = parent, worker * size + label
        self.said = sparse.csr_array((weight, cells), (n_parents, n_workers * size))

        given = np.bincount(parent, weight, n_parents)
        self.answered = given[n_items:].reshape(n_groups, n_items) > 0
        predicted = model.predictions.any(axis=1) if len(model.predictions) else 0
        model.checked[:] = np.bincount(item, weight, n_items) + predicted > 1.5
        self.counted = (self.said * np.tile(model.checked, n_groups + 1)[:, None]).T.tocsr()
        self.sources = given[:n_items] + self.answered.sum(axis=0)
        self.compared = 1.0 * (self.sources + predicted > 1.5)
        # An answer is a vote as far as its worker is sure, and for the rest an abstention.
        vote = weight / np.where(group < 0, 1, given[parent])
        if len(model.confidence):
            vote *= np.nan_to_num(model.confidence[crowd], nan=1.0)
        votes = np.bincount(item * size + label, vote, n_items * size).reshape(-1, size)
        votes = votes + (self.sources - votes.sum(axis=1))[:, None] / size
        self.vote_shares, self.voted = _rows(votes + 1e-200), _rows(votes + VOTE_PRIOR / size)
        self.apparent = self.vote_shares
        model.shares[:] = 1 / size
        learn_confusions(model, np.zeros((len(model.role), size, size)))

    def _read(self, prior: np.ndarray) -> np.ndarray:
        """Infer all states and views. Returns the counts: row by answer by perceived class."""
        model, hard = self.model, self.model.scalars["hard"][0]
        (n_items, n_groups, size), n_workers = model.views.shape, len(model.group)
        matrices = model.confusion[:, :size] / model.confusion[:, size:]
        own, of_groups = matrices[:n_workers].reshape(-1, size), matrices[n_workers:]

        def by_state(likelihood: np.ndarray) -> np.ndarray:
            astray = HARD_NOISE * (likelihood @ model.shares)[..., None]
            return np.log(np.concatenate([likelihood, (1 - HARD_NOISE) * likelihood + astray], -1))

        by_parent = self.said @ by_state(own)
        logs = by_parent[:n_items] + np.log(np.hstack([prior * (1 - hard), prior * hard]))
        evidence = _softmax(by_parent[n_items:, :size]).reshape(n_groups, n_items, size)
        evidence[~self.answered] = 1
        by_group = evidence @ of_groups
        for likelihood in by_group:
            logs += by_state(likelihood)
        model.posterior[:] = _softmax(logs)

        scaled = model.posterior[:, :size] / by_group
        views = evidence * (scaled @ of_groups.mT)
        model.evidence[:], model.views[:] = evidence.swapaxes(0, 1), views.swapaxes(0, 1)
        seen = np.vstack([model.posterior[:, :size], views.reshape(-1, size)])
        counted = evidence * (self.answered * self.compared)[:, :, None]
        of_workers = (self.counted @ seen).reshape(-1, size, size)
        return np.vstack([of_workers, of_groups * (counted.mT @ scaled)])

    def __call__(self) -> float:
        """Returns the mean change of the items' probabilities."""
        model, compared, size = self.model, self.compared, len(self.model.shares)
        scores = model.predictions if len(model.predictions) else np.zeros((1, size))
        sharpness, precision = model.scalars["sharpness"][0], learning.SHARPNESS_PRECISION
        prior = _rows(model.shares * np.exp(sharpness * scores)) + 1e-200
        counts, previous = self._read(prior), self.apparent
        self.apparent = model.posterior[:, :size] + model.posterior[:, size:]
        if len(model.predictions):
            slope = (compared @ ((self.vote_shares - prior) * scores)).sum()
            variance = (prior * scores**2).sum(axis=1) - (prior * scores).sum(axis=1) ** 2
            step = (slope + precision * (1 - sharpness)) / (compared @ variance + precision)
            model.scalars["sharpness"] = max(sharpness + step, 0.0)
        sizes = compared @ self.apparent + learning.ANCHOR * (compared @ self.vote_shares)
        model.shares[:] = _rows(sizes + learning.CLASS_STRENGTH)
        learn_confusions(model, counts)
        return float(np.abs(self.apparent - previous).sum() / (2 * len(previous)))

    def learn_hard(self) -> None:
        """The share of hard items."""
        hard = self.compared @ self.model.posterior[:, len(self.model.shares) :].sum(axis=1)
        held = learning.CLASS_STRENGTH
        self.model.scalars["hard"] = (hard + held * HARD) / (self.compared.sum() + held)

    def hedge(self) -> None:
        weight = self.model.scalars["vote"] * (self.sources[:, None] > 0)
        self.model.hedged[:] = (1 - weight) * self.apparent + weight * self.voted
