"""Work that several groups time."""

from typing import Any

import gymnasium
import numpy as np

from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import BELIEF, evaluation_keys, score
from crowd_lab.benchmark.evaluation.task import Task
from crowd_lab.benchmark.speed import Work


def steps(env_id: str, count: int = 20_000, **arguments: Any) -> Work:
    """Random steps through `gymnasium.make`, with its wrappers and the resets."""
    env: Any = gymnasium.make(env_id, **arguments)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=count).tolist()
    env.reset(seed=0)

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return count

    return work


def decisions(policy: str, env_id: str, episodes: int, **arguments: Any) -> Work:
    """A row of `crowd bench`, with the building of the policy."""
    spec, task, keys = policy_spec(policy), Task(env_id, arguments), evaluation_keys(0, episodes)
    return lambda: int(score(spec, task, keys, [BELIEF]).labels.sum())
