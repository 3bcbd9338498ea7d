"""Stepwise, batched, threaded, compiled and plain play all give the same episodes."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import data_equivalence

import crowd_policies
from crowd_lab import evaluate
from crowd_policies.table import POLICIES, fitting


class Stepwise:
    """Hides that a policy is compiled, and checks that it takes open actions only."""

    def __init__(self, policy):
        self.policy, self.reset = policy, policy.reset

    def act(self, obs, info):
        action = self.policy.act(obs, info)
        assert "action_mask" not in info or info["action_mask"][action]
        return action


def assert_same(first, second, name):
    pd.testing.assert_frame_equal(first, second, check_exact=True, obj=name)


def test_act_and_the_rollout_play_the_same_episodes(case, plain):
    run, env = {"env_id": case.env_id, "env_kwargs": case.arguments, "episodes": 3}, case.make()
    problem = env.unwrapped.problem
    for name in fitting(problem):
        if name == "dp" and problem.replay:
            continue
        whole = evaluate(name, aggregator="belief", **run)
        stepwise = Stepwise(crowd_policies.make(name, env))
        assert_same(whole, evaluate(stepwise, aggregator="belief", **run), name)
    whole = evaluate("random", aggregator="majority", **run)
    assert_same(whole, evaluate("random", aggregator="majority", jobs=2, **run), "threads")
    stepwise = Stepwise(crowd_policies.make("random", env))
    assert_same(whole, evaluate(stepwise, aggregator="majority", **run), "history")


KERNELS = {
    "coins": ["tiebreak", "kg", "rkg", "okg", "cvar", "gittins", "dp"],
    "workers": ["okg", "joint", "least-sure"],
    "classes": ["okg"],
    "features": ["okg", "uncertainty"],
    "batches": ["regular", "least-sure"],
    "market-late": ["random", "uniform", "cascade", "thompson", "iethresh", "activelab", "voi"],
}
assert {name for names in KERNELS.values() for name in names} == set(POLICIES)


@pytest.mark.parametrize(
    ("case", "name"),
    [(case, name) for case in KERNELS for name in KERNELS[case]],
    indirect=["case"],
)
def test_a_compiled_rollout_is_the_plain_one(case, name, plain, compiled):
    run = {"env_id": case.env_id, "env_kwargs": case.arguments, "aggregator": "belief"}
    expected = evaluate(name, episodes=3, **run)
    with compiled():
        assert_same(evaluate(name, episodes=3, **run), expected, name)


@pytest.mark.parametrize("case", ["coins", "batches", "market-late"], indirect=True)
def test_a_compiled_vector_environment_is_the_plain_one(case, plain, compiled):
    def transcript():
        envs = gym.make_vec(case.env_id, 2, **case.arguments)
        envs.action_space.seed(0)
        return [envs.reset(seed=0)] + [envs.step(envs.action_space.sample()) for _ in range(40)]

    expected = transcript()
    with compiled():
        assert data_equivalence(transcript(), expected, exact=True)


@pytest.mark.parametrize("case", ["market-late"], indirect=True)
def test_compiled_steps_and_decisions_are_the_plain_ones(case, plain, compiled):
    def rows():
        policy = Stepwise(crowd_policies.make("uniform", case.make()))
        return evaluate(policy, case.env_id, 3, env_kwargs=case.arguments, aggregator="belief")

    expected = rows()
    with compiled():
        assert_same(rows(), expected, "uniform")


class FirstOpen:
    def __init__(self, problem):
        self.problem = problem

    def reset(self, seed=None):
        pass

    def act(self, obs, info):
        mask = info.get("action_mask", np.ones(self.problem.n_actions))
        return self.pick(obs[None], mask[None])[0]

    def pick(self, obs, masks):
        turn = np.ceil(obs[:, -1:]).astype(int)
        assert turn.all()
        scores = masks * (1 + (np.arange(masks.shape[1]) + turn) % 5)
        return scores / 5 if self.problem.batch > 1 else np.argmax(scores, axis=1)


class FirstOpenBatch(FirstOpen):
    act_batch = FirstOpen.pick


@pytest.mark.parametrize("aggregator", ["belief", "majority"])
def test_batches_play_the_same_episodes(case, aggregator, plain):
    run = {"env_id": case.env_id, "env_kwargs": case.arguments, "aggregator": aggregator}
    single, batched = (evaluate(kind, episodes=6, **run) for kind in (FirstOpen, FirstOpenBatch))
    assert_same(single, batched, aggregator)
