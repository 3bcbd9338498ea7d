"""The annotator model's online form as an environment's belief."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, record, replicate, subroutine
from crowd_env.models.annotators.online import OnlineModel, online_for
from crowd_env.models.anonymous.belief import credit_of

TOTAL = record(expected="f8", refitted="?")


@compiled
class AnnotatorBelief(NamedTuple):
    """It shows items' `probabilities` and `counts`, and workers' `accuracy` and `answers`."""

    models: list[OnlineModel]
    counts: np.ndarray
    totals: np.ndarray
    """The expected number of right labels, and whether the last answer changed every item."""
    scratch: np.ndarray

    @subroutine
    def recount(self, env_index: int) -> float:
        expected = 0.0
        for item in range(self.counts.shape[1]):
            expected += self.models[env_index].confidence(item)
        return expected

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        self.models[env_index].reset()
        for item in range(self.counts.shape[1]):
            self.counts[env_index, item] = 0
        self.totals[env_index].expected = self.recount(env_index)
        return self.totals[env_index].expected

    def prefetch(self, env_index: int, item: int, obs: np.ndarray) -> None:
        """An update computes for longer than it waits."""

    @subroutine
    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        """The knowledge gradient of the item: what the answer teaches of others is left out."""
        online, after = self.models[env_index], 0.0
        for label in range(len(self.scratch)):
            online.model.likelihood(item, worker, label, self.scratch)
            top = 0.0
            for k in range(len(self.scratch)):
                top = max(top, online.probabilities[item, k] * self.scratch[k])
            after += top
        return max(after - online.confidence(item), 0.0)

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        online, total = self.models[env_index], self.totals[env_index]
        before = online.confidence(item)
        self.counts[env_index, item] += 1
        total.refitted = online.update(item, worker, label)
        gain = online.confidence(item) - before
        if total.refitted:
            gain = self.recount(env_index) - total.expected
        total.expected += gain
        return gain

    def affected_items(self, item: int) -> tuple[int, int]:
        return 0, self.counts.shape[1]

    def credit(self, env_index: int, item: int, truth: int) -> float:
        return credit_of(self.models[env_index].probabilities[item], truth)

    def write_item(self, env_index: int, item: int, obs: np.ndarray) -> None:
        n_items, size = self.counts.shape[1], len(self.scratch)
        for k in range(size):
            obs[item * size + k] = self.models[env_index].probabilities[item, k]
        obs[n_items * size + item] = self.counts[env_index, item]

    def write_worker(self, env_index: int, worker: int, obs: np.ndarray) -> None:
        online, first = self.models[env_index], self.counts.shape[1] * (len(self.scratch) + 1)
        obs[first + worker] = online.accuracy(worker)
        obs[first + len(online.answers) + worker] = online.answers[worker]

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        if self.totals[env_index].refitted:
            self.write_all(env_index, obs)
        else:
            self.write_item(env_index, item, obs)
            self.write_worker(env_index, worker, obs)

    @subroutine
    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for item in range(self.counts.shape[1]):
            self.write_item(env_index, item, obs)
        for worker in range(len(self.models[env_index].answers)):
            self.write_worker(env_index, worker, obs)


def annotator_belief(problem: Problem, num_envs: int) -> AnnotatorBelief:
    first = online_for(problem)
    return AnnotatorBelief(
        [first, *(replicate(first, {}) for _ in range(num_envs - 1))],
        np.zeros((num_envs, problem.n_items), np.int32),
        np.zeros(num_envs, TOTAL),
        np.zeros(problem.n_classes),
    )
