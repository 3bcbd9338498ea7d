"""Scoring a network during training, on episodes that neither training nor benchmarks use."""

from typing import Any

import numpy as np

import crowd_policies
from crowd_agents.graph.validation import GraphValidation
from crowd_agents.play import greedy
from crowd_agents.settings import row_size
from crowd_env.core.randomness import VALIDATION, episode_keys
from crowd_env.interface.sources import is_plain, make_env, make_vector_env
from crowd_policies.runtime.rollout import Rollout, blank_episodes


class Validation:
    """The same episodes each time."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        self.keys = episode_keys(VALIDATION, settings.seed, settings.validation_episodes)
        self.env = make_env(settings.env_id, settings.env_kwargs)
        spec, self.problem = self.env.unwrapped.crowd_spec, self.env.unwrapped.problem
        # An exact belief's own figure has the same mean and less noise. Any other can be gamed.
        exact = spec.exact_belief or not spec.has_truth
        self.metric = "expected_accuracy" if exact else "accuracy"
        if not is_plain(self.env):  # a wrapper may have set another goal
            self.metric = "return"
        self.baseline = "voi" if self.problem.priced else "okg"

    def of_baseline(self) -> float:
        policy: Any = crowd_policies.make(self.baseline, self.problem)
        if not is_plain(self.env):
            return self._mean(policy)
        played, engine = (
            blank_episodes(len(self.keys), self.problem.n_items, 0),
            self.env.unwrapped.crowd_spec.engine(1),
        )
        Rollout(self.problem, engine, policy.kernel, len(self.keys))(self.keys, played)
        return float(getattr(played, self.metric).mean())

    def of_network(self, network: Any) -> float:
        return self._mean(greedy(network))

    def _mean(self, policy: Any) -> float:
        num_envs = max(1, min(1024, 2**18 // row_size(self.problem)))
        chunks = np.array_split(self.keys, -(-len(self.keys) // num_envs))
        return float(np.concatenate([self._play(policy, keys) for keys in chunks]).mean())

    def _play(self, policy: Any, keys: np.ndarray) -> np.ndarray:
        envs = make_vector_env(self.settings.env_id, len(keys), self.settings.env_kwargs)
        obs, info = envs.reset(seed=0, options={"episode": keys})
        policy.reset(0)
        scores, returns, live = np.zeros(len(keys)), np.zeros(len(keys)), np.ones(len(keys), bool)
        while live.any():
            obs, rewards, terminated, truncated, info = envs.step(policy.act(obs, info))
            returns += rewards
            if (ended := (terminated | truncated) & live).any():
                scores[ended], live[ended] = (info | {"return": returns})[self.metric][ended], False
        return scores


def validation_for(settings: Any) -> Validation | GraphValidation:
    env = make_env(settings.env_id, settings.env_kwargs)
    by_truth = is_plain(env) and env.unwrapped.crowd_spec.has_truth
    return (
        GraphValidation(settings) if settings.net == "graph" and by_truth else Validation(settings)
    )
