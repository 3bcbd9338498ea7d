"""Items as Beta(a, b) and workers as Beta(c, d), kept so by matching moments.

Chen, Lin and Zhou (2013, section 6) give the model; the update is assumed-density filtering.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, inline, prefetch, record, row_of, shares, subroutine
from crowd_env.models.coins.belief import error_probability, side_credit, states_of


@inline
def matched(a: float, b: float, up: float, down: float) -> tuple[float, float]:
    """The Beta with the mean and variance of Beta(a+1, b) and Beta(a, b+1) mixed `up` : `down`."""
    w, v = up / (up + down), down / (up + down)
    shrink = (a * b + (a * v + b * w)) / ((a + w) * (b + v) + (a + b + 1) * (w * v))
    return (a + w) * shrink, (b + v) * shrink


@subroutine
def after_agreement(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """(a, b) after a positive answer from (c, d). Swap c and d for a negative one.

    With the roles of item and worker swapped, this updates the worker.
    """
    return (a, b) if c == d else matched(a, b, a * c, b * d)


@inline
def chance_of_positive_answer(a: float, b: float, c: float, d: float) -> float:
    return (a * c + b * d) / ((a + b) * (c + d))


@subroutine
def pair_gains(a: float, b: float, c: float, d: float, before: float) -> tuple[float, float]:
    """R1 and R2 of an (item, worker) pair. `before` is the item's error probability."""
    a1, b1 = after_agreement(a, b, c, d)
    a2, b2 = after_agreement(a, b, d, c)
    return before - error_probability(a1, b1), before - error_probability(a2, b2)


@inline
def weighted_gain(weight: float, r1: float, r2: float) -> float:
    """weight R1 + (1 - weight) R2, and zero where only rounding is left of it."""
    gain = weight * r1 + (1 - weight) * r2
    return gain if abs(gain) > 1e-10 * abs(r1 - r2) else 0.0


ITEM = record(a="f8", b="f8", error="f8")
WORKER = record(c="f8", d="f8")


@compiled
@shares("prior", "worker_prior", "prior_error")
class WorkerBelief(NamedTuple):
    """The paper's approximate belief. It never revisits an answer."""

    prior: np.ndarray
    worker_prior: np.ndarray
    prior_error: np.ndarray
    items: np.ndarray
    workers: np.ndarray

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        expected = 0.0
        for item in range(self.items.shape[1]):
            row, own = row_of(self.prior, item), self.items[env_index, item]
            own.a, own.b, own.error = self.prior[row, 0], self.prior[row, 1], self.prior_error[row]
            expected += 1 - own.error
        for worker in range(self.workers.shape[1]):
            row, who = row_of(self.worker_prior, worker), self.workers[env_index, worker]
            who.c, who.d = self.worker_prior[row, 0], self.worker_prior[row, 1]
        return expected

    def outcomes(self, env_index: int, item: int, worker: int) -> tuple[float, float, float]:
        """The chance of a positive answer, R1 and R2."""
        own, who = self.items[env_index, item], self.workers[env_index, worker]
        r1, r2 = pair_gains(own.a, own.b, who.c, who.d, own.error)
        return chance_of_positive_answer(own.a, own.b, who.c, who.d), r1, r2

    def prefetch(self, env_index: int, item: int, obs: np.ndarray) -> None:
        prefetch(self.items, env_index, item)
        prefetch(obs, env_index, item)
        prefetch(obs, env_index, self.items.shape[1] + item)

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        chance, r1, r2 = self.outcomes(env_index, item, worker)
        return weighted_gain(chance, r1, r2)

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        own, who = self.items[env_index, item], self.workers[env_index, worker]
        a, b, c, d, before = own.a, own.b, who.c, who.d, own.error
        own.a, own.b = after_agreement(a, b, c, d) if label else after_agreement(a, b, d, c)
        who.c, who.d = after_agreement(c, d, a, b) if label else after_agreement(c, d, b, a)
        own.error = error_probability(own.a, own.b)
        return before - own.error

    def affected_items(self, item: int) -> tuple[int, int]:
        return item, item + 1

    def credit(self, env_index: int, item: int, truth: int) -> float:
        own = self.items[env_index, item]
        tied = abs(own.a - own.b) < 1e-12 * (own.a + own.b)
        return side_credit(0.0 if tied else own.a - own.b, truth)

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        n_items, n_workers = self.items.shape[1], self.workers.shape[1]
        own, who = self.items[env_index, item], self.workers[env_index, worker]
        obs[item], obs[n_items + item] = own.a, own.b
        obs[2 * n_items + worker], obs[2 * n_items + n_workers + worker] = who.c, who.d

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for item in range(self.items.shape[1]):
            self.write_observation(env_index, item, 0, obs)
        for worker in range(self.workers.shape[1]):
            self.write_observation(env_index, 0, worker, obs)


def worker_belief(
    prior: np.ndarray, worker_prior: np.ndarray, n_items: int, n_workers: int, num_envs: int = 1
) -> WorkerBelief:
    """The belief about items and workers in each of `num_envs` episodes."""
    return WorkerBelief(
        prior.copy(),
        worker_prior.copy(),
        states_of(prior)["error"].copy(),
        np.zeros((num_envs, n_items), ITEM),
        np.zeros((num_envs, n_workers), WORKER),
    )
