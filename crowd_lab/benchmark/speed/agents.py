"""What training pays for the environment."""

from collections.abc import Iterator
from functools import partial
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

    from crowd_agents.settings import completed
    from crowd_agents.training.learners import make_learner, one_thread

    native = _stepping(make_vec_env("KCoin-v0", 256, seed=0), 200)
    stock = _stepping(DummyVecEnv([lambda: Monitor(gymnasium.make("KCoin-v0"))] * 32), 200)
    yield race("make_vec_env, K=50", "steps", native, "SB3's DummyVecEnv", stock, 3)

    def training(env_id: str, n_items: int) -> tuple[Work, Work]:
        """An update of PPO, and as many steps of its environment alone."""
        settings = completed(Settings(env_id, {"n_items": n_items}))
        envs = make_vec_env(env_id, settings.n_envs, 0, **settings.env_kwargs)
        update = partial(make_learner(settings).update, settings.learning_rate, 0.0)
        return update, _stepping(envs, 4 * settings.n_steps)

    with one_thread():
        ppo, alone = training("KCoin-v0", 10)
        name = "the environment of crowd train, K=10"
        coins = race(name, "steps", alone, "all of PPO training", ppo, 3)
        ppo, alone = training("CrowdMarket-v0", 50)
        market = race("PPO in the market, 50 items", "steps", ppo, "its steps alone", alone, 3)
    yield from (coins, market)
