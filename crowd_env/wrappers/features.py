"""An observation and its mask as a few numbers of order one, for each item and each worker.

None depends on the order or the number of items, workers or classes, or on the currency.
`ChooseWorker` shows them, and the shared network reads them in a market. Stored agents rely on
every formula here.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.roster import EXPERT, MODEL, people
from crowd_env.errors import InputError

ITEM_WIDTH, WORKER_WIDTH, OVERALL_WIDTH = 10, 9, 12
LIMIT = 8.0  # of every input, either way
FREE = 1e-3  # the units that a free label counts as
PENDING = 0.5  # the share of an item's expected loss that a pending request is taken to leave


class Features(NamedTuple):
    """Each has a row for each observation."""

    items: np.ndarray
    workers: np.ndarray
    """Its first column is the worker's skill."""
    overall: np.ndarray
    """It does not depend on the mask."""
    losses: np.ndarray
    """By item: its expected loss, as a share of the mean cost of an error."""
    pending: np.ndarray
    """By item: the requests whose answers have not come."""
    by_group: np.ndarray
    """Item by group, as an input: the requests so far. The last, for no group, stays at 0."""
    is_open: np.ndarray
    """Item by worker."""
    item_is_open: np.ndarray
    may_stop: np.ndarray
    """Early, which pays only where money has a worth of its own."""


def error_cost(problem: Problem) -> float:
    """The mean cost of an error, in which unit the inputs measure losses."""
    matrix, size = problem.loss.matrix, problem.n_classes
    return float(matrix.sum()) / (size * (size - 1)) or 1.0


def _stacked(*columns: np.ndarray | float) -> np.ndarray:
    stack = np.empty((len(columns), *np.shape(columns[0])), np.float32)
    for row, column in zip(stack, columns):
        row[...] = column
    return np.moveaxis(stack.clip(-LIMIT, LIMIT, out=stack), 0, -1)


def _mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    return (values * among).sum(axis=1, keepdims=True) / max(among.sum(), 1)


