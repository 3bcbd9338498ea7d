"""The shared network in a market, and stock models on `ChooseWorker`."""

import re
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch
from sb3_contrib import MaskablePPO

import crowd_agents
import crowd_lab
from crowd_agents import Settings, SharedNetwork
from crowd_agents.play import greedy
from crowd_agents.settings import completed
from crowd_env import ChooseWorker, InputError

MARKET, SMALL = "CrowdMarket-v0", {"n_items": 5, "budget": 12}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def midgame(num_envs=4, steps=6, **arguments):
    """A network that is far from uniform, and observations and masks after a few random steps."""
    envs, rng = gym.make_vec(MARKET, num_envs, **arguments), np.random.default_rng(0)
    obs, info = envs.reset(seed=0)
    for _ in range(steps):
        actions = [rng.choice(np.flatnonzero(mask[:-1])) for mask in info["action_mask"]]
        obs, *_, info = envs.step(np.array(actions))
    network = SharedNetwork(envs)
    for head in (network.items, network.workers):
        head.output.weight.data *= 20
    return network, obs, np.array(info["action_mask"])


def test_two_draws_have_the_chances_of_the_whole_table():
    network, obs, masks = midgame(1, n_items=3, budget=80, cost_weight=0.1)
    network.stop[-1].bias.data += 1
    with torch.no_grad():
        chances = network(obs, masks)[0][0].exp()
        drawn = network.decide(network.read(obs.repeat(20_000, 0), masks.repeat(20_000, 0)))
    assert chances.sum() == pytest.approx(1)
    assert chances[-1] > 0.05
    assert not chances[~masks[0]].any()
    torch.testing.assert_close(drawn.log_chances.exp(), chances[drawn.actions])
    shares = drawn.actions.bincount(minlength=len(chances)) / 20_000
    torch.testing.assert_close(shares, chances, atol=0.012, rtol=0)


def test_logits_follow_items_and_people_when_they_are_renamed():
    network, obs, masks = midgame(steps=20, crowd="people", n_items=5, budget=40)
    parts, rng = network.problem.unpack(obs), np.random.default_rng(1)
    items, people = rng.permutation(5), rng.permutation(12)
    moved = [own[:, items].reshape(4, -1) for own in parts[:2]]
    moved += [own[:, people] for own in parts[2:5]]
    actions = [*(12 * items[:, None] + people).ravel(), 60]
    logits, values = network(obs, masks)
    after, same = network(np.hstack([*moved, obs[:, -1:]]), masks[:, actions])
    torch.testing.assert_close(after.exp(), logits.exp()[:, actions], atol=1e-5, rtol=1e-3)
    torch.testing.assert_close(same, values)


def test_the_currency_does_not_matter():
    def inputs(unit):
        prices = {"person": unit, "model": unit / 20, "expert": 10 * unit}
        network, obs, masks = midgame(n_items=5, budget=90 * unit, prices=prices)
        return network.read(obs, masks)

    torch.testing.assert_close(inputs(1), inputs(200), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "arguments",
    [
        {"crowd": "judges", "n_classes": 7, "n_items": 1},
        {"crowd": "people", "n_people": 1, "n_classes": 2},
        {"prices": {"person": 0, "model": 0, "expert": 1e6}, "budget": 1},
    ],
)
def test_the_same_weights_fit_any_market(arguments):
    env = gym.make(MARKET, **{"n_items": 3} | arguments)
    network = SharedNetwork(env)
    network.load_state_dict(SharedNetwork(gym.make(MARKET)).state_dict())
    logits, value = network(torch.from_numpy(env.reset(seed=0)[0][None]))
    assert logits.exp().sum().item() == pytest.approx(1)
    assert value.isfinite().all()


def test_the_player_obeys_any_mask_and_plays_alike_in_any_batch():
    network, obs, masks = midgame(40, n_items=5, budget=90, round_size=4)
    masks &= np.random.default_rng(0).random(masks.shape) < 0.03
    masks[:, -1] = True
    actions = greedy(network).act_batch(obs, masks)
    assert masks[range(40), actions].all()
    assert ((actions == 75) == (masks.sum(1) == 1)).all()
    alone = [greedy(network).act(own, {"action_mask": mask}) for own, mask in zip(obs, masks)]
    assert alone == actions.tolist()


