import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

pytest.importorskip("stable_baselines3")

import torch

import crowd_agents
from crowd_agents import SharedNetwork
from crowd_agents.networks import shared
from crowd_agents.networks.base import sample
from crowd_agents.networks.distinct import distinct
from crowd_agents.play import greedy


def midgame(env_id, num_envs=4, steps=7, **arguments):
    """A problem, and observations after a few random steps."""
    envs = gym.make_vec(env_id, num_envs, **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(steps):
        obs = envs.step(envs.action_space.sample())[0]
    return envs.problem, torch.from_numpy(obs)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@given(arrays("f4", array_shapes(min_dims=3, max_dims=3), elements=st.sampled_from([1, 2, 2.5])))
def test_distinct_states_are_those_of_numpy(states):
    rows, codes = distinct(torch.from_numpy(states))
    np.testing.assert_array_equal(rows[codes], states)
    assert len(rows) == len(np.unique(states.reshape(-1, states.shape[-1]), axis=0))


def test_sharing_states_changes_neither_outputs_nor_gradients(discrete_case, monkeypatch):
    problem, obs = midgame(discrete_case.env_id, **discrete_case.arguments)
    network = SharedNetwork(problem)

    def outputs():
        logits, values = network(obs)
        loss = logits.square().sum() + values.square().sum()
        return logits, values, *torch.autograd.grad(loss, list(network.parameters()))

    def each_its_own(states):
        return states.flatten(0, 1), torch.arange(states[..., 0].numel()).view(states.shape[:2])

    together = outputs()
    monkeypatch.setattr(shared, "distinct", each_its_own)
    torch.testing.assert_close(together, outputs(), atol=1e-4, rtol=1e-4)
    assert (together[0].shape, together[1].shape) == ((4, problem.n_actions), (4,))


def test_reordering_items_and_workers_reorders_the_logits():
    problem, obs = midgame("WorkerReliability-v0", steps=15, n_items=5, n_workers=3)
    network, parts = SharedNetwork(problem), problem.unpack(obs)
    items, workers = [3, 0, 4, 1, 2], [2, 0, 1]
    swapped = parts.b[:, items], parts.a[:, items], parts.c[:, workers], parts.d[:, workers]
    logits, values = network(obs)
    moved, same = network(torch.cat([*swapped, obs[:, -1:]], 1))
    torch.testing.assert_close(moved.view(4, 5, 3), logits.view(4, 5, 3)[:, items][:, :, workers])
    torch.testing.assert_close(same, values)
    assert logits.std(1).min() > 1e-3


@pytest.mark.parametrize("n_features", [3, 9])
def test_likeness_is_the_doubt_weighted_squared_cosine(n_features):
    problem, obs = midgame("ContextualCoin-v0", num_envs=1, n_items=5, n_features=n_features)
    mean, variance, x, _ = problem.unpack(obs[0].numpy())
    uncertainty = (1 + mean**2 / variance) ** -2
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    likeness = [np.average([(own @ other) ** 2 for other in x], weights=uncertainty) for own in x]
    inputs = crowd_agents.scale_observation(problem, obs[0])[:-2].view(5, 5)
    np.testing.assert_allclose(inputs[:, 4], 2 * np.log(likeness) + 3, atol=1e-4)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("KCoin-v0", {"n_items": 1}),
        ("KCoin-v0", {"prior": [[1e-60, 1e-60], [1e7, 1e-3]], "budget": 6_000_000}),
        ("WorkerReliability-v0", {"n_workers": 1, "worker_prior": [1e-60, 1e-60]}),
        ("MultiClass-v0", {"n_classes": 2, "prior": 1e-60}),
        ("MultiClass-v0", {"n_classes": 30, "n_items": 3}),
        ("ContextualCoin-v0", {"features": [[0, 0, 0], [1e11, 0, 1e11]]}),
    ],
)
def test_the_same_weights_fit_any_size_and_extreme_beliefs(env_id, arguments):
    env = crowd_agents.ScaleObservation(gym.make(env_id, **arguments))
    assert env.reset(seed=0)[0] in env.observation_space
    network = SharedNetwork(env)
    network.load_state_dict(SharedNetwork(gym.make(env_id)).state_dict())
    logits, value = network(torch.from_numpy(env.unwrapped.reset(seed=0)[0][None]))
    assert logits.isfinite().all()
    assert value.isfinite().all()


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped")
def test_the_wrapper_passes_gymnasiums_checker(discrete_case):
    check_env(crowd_agents.ScaleObservation(discrete_case.make()), skip_render_check=True)


def test_scaled_values():
    env = crowd_agents.ScaleObservation(gym.make("KCoin-v0", prior=[[3, 1]], budget=3))
    item = [np.log(4) - 2, 0.6, 0, 2 * np.log(3) - 2, -1 / 3]
    np.testing.assert_allclose(env.reset(seed=0)[0], [*item, np.log(4) - 1, 1], atol=1e-6)


def test_the_player_takes_the_networks_best_open_action_in_any_batch(discrete_case):
    envs = gym.make_vec(discrete_case.env_id, 3, **discrete_case.arguments)
    network = SharedNetwork(envs)
    batched, alone = greedy(network), greedy(network)
    obs, _ = envs.reset(seed=1)
    for _ in range(25):
        masks = envs.action_masks()
        actions = batched.act_batch(obs, masks)
        logits = np.where(masks, network(torch.from_numpy(obs))[0].detach(), -np.inf)
        np.testing.assert_allclose(logits[range(3), actions], logits.max(1), atol=1e-5)
        assert alone.act(obs[1], {"action_mask": masks[1]}) == actions[1]
        obs = envs.step(actions)[0]


def test_one_open_action_in_1500_has_all_the_chance():
    problem, obs = midgame("WorkerReliability-v0", num_envs=64, n_items=150)
    spaces = gym.spaces.Box(0, 1e6, obs.shape[1:]), gym.spaces.Discrete(1500)
    policy = crowd_agents.MaskableSharedPolicy(*spaces, lambda _: 1e-3, problem=problem)
    only = torch.tensor([0, 1499, *range(20, 1260, 20)])
    masks = torch.nn.functional.one_hot(only, 1500).bool().numpy()
    actions, _, log_chances = policy(obs, action_masks=masks)
    assert actions.tolist() == only.tolist()
    assert not log_chances.any()
    assert policy.predict(obs.numpy(), action_masks=masks)[0].tolist() == only.tolist()
    assert greedy(policy.network).act_batch(obs.numpy(), masks).tolist() == only.tolist()
    values, log_chances, entropy = policy.evaluate_actions(obs, only, masks)
    assert entropy.abs().max() < 1e-12
    (values.sum() + log_chances.sum() + entropy.sum()).backward()
    assert all(weight.grad.isfinite().all() for weight in policy.parameters())


def test_samples_follow_the_chances():
    chances = torch.tensor([0.0, 0.5, 0.0, 0.2, 0.3, 0.0])
    shares = sample(chances.log().expand(40_000, -1)).bincount(minlength=6) / 40_000
    torch.testing.assert_close(shares, chances, atol=0.01, rtol=0)
    assert not shares[chances == 0].any()