class FeatureReader:
    """Call it with a batch of observations and their masks.

    The observation does not say who has been asked about an item, and so the mask stands in: a
    pair counts as asked if it has closed while its worker is still open for other items.
    """

    def __init__(self, problem: Problem) -> None:
        parts = set(problem.layout)
        if not ({"probabilities", "counts", "accuracy", "answers"} <= parts or parts == {*"abcd"}):
            raise InputError(
                f"This needs each worker's estimated accuracy, which the belief of this "
                f"{problem.env_id} does not show. Use the environment's own belief."
            )
        self.problem, roster = problem, problem.roster or people(problem.n_workers)
        self.expert, self.model = roster.kind == EXPERT, roster.kind == MODEL
        self.person = ~(self.expert | self.model)
        self.group, self.kind = roster.group, roster.kind
        groups = [roster.group == group for group in range(roster.group.max() + 1)]
        # Sums over these sets of workers. The groups come first, and then one with no member.
        sets = [*groups, np.zeros_like(self.model), self.model, self.expert, self.person]
        self.sets = np.array(sets, np.float32).T
        self.ever_open = np.full((problem.n_items, problem.n_workers), problem.capacity is None)
        if problem.capacity:
            self.ever_open.flat[problem.capacity.actions] = True

    def _belief(self, obs: np.ndarray) -> tuple[np.ndarray, ...]:
        """Items' probabilities and answers; workers' accuracies, answers and prices."""
        problem, parts = self.problem, self.problem.unpack(obs)
        if "probabilities" in problem.layout:
            return parts.probabilities, parts.counts, parts.accuracy, parts.answers, parts.prices
        from scipy.special import betainc

        negative, seen = betainc(parts.a, parts.b, 0.5), parts.c + parts.d
        counts = (parts.a + parts.b - problem.prior.sum(axis=1)).clip(0)
        answers = (seen - problem.worker_prior.sum(axis=1)).clip(0)
        probabilities = np.stack([negative, 1 - negative], -1)
        return probabilities, counts, parts.c / seen, answers, np.ones_like(seen)

    def _losses(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least expected loss of each item, and that of the next best label."""
        loss, risks = self.problem.loss, 1 - probabilities
        if not loss.is_accuracy:
            risks = np.array([loss.risks(own) for own in probabilities]) / error_cost(self.problem)
        least = second = np.full(risks.shape[:2], np.inf, np.float32)
        for risk in np.moveaxis(risks, -1, 0):
            least, second = np.minimum(least, risk), np.minimum(second, np.maximum(least, risk))
        return least.clip(0), second

    def _workers(
        self, skill: np.ndarray, answers: np.ndarray, price: np.ndarray, money: np.ndarray
    ) -> np.ndarray:
        mean, best = np.ones_like(skill), np.ones_like(skill)
        for kind in filter(np.any, (self.person, self.model)):
            mean[:, kind] = _mean(skill, kind)
            best[:, kind] = skill[:, kind].max(axis=1, keepdims=True)
        return _stacked(
            *(4 * skill - 2, 10 * (skill - mean), 10 * (skill - best)),
            *(np.log1p(answers) - 1.5, 8 / (4 + answers) - 1),
            *(np.log(price) / 2, np.log(money / price + 0.02) / 2),
            *(2.0 * self.expert, 1.0 * self.model),
        )

    def __call__(self, obs: np.ndarray, masks: np.ndarray | None) -> Features:
        n_items, n_workers = self.ever_open.shape
        probabilities, counts, accuracy, answers, prices = self._belief(obs)
        losses, next_best = self._losses(probabilities)
        size = self.problem.n_classes
        skill = (accuracy * size - 1) / (size - 1)
        # Money is in units of the highest price but an expert's.
        unit = (prices * ~self.expert).max(axis=1, keepdims=True)
        unit = np.where(unit > 0, unit, prices.max(axis=1, keepdims=True) + 1e-9)
        price, money = np.maximum(prices / unit, FREE), obs[:, -1:] / unit / n_items
        if masks is None:
            is_open = np.broadcast_to(self.ever_open, (len(obs), n_items, n_workers)).copy()
        else:
            masks = np.asarray(masks, bool)
            is_open = masks[:, : n_items * n_workers].reshape(-1, n_items, n_workers)
        ones = is_open.astype(np.float32)
        is_there = np.ones(n_items, np.float32) @ ones > 0
        asked = (self.ever_open - ones) @ (self.sets * is_there[..., None])
        by_group, (models, experts, persons) = asked[..., :-3], np.moveaxis(asked[..., -3:], -1, 0)
        pending = (models + experts + persons - counts).clip(0) * (self.problem.most_pending > 1)
        bargains = (ones @ (1 / price[..., None]).astype(np.float32))[..., 0]
        mean, spread = losses.mean(axis=1, keepdims=True), losses.std(axis=1, keepdims=True)
        items = _stacked(
            *(np.log(losses + 0.003) + 2, 5 * losses - 1, (losses - mean) / (spread + 0.02)),
            *(3 * (next_best - losses) - 1.5, 1.0 * (counts == 0)),
            *(np.sqrt((counts - models - experts).clip(0)) - 1, np.sqrt(models) - 1),
            *(experts.clip(max=1), np.sqrt(pending), np.log1p(bargains) / 2 - 1.5),
        )
        dearest = price.max(axis=1, keepdims=True)
        overall = _stacked(
            *(np.log(money + 0.02), 2 * money / (money + 1) - 1),
            np.log(money / dearest + 0.01) + 2,
            *(np.log(counts.mean(axis=1, keepdims=True) + 0.3), 6 * mean - 1.5, 10 * spread - 1),
            *(2 * (counts == 0).mean(axis=1, keepdims=True), 6 / size - 2),
            *(4 * _mean(skill - 0.5, self.person), 4 * _mean(skill - 0.5, self.model)),
            *(_mean(np.log(price), self.model) / 2, np.log(dearest) - 1),
        )[:, 0]
        workers = self._workers(skill, answers, price, money)
        by_group = 3 * by_group / (by_group + 2)
        may_stop = np.full(len(obs), self.problem.cost_weight > 0) & (masks is None or masks[:, -1])
        opened = is_open, bargains > 0, may_stop
        return Features(items, workers, overall, losses, pending, by_group, *opened)
