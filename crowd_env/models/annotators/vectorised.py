"""`learning.sweep` in NumPy, for a single fit that is over before that kernel would be compiled.

The steps and their names are those of `inference` and `learning`, and a test holds the two
together. Tables over answers are class by answer, so that NumPy's inner loops are long.
"""

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.models.annotators import learning
from crowd_env.models.annotators.state import EXPERT_ERROR, HARD_NOISE, State


def _rows(table: np.ndarray) -> np.ndarray:
    return table / table.sum(axis=-1, keepdims=True)


def _softmax(logs: np.ndarray) -> np.ndarray:
    return _rows(np.exp(logs - logs.max(axis=-1, keepdims=True))) + 1e-200


def _sums(index: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    """`values`, class by answer, summed by the answers' `index`: index by class."""
    return np.stack([np.bincount(index, row, length) for row in values], axis=1).astype(float)


def _one_coin(accuracy: np.ndarray, size: int) -> np.ndarray:
    accuracy = accuracy[:, None, None]
    return np.where(np.eye(size, dtype=bool), accuracy, (1 - accuracy) / (size - 1))


def read_trusted(model: State, item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items with gold or an expert's answer, and the likelihood of each of their classes.

    `item` has the item of each answer in the log.
    """
    size, asked = len(model.shares), np.flatnonzero(model.role[model.worker[: len(item)]] == EXPERT)
    trusted = np.union1d(item[asked], np.flatnonzero(model.gold >= 0))
    votes, gold = np.zeros((len(trusted), size)), model.gold[trusted, None]
    cells = np.searchsorted(trusted, item[asked]), model.label[asked]
    np.add.at(votes, cells, model.weight[asked])
    experts = _softmax(votes * np.log((1 - EXPERT_ERROR) * (size - 1) / EXPERT_ERROR))
    return trusted, np.where(gold >= 0, gold == np.arange(size), experts)


def class_probabilities(model: State, item: np.ndarray) -> np.ndarray:
    """Items by true classes."""
    found, (trusted, likelihood) = model.posterior @ model.truth, read_trusted(model, item)
    crowd = model.posterior[trusted] / (likelihood @ model.truth.T)
    found[trusted] = likelihood * (crowd @ model.truth)
    return _rows(found)


def _learn_confusions(model: State, counts: np.ndarray, odds: float) -> None:
    size, seen = len(model.shares), counts.sum(axis=1)
    in_role = 1.0 * (model.role == np.arange(learning.N_ROLES)[:, None])
    given, scale = seen.sum(axis=1), 1 / (seen + learning.BALANCE)
    balanced = np.einsum("rkk,rk->r", counts, scale) / ((seen * scale).sum(axis=1) + 1e-100)
    accuracy = (np.einsum("rkk->r", counts) / (given + 1e-100) + 2 * balanced) / 3
    knows, say = np.array(learning.KNOWS), given / (given + learning.SKILL_STRENGTH)
    right = learning.ROLE_STRENGTH * (knows + (1 - knows) / size)
    right += learning.SKILL_STRENGTH * in_role @ (say * accuracy)
    total = learning.ROLE_STRENGTH + learning.SKILL_STRENGTH * in_role @ say
    usual = np.minimum(right / total, learning.MOST_ACCURATE)
    one_coin = _one_coin(say * accuracy + (1 - say) * usual[model.role], size)
    say = learning.MATRIX_STRENGTH / (seen + learning.MATRIX_STRENGTH)
    pooled = np.tensordot(in_role, counts * say[:, None], 1)
    tilt = pooled / _one_coin(usual, size) + learning.ROLE_STRENGTH
    implied = (tilt + odds * pooled.sum(axis=1, keepdims=True))[model.role] * one_coin
    implied *= learning.MATRIX_STRENGTH / implied.sum(axis=1, keepdims=True)
    model.confusion[:, :size] = implied + odds * seen[:, None] * one_coin + counts
    model.confusion[:, size] = learning.MATRIX_STRENGTH + (odds + 1) * seen


def _learn_truth(model: State, counts: np.ndarray) -> None:
    size, classes = len(model.shares), _rows(counts.sum(axis=0) + 1)
    counts, kept = counts.reshape(2, size, size), np.eye(size)
    misled = model.scalars["misled"] + np.array([0, learning.MISLED_IF_HARD])
    wrong = learning.MISLED_STRENGTH * misled + (counts * (1 - kept)).sum(axis=(1, 2))
    by_chance = learning.MISLED_STRENGTH * (1 - 1 / size) + counts.sum(axis=2) @ (1 - classes)
    drawn = np.minimum(wrong / by_chance, 1)[:, None, None]
    prior = drawn * classes + (1 - drawn) * kept
    model.truth[:] = _rows(counts + learning.TRUTH_STRENGTH * prior).reshape(-1, size)


class Sweep:
    """`Sweep(model, item)(n_items)` does what `learning.sweep(model, n_items)` does, for all items
    or for none. `item` has the item of each answer in the log, which must not change."""

    def __init__(self, model: State, item: np.ndarray) -> None:
        (n_items, n_groups, size), log = model.views.shape, slice(len(item))
        worker, label, weight = model.worker[log], model.label[log], model.weight[log]
        self.model, (self.trusted, self.likelihood) = model, read_trusted(model, item)
        votes = np.bincount(item * size + label, weight, n_items * size).reshape(n_items, size)
        wins = _rows(votes > votes.max(axis=1, keepdims=True) - 1e-9)

        group, crowd = model.group[worker], model.role[worker] != EXPERT
        # What an answer depends on: its item's perceived class or, after those, a group's view.
        parent = np.where(group < 0, item, n_items + item * n_groups + group)
        self.answered = np.bincount(parent, minlength=n_items * (n_groups + 1))[n_items:] > 0
        self.answered = self.answered.reshape(n_items, n_groups)
        others = 1.0 * (model.gold >= 0)
        others += model.predictions.any(axis=1) if len(model.predictions) else 0
        self.checked = others + votes.sum(axis=1) > 1.5
        others += np.bincount(item, weight * (group < 0), n_items) + self.answered.sum(axis=1)
        self.compared = 1.0 * (others > 1.5)
        self.wins = self.compared @ wins
        self.item, self.worker, self.parent = item[crowd], worker[crowd], parent[crowd]
        self.weight, self.label = weight[crowd], label[crowd]
        self.seen = np.zeros((size, len(self.item)))
        """What each answer last added to its worker's counts."""

    def _read(self, prior: np.ndarray) -> np.ndarray:
        """Infer all states and views. Returns the groups' counts of (view, perceived class)."""
        model, hard = self.model, self.model.scalars["hard"][0]
        (n_items, n_groups, size), n_workers = model.views.shape, len(model.group)
        table, cell = model.confusion.reshape(-1, size).T, self.worker * (size + 1)
        message = table.take(cell + self.label, axis=1) - self.seen
        message /= table.take(cell + size, axis=1) - self.seen
        message /= model.shares @ message
        blurred = self.weight * np.log((1 - HARD_NOISE) * message + HARD_NOISE)
        by_parent = _sums(self.parent, self.weight * np.log(message), n_items * (n_groups + 1))
        if_clear, if_hard = by_parent[:n_items], _sums(self.parent, blurred, n_items)[:n_items]

        model.evidence[:] = _softmax(by_parent[n_items:]).reshape(model.evidence.shape)
        model.evidence[~self.answered] = 1
        matrices = model.confusion[n_workers:, :size] / model.confusion[n_workers:, size:]
        evidence = model.evidence.transpose(1, 0, 2)
        by_group = evidence @ matrices
        ratio = by_group / (by_group @ model.shares)[:, :, None]
        if_clear += np.log(ratio).sum(axis=0) + np.log(prior * (1 - hard))
        if_hard += np.log((1 - HARD_NOISE) * ratio + HARD_NOISE).sum(axis=0) + np.log(prior * hard)
        logs = np.hstack([if_clear, if_hard])
        logs[self.trusted] += np.log(self.likelihood @ model.truth.T)
        model.posterior[:], model.checked[:] = _softmax(logs), self.checked

        scaled = model.posterior[:, :size] / by_group
        model.views[:] = (evidence * (scaled @ matrices.mT)).transpose(1, 0, 2)
        parents = np.vstack([model.posterior[:, :size], model.views.reshape(-1, size)])
        self.seen = parents.T.take(self.parent, axis=1) * (self.weight * self.checked[self.item])
        return matrices * ((evidence * (self.answered.T * self.compared)[:, :, None]).mT @ scaled)

    def __call__(self, n_items: int) -> float:
        model, scalars, size = self.model, self.model.scalars, len(self.model.shares)
        if n_items == 0:
            model.shares[:] = 1 / size
            _learn_confusions(model, np.zeros((len(model.role), size, size)), 0.0)
            _learn_truth(model, np.zeros((2 * size, size)))
            return 0.0
        scores = model.predictions if len(model.predictions) else np.zeros((1, size))
        prior = _rows(model.shares * np.exp(scalars["sharpness"] * scores))
        previous, of_groups = model.posterior.copy(), self._read(prior)
        of_workers = _sums(self.worker * size + self.label, self.seen, len(model.group) * size)
        posterior, compared, n_compared = model.posterior, self.compared, self.compared.sum()
        apparent, trusted = posterior[:, :size] + posterior[:, size:], compared[self.trusted]

        n_hard = (compared @ posterior[:, size:]).sum() + learning.HARD_STRENGTH * learning.HARD
        scalars["hard"] = min(n_hard / (n_compared + learning.HARD_STRENGTH), learning.MOST_HARD)
        if len(model.predictions):
            precision, old = learning.SHARPNESS_PRECISION, scalars["sharpness"][0]
            slope = (compared @ ((apparent - prior) * scores)).sum() + precision * (1 - old)
            variance = (prior * scores**2).sum(axis=1) - (prior * scores).sum(axis=1) ** 2
            scalars["sharpness"] = max(old + slope / (compared @ variance + precision), old / 2)
        odds = learning.one_coin_odds(scalars["dependence"][0], trusted.sum(), n_compared)
        to_vote = odds + learning.VOTE_STRENGTH / (n_compared + learning.VOTE_STRENGTH)
        sizes = compared @ apparent + learning.EVEN_STRENGTH / size
        model.shares[:] = _rows(sizes + to_vote * self.wins)
        _learn_confusions(model, np.vstack([of_workers.reshape(-1, size, size), of_groups]), odds)
        crowd = posterior[self.trusted] / (self.likelihood @ model.truth.T)
        doubt = 1 - apparent.max(axis=1)
        doubt[self.trusted] = 1 - _rows(crowd[:, :size] + crowd[:, size:]).max(axis=1)
        weight = learning.trusted_weight(
            compared @ doubt / (n_compared + 1e-9),
            trusted @ doubt[self.trusted] / (trusted.sum() + 1e-9),
        )
        _learn_truth(model, weight * model.truth * ((crowd.T * trusted) @ self.likelihood))
        moved = np.abs(apparent - previous[:, :size] - previous[:, size:])
        return float(moved.sum() / (2 * n_items))
