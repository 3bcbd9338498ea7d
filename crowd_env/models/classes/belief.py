"""Items with several classes as Dirichlet(alpha). The true class is the largest component."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import fingerprint
from crowd_env.jit import compiled, exp, log, prefetch, record, row_of, shares, subroutine
from crowd_env.models.classes.largest_gamma import (
    ALPHA,
    CHANCE,
    ROWS,
    WITH_ALL,
    WITH_LEADER,
    integrate,
)
from crowd_env.models.coins.belief import lead

SUMMARY = record(tag="i8", error="f8", expected="f8", log_best="f8")


@subroutine
def summarise(table: np.ndarray) -> tuple[float, float, float]:
    """For the alphas in `table[ALPHA]`: 1 - h, the expected gain, and the log of the best gain."""
    for done in range(1, table.shape[1]):  # an insertion sort, largest first
        for c in range(done, 0, -1):
            if table[ALPHA, c] <= table[ALPHA, c - 1]:
                break
            table[ALPHA, c], table[ALPHA, c - 1] = table[ALPHA, c - 1], table[ALPHA, c]
    log_scale = integrate(table)
    scale, leader = exp(log_scale), table[ALPHA, 0]
    behind, contested, total = 0.0, 0.0, leader
    for c in range(1, table.shape[1]):
        behind += table[CHANCE, c]
        contested += table[WITH_LEADER, c]
        total += table[ALPHA, c]
    log_best, expected = log_scale + log(contested / leader), 0.0
    for c in range(1, table.shape[1]):
        alpha = table[ALPHA, c]
        if lead(leader, alpha) < 1:  # a label for c makes it the leader
            gain = scale * (table[CHANCE, c] + table[WITH_ALL, c] / alpha + behind) - 1
            # Without a change of leader the gains average zero, so only the excess counts.
            expected += (alpha * gain + scale * table[WITH_LEADER, c]) / total
            if gain > 0:
                log_best = max(log_best, log(gain))
    return scale * behind, max(expected, 0.0), log_best


@compiled
@shares("prior", "cache", "table")
class DirichletBelief(NamedTuple):
    """Counts per class, and a cache of the integrals that ignores the order of the classes."""

    prior: np.ndarray
    counts: np.ndarray
    errors: np.ndarray
    cache: np.ndarray
    table: np.ndarray
    """Scratch space for the integrals."""

    def alpha(self, env_index: int, item: int, c: int) -> float:
        return self.prior[row_of(self.prior, item), c] + self.counts[env_index, item, c]

    def summary(self, env_index: int, item: int) -> Any:
        tag = 0
        for c in range(self.counts.shape[2]):
            self.table[ALPHA, c] = self.alpha(env_index, item, c)
            tag += fingerprint(0, self.table[ALPHA, c])
        found = self.cache[tag & (len(self.cache) - 1)]
        if found.tag != tag:
            found.error, found.expected, found.log_best = summarise(self.table)
            found.tag = tag
        return found

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        self.counts[env_index], expected, error = 0, 0.0, 0.0
        for item in range(self.counts.shape[1]):
            if item < len(self.prior):
                error = self.summary(env_index, item).error
            self.errors[env_index, item] = error
            expected += 1 - error
        return expected

    def prefetch(self, env_index: int, item: int, obs: np.ndarray) -> None:
        prefetch(self.counts[env_index], item, 0)
        prefetch(self.errors, env_index, item)
        prefetch(obs, env_index, item * self.counts.shape[2])

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        return self.summary(env_index, item).expected

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        self.counts[env_index, item, label] += 1
        before = self.errors[env_index, item]
        self.errors[env_index, item] = self.summary(env_index, item).error
        return before - self.errors[env_index, item]

    def affected_items(self, item: int) -> tuple[int, int]:
        return item, item + 1

    def credit(self, env_index: int, item: int, truth: int) -> float:
        tied = 0
        for c in range(self.counts.shape[2]):
            ahead = lead(self.alpha(env_index, item, c), self.alpha(env_index, item, truth))
            if ahead > 0:
                return 0.0
            tied += ahead == 0
        return 1 / tied

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        n_classes = self.counts.shape[2]
        for c in range(n_classes):
            obs[item * n_classes + c] = self.alpha(env_index, item, c)

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for item in range(self.counts.shape[1]):
            self.write_observation(env_index, item, -1, obs)


def dirichlet_belief(prior: np.ndarray, n_items: int, num_envs: int = 1) -> DirichletBelief:
    """The belief about `n_items` items in each of `num_envs` episodes."""
    n_classes = prior.shape[1]
    return DirichletBelief(
        prior.copy(),
        np.zeros((num_envs, n_items, n_classes), np.int32),
        np.zeros((num_envs, n_items)),
        np.zeros(2**18, SUMMARY),
        np.zeros((ROWS, n_classes)),
    )
