"""Built-in policies obey `info["action_mask"]`, whoever narrowed it."""

import gymnasium as gym
import numpy as np
import pytest

import crowd_policies
from crowd_env import InputError
from crowd_env.core.problem import problem_of
from crowd_policies.runtime.player import Player
from crowd_policies.table import fitting

pytestmark = pytest.mark.usefixtures("plain")
MARKET = "CrowdMarket-v0"


def policies_for(env):
    problem = problem_of(env)
    names = [name for name in fitting(problem) if not (name == "dp" and problem.replay)]
    return {name: crowd_policies.make(name, env) for name in names}


def narrowed(info, allowed):
    return info | {"action_mask": info.get("action_mask", True) & allowed}


@pytest.mark.parametrize("changes", [False, True], ids=["fixed", "changing"])
def test_a_kernel_takes_an_open_request_while_there_is_one(case, changes, monkeypatch):
    """The player's own last resort is off, so that it cannot cover for a kernel."""
    monkeypatch.setattr(Player, "within_mask", lambda _, action, mask: action)
    env = case.make()
    problem = problem_of(env)
    for name, policy in policies_for(env).items():
        rng, (obs, info), over = np.random.default_rng(1), env.reset(seed=0), False
        allowed = np.arange(problem.n_actions) % 2 == 1
        while not over:
            info = narrowed(info, rng.random(len(allowed)) < 0.3 if changes else allowed)
            mask, action = info["action_mask"], policy.act(obs, info)
            if problem.picks_batches:
                assert action[mask].min(initial=1) > action[~mask].max(initial=-1), name
            elif (requests := mask[: len(mask) - problem.priced]).any():
                assert action < len(requests) and mask[action], name
            else:
                action = min(action, len(mask) - 1)
            obs, _, over, _, info = env.step(action)


@pytest.mark.parametrize("name", ["uniform", "okg", "gittins", "least-sure", "voi"])
def test_an_item_that_opens_again_is_asked_about(name):
    env = gym.make("KCoin-v0", n_items=3, budget=12)
    policy, (obs, info), asked = crowd_policies.make(name, env), env.reset(seed=0), []
    for step in range(12):
        asked.append(policy.act(obs, narrowed(info, np.array([step >= 8, True, True]))))
        obs, *_, info = env.step(asked[-1])
    assert 0 not in asked[:8] and 0 in asked[8:]


def test_each_sub_environment_has_its_own_mask_in_every_episode():
    envs = gym.make_vec(MARKET, 3, n_items=3, budget=2, crowd="people")
    allowed = np.arange(37) % 3 == np.arange(3)[:, None]
    for name, policy in policies_for(envs).items():
        obs, info = envs.reset(seed=0)
        for step in range(8):
            info = narrowed(info, np.roll(allowed, step // 4, axis=0))
            actions = policy.act(obs, info)
            is_open = info["action_mask"][np.arange(3), actions]
            assert (is_open | (info["remaining"] == 0)).all(), name
            obs, *_, info = envs.step(actions)


def test_a_policy_that_would_stop_buys_while_the_stop_is_closed():
    env = gym.make(MARKET, n_items=2, cost_weight=100)
    policy, (obs, info) = crowd_policies.make("voi", env), env.reset(seed=0)
    assert policy.act(obs, info) == 30
    assert policy.act(obs, narrowed(info, np.arange(31) == 7)) == 7


def test_a_mask_of_another_size_is_refused():
    env = gym.make("KCoin-v0", n_items=3)
    obs, info = env.reset(seed=0)
    with pytest.raises(InputError, match=r"needs \(3,\) booleans"):
        crowd_policies.make("okg", env).act(obs, narrowed(info, np.ones(4, bool)))


def test_sampling_with_the_mask_as_it_is_gives_open_actions(case):
    env, envs = case.make(), gym.make_vec(case.env_id, 2, **case.arguments)
    (_, info), (_, infos) = env.reset(seed=0), envs.reset(seed=0)
    for _ in range(10 * ("action_mask" in info)):
        mask, masks = info["action_mask"], infos["action_mask"]
        action, actions = env.action_space.sample(mask), envs.action_space.sample(masks)
        assert mask.dtype == masks.dtype == bool
        assert mask[action] and masks[[0, 1], actions].all()
        *_, over, _, info = env.step(action)
        info, infos = env.reset()[1] if over else info, envs.step(actions)[4]
