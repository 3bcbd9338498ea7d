"""The annotator model's online form as an environment's belief."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.protocols import EFFECTS
from crowd_env.jit import compiled, record, replicate, subroutine
from crowd_env.models.annotators.online import OnlineModel, online_for

TOTAL = record(right="f8", loss="f8", refitted="?")


@compiled
class AnnotatorBelief(NamedTuple):
    """It shows items' `probabilities` and `counts`, and workers' `accuracy` and `answers`."""

    models: list[OnlineModel]
    counts: np.ndarray
    totals: np.ndarray
    """The expected right labels and loss, and whether the last answer changed every item."""
    effects: np.ndarray
    sources: np.ndarray
    """Scratch: class by what an answer is made from."""
    joint: np.ndarray

    def assess(self, env_index: int, item: int) -> tuple[float, float]:
        """The chance that the item's label is right, and its expected loss."""
        online = self.models[env_index]
        label, loss = online.decide(online.probabilities[item])
        return online.probabilities[item, label], loss

    @subroutine
    def recount(self, env_index: int) -> None:
        total = self.totals[env_index]
        total.right = total.loss = 0.0
        for item in range(self.counts.shape[1]):
            right, loss = self.assess(env_index, item)
            total.right, total.loss = total.right + right, total.loss + loss

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        self.models[env_index].reset()
        self.counts[env_index] = 0
        self.recount(env_index)
        return self.totals[env_index].right

    @subroutine
    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        """The knowledge gradient of the item: what the answer teaches of others is left out."""
        online, size, after = self.models[env_index], len(self.joint), 0.0
        for k in range(size):
            online.model.answers_from(item, worker, k, self.sources[k])
        for label in range(size):
            for k in range(size):
                total = 0.0
                for seen in range(size):
                    total += self.sources[k, seen] * online.model.answer_chance(worker, label, seen)
                self.joint[k] = online.probabilities[item, k] * total
            after += online.decide(self.joint)[1]
        gain = self.assess(env_index, item)[1] - after
        return gain if gain > 0 else 0.0

    @subroutine
    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        total, effects = self.totals[env_index], self.effects[env_index]
        all_right, all_loss, (right, loss) = total.right, total.loss, self.assess(env_index, item)
        self.counts[env_index, item] += 1
        total.refitted = self.models[env_index].update(item, worker, label)
        new_right, new_loss = self.assess(env_index, item)
        total.right, total.loss = all_right + new_right - right, all_loss + new_loss - loss
        effects.refit = total.loss
        if total.refitted:
            self.recount(env_index)
        effects.right, effects.refit = total.right - all_right, effects.refit - total.loss
        return loss - new_loss + effects.refit

    def affected_items(self, item: int) -> tuple[int, int]:
        return 0, self.counts.shape[1]

    def credit(self, env_index: int, item: int, truth: int) -> float:
        return self.models[env_index].credit(item, truth)

    def write_item(self, env_index: int, item: int, obs: np.ndarray) -> None:
        n_items, size = self.counts.shape[1], len(self.joint)
        for k in range(size):
            obs[item * size + k] = self.models[env_index].probabilities[item, k]
        obs[n_items * size + item] = self.counts[env_index, item]

    def write_worker(self, env_index: int, worker: int, obs: np.ndarray) -> None:
        online, first = self.models[env_index], self.counts.shape[1] * (len(self.joint) + 1)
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
    first, size = online_for(problem), problem.n_classes
    return AnnotatorBelief(
        [first, *(replicate(first, {}) for _ in range(num_envs - 1))],
        np.zeros((num_envs, problem.n_items), np.int32),
        np.zeros(num_envs, TOTAL),
        np.zeros(num_envs, EFFECTS),
        np.zeros((size, size)),
        np.zeros(size),
    )
