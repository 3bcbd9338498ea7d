"""Work that several groups time."""

from typing import Any

import gymnasium
import numpy as np

from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.speed import Work
from crowd_policies.runtime.score import BELIEF, score
from crowd_policies.runtime.task import Task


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


def vector_steps(env_id: str, num_envs: int = 1024, count: int = 1005, **arguments: Any) -> Work:
    envs: Any = gymnasium.make_vec(env_id, num_envs, **arguments)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(count, num_envs))
    envs.reset(seed=0)

    def work() -> int:
        for batch in actions:
            envs.step(batch)
        return actions.size

    return work


def decisions(policy: str, env_id: str, episodes: int, **arguments: Any) -> Work:
    """A row of `crowd bench`, with the building of the policy."""
    spec, task, keys = policy_spec(policy), Task(env_id, arguments), evaluation_keys(0, episodes)
    return lambda: int(score(spec.build, task, keys, [BELIEF]).labels.sum())
