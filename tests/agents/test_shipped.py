import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch

import crowd_agents
import crowd_lab
import crowd_policies
from crowd_agents.play import SHIPPED
from crowd_policies.runtime.rollout import policy_seeds
from docs.tables.market_agent import mean_of

ROOT = Path(__file__).parents[2]


def lead(rival, env_id, episodes, column, **arguments):
    """The shipped agent's mean lead on the same episodes, and its standard error."""
    ours, theirs = (
        crowd_lab.evaluate(policy, env_id, episodes, env_kwargs=arguments)[column]
        for policy in ("agent", rival)
    )
    return (ours - theirs).mean(), (ours - theirs).sem()


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED.iterdir()))
def test_each_agent_is_small(name):
    assert 0 < sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 200_000


def test_batches_and_single_steps_play_alike_and_never_take_a_closed_action(discrete_case):
    env = discrete_case.make()
    agent = crowd_policies.make(crowd_agents.load_agent(), env)
    played = crowd_lab.evaluate("agent", discrete_case.env_id, 3, 0, discrete_case.arguments)
    for row, seed in zip(played.itertuples(), policy_seeds(played.episode.to_numpy())):
        (obs, info), over = env.reset(options={"episode": row.episode}), False
        agent.reset(seed)
        while not over:
            obs, _, over, _, info = env.step(agent.act(obs, info))
            assert info["label"] >= 0
        assert info["expected_accuracy"] == row.expected_accuracy


@pytest.mark.parametrize(
    ("n_items", "budget", "episodes", "least"),
    [(50, 200, 1000, -0.001), (50, 500, 1000, 0.002), (400, 4000, 32, 0.001)],
)
def test_the_coin_agent_against_okg(n_items, budget, episodes, least):
    sizes = {"n_items": n_items, "budget": budget}
    assert lead("okg", "KCoin-v0", episodes, "expected_accuracy", **sizes)[0] > least


@pytest.mark.parametrize(
    ("env_id", "column", "budget"),
    [
        ("WorkerReliability-v0", "accuracy", 300),
        ("MultiClass-v0", "expected_accuracy", 300),
        ("ContextualCoin-v0", "expected_accuracy", 50),
    ],
)
def test_the_other_agents_keep_up_with_okg_and_beat_uniform(env_id, column, budget):
    mean, error = lead("okg", env_id, 256, column, budget=budget)
    assert mean > -3 * error
    mean, error = lead("uniform", env_id, 256, column, budget=budget)
    assert mean > 3 * error


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_every_agent_obeys_a_callers_mask(case, share):
    if case.env_id == "SpammerHammer-v0":
        pytest.skip("its action is a Box")
    env, rng = case.make(), np.random.default_rng(0)
    agent, (obs, info), over = crowd_agents.load_agent()(env), env.reset(seed=0), False
    while not over:
        is_open = env.unwrapped.action_masks()
        mask = is_open & (rng.random(len(is_open)) < share)
        mask[rng.choice(np.flatnonzero(is_open))] = True
        action = agent.act(obs, info | {"action_mask": mask})
        assert mask[action]
        obs, _, over, _, info = env.step(action)


def test_the_market_agent_beats_uniform_with_more_classes_than_it_trained_on():
    mean, error = lead("uniform", "CrowdMarket-v0", 40, "accuracy", n_items=40, n_classes=8)
    assert mean > 2 * error


def test_the_agent_is_not_drawn_to_the_busy_workers_of_rte(real_data):
    """They lean to one class, and so agree with each other."""
    arguments = {"dataset": "rte", "budget": 1600}
    agent, uniform = (
        crowd_lab.evaluate(policy, "WorkerReliability-v0", 4, 0, arguments, "auto").accuracy
        for policy in ("agent", "uniform")
    )
    assert agent.min() > uniform.mean()


def test_an_id_without_an_agent_lists_what_fits(crowd):
    assert "regular" in crowd.refusal("bench", "--env", "SpammerHammer-v0", "--policy", "agent")


def test_without_torch_agents_say_what_to_install_and_the_rest_works(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from crowd_lab.cli import run
bench = ["bench", "--budget", "5", "--episodes", "2", "--policy"]
print([run(["train", "-o", "run"]), run([*bench, "agent"]), run([*bench, "okg"])])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("[2, 2, 0]\n")
    lines = [line for line in done.stderr.splitlines() if "crowd-env: Compiling" not in line]
    assert [line.endswith("'.[agents]'") for line in lines] == [True, True]
    assert not list(tmp_path.iterdir())


def test_the_coin_agent_orders_beliefs_much_as_gittins_does(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "preferences.py"))["main"](tmp_path / "a.png", None)
    _, agent, _ = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert agent > 0.97
    assert (tmp_path / "a.png").stat().st_size


def test_the_mean_of_graph_networks_has_the_mean_of_their_logits():
    torch.manual_seed(0)
    env = gym.make("CrowdMarket-v0", n_items=2)
    networks = [crowd_agents.GraphNetwork(env) for _ in range(3)]
    for network in networks:
        torch.nn.init.normal_(network.output.weight)
    inputs = torch.randn(20, networks[0].hidden.in_features)
    wanted = torch.stack([network.score(inputs) for network in networks]).mean(0)
    torch.testing.assert_close(mean_of(networks).score(inputs), wanted, atol=1e-4, rtol=0)
