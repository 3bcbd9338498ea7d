"""What training pays for the environment."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from crowd_env.errors import MissingExtraError
from crowd_lab.benchmark.speed import Measurement, Work, race


def _stepping(env: Any, steps: int) -> Work:
    env.reset()
    actions = np.random.default_rng(0).integers(env.action_space.n, size=(steps, env.num_envs))

    def work() -> float:
        for row in actions:
            env.step(row)
        return actions.size

    return work


def measure() -> Iterator[Measurement]:
    """Nothing, without the `agents` extra."""
    try:
        from crowd_agents import Settings, make_vec_env
    except MissingExtraError:
        return
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    from crowd_agents.learners import make_model, one_thread
    from crowd_agents.settings import completed

    native = _stepping(make_vec_env("KCoin-v0", 256, seed=0), 200)
    stock = _stepping(DummyVecEnv([lambda: Monitor(gymnasium.make("KCoin-v0"))] * 32), 200)
    yield race("make_vec_env, K=50", "steps", native, "SB3's DummyVecEnv", stock, 3)

    settings = completed(Settings(env_kwargs={"n_items": 10}))
    model, alone = make_model(settings), _stepping(make_model(settings).env, 240)
    with one_thread():
        found = race(
            "the environment of crowd train, K=10",
            "steps",
            alone,
            "all of PPO training",
            lambda: model.learn(1).num_timesteps,
            3,
        )
    yield found