def lead(policy, rival, episodes, **arguments):
    ours, theirs = (
        crowd_lab.evaluate(each, MARKET, episodes, 0, arguments, "belief").accuracy
        for each in (policy, rival)
    )
    return (ours - theirs).mean()


def test_ppo_learns_the_market_and_carries_over_to_more_items(tmp_path):
    once = {"validate_every": 10**6, "validation_episodes": 32}
    settings = Settings(MARKET, {"n_items": 15}, 100_000, n_envs=64, n_steps=32, **once)
    record = crowd_agents.train(settings, tmp_path)
    assert (record["settings"]["net"], record["settings"]["gamma"]) == ("shared", 1)
    assert lead(tmp_path, "uniform", 60, n_items=60) > 0.1


def test_the_ppo_example_learns(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "ppo.py"))["main"](120_000, 0, 10)
    scores = [float(each) for each in re.findall(r"accuracy (\S+)", capsys.readouterr().out)]
    assert scores[-1] > scores[0] + 0.08


def test_a_mix_trains_one_network(tmp_path):
    mix = [{"crowd": "people"}, {"n_items": 3, "n_classes": 4, "round_size": 2}]
    sizes = {"n_envs": 4, "n_steps": 8, "validation_episodes": 2}
    assert (
        crowd_agents.train(Settings(MARKET, SMALL, 64, mix=mix, **sizes), tmp_path)["steps"] == 64
    )
    assert crowd_lab.evaluate(tmp_path, MARKET, 2, env_kwargs=SMALL).spent.min() > 11


def test_a_discount_is_warned_of_unless_money_has_a_worth():
    with pytest.warns(UserWarning, match="haste"):
        completed(Settings(MARKET, SMALL, gamma=0.99))
    assert completed(Settings(MARKET, SMALL | {"cost_weight": 0.06}, gamma=0.5)).gamma == 0.5


def test_the_network_is_an_sb3_policy_that_is_saved_and_loaded(tmp_path):
    envs = crowd_agents.make_vec_env(MARKET, 4, seed=0, **SMALL)
    keywords = {"n_steps": 16, "n_epochs": 1, "policy_kwargs": {"problem": envs.problem}}
    model = MaskablePPO(crowd_agents.MaskableSharedPolicy, envs, **keywords).learn(64)
    model.save(tmp_path / "model")
    played, again = (
        crowd_lab.evaluate(own, MARKET, 3, 0, SMALL, "belief")
        for own in (model, MaskablePPO.load(tmp_path / "model"))
    )
    assert played.equals(again)
    assert played.labels.min() > 1


def test_a_model_of_choose_worker_plays_any_number_of_items_with_or_without_it():
    envs = crowd_agents.make_vec_env(MARKET, 4, seed=0, wrapper=ChooseWorker, **SMALL)
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    model.policy.action_net.bias.data[-1] = -9  # it does not stop
    bare = crowd_lab.evaluate(model, MARKET, 3, 0, {"n_items": 8}, "belief")
    wrapped = crowd_lab.evaluate(
        model, lambda: ChooseWorker(gym.make(MARKET, n_items=8)), 3, aggregator="belief"
    )
    assert bare.equals(wrapped.drop(columns="return"))
    assert bare.labels.min() > 1
    with pytest.raises(InputError, match=r"among 15 workers, and this \S+ has 12"):
        crowd_lab.evaluate(model, MARKET, 1, env_kwargs={"crowd": "people"})


def test_a_model_of_another_size_says_so():
    model = MaskablePPO("MlpPolicy", crowd_agents.make_vec_env(MARKET, **SMALL))
    with pytest.raises(InputError, match=r"has 76 actions, and this \S+ has 61"):
        crowd_lab.evaluate(model, MARKET, 1, env_kwargs=SMALL | {"crowd": "people"})
