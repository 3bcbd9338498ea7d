"""Stable-Baselines3 models score what a plain loop around them scores."""

import gymnasium as gym
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from crowd_agents import make_vec_env
from crowd_lab import evaluate

SIZES = {"n_items": 6, "budget": 12}


@pytest.mark.parametrize(
    ("algorithm", "net"), [(PPO, "MlpPolicy"), (RecurrentPPO, "MlpLstmPolicy")]
)
def test_a_model_keeps_its_memory_and_its_scaling(algorithm, net):
    envs = VecNormalize(make_vec_env("KCoin-v0", 4, seed=0, **SIZES))
    model = algorithm(net, envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    scores, env = evaluate(model, episodes=8, env_kwargs=SIZES), gym.make("KCoin-v0", **SIZES)
    for key, expected in zip(scores.episode, scores.expected_accuracy):
        (obs, info), memory = env.reset(options={"episode": key}), None
        for _ in range(12):
            action, memory = model.predict(envs.normalize_obs(obs), memory, deterministic=True)
            obs, *_, info = env.step(action)
        assert info["expected_accuracy"] == expected
