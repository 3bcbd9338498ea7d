import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch
from safetensors.torch import load_file

import crowd_agents
import crowd_lab
from crowd_agents import GraphNetwork, Settings, storage
from crowd_agents.features.layout import FIRST_PAIR, WIDTH
from crowd_agents.networks import graph_kernel as kernel
from crowd_agents.play import greedy
from crowd_agents.training.demonstrations import States, Turn, collect
from crowd_agents.training.evolution import fisher_information, search_basis
from crowd_agents.training.fitness import chances_of_truth
from crowd_env import AnswerHistory, InputError
from crowd_policies.runtime.play import play
from crowd_policies.runtime.task import Task

MARKET, WORKERS = "CrowdMarket-v0", "WorkerReliability-v0"
TINY = ["--set", "n_items=4", "--set", "budget=8", "--steps", 128, "--hyper", "n_envs=4"]
TINY += ["--hyper", "validation_episodes=4", "--hyper", "imitation_states=60"]


def batch_of(obs):
    return {name: torch.from_numpy(part[None]) for name, part in obs.items()}


def after_random_steps(env, steps):
    (obs, _), rng = env.reset(seed=0), np.random.default_rng(0)
    for _ in range(steps):
        obs, *_ = env.step(rng.choice(np.flatnonzero(env.action_masks()[:-1])))
    return obs


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(WORKERS, {"budget": 30}), (MARKET, {"crowd": "random", "budget": 30, "cost_weight": 0.001})],
)
def test_the_kernel_takes_the_action_that_torch_ranks_first(env_id, arguments):
    torch.manual_seed(0)
    env = AnswerHistory(gym.make(env_id, n_items=7, **arguments))
    network = GraphNetwork(env)
    network.output.weight.data *= 1000  # so that the kernel's slack is nothing
    network.hidden.weight.data[:, FIRST_PAIR - 2 : FIRST_PAIR] = 0
    network.hidden.weight.data[0, FIRST_PAIR - 2] = -2  # it seldom stops
    agent, (obs, info), over, steps = greedy(network), env.reset(seed=1), False, 0
    while not over:
        agent.kernel.progress["rescore_at"] = kernel.AT_ONCE
        action = agent.act(obs, info)
        logits = network(batch_of(obs))[0][0].detach().numpy()[env.action_masks()]
        chosen = network(batch_of(obs))[0][0, action].item()
        assert chosen == pytest.approx(logits.max(), abs=kernel.SLACK + 0.01)
        obs, _, over, _, info = env.step(action)
        steps += 1
    assert steps > 5


def test_logits_follow_items_workers_and_classes_when_they_are_renamed():
    env = AnswerHistory(gym.make(MARKET, crowd="people", n_items=5, budget=40))
    obs, network, rng = after_random_steps(env, 35), GraphNetwork(env), np.random.default_rng(1)
    names = [rng.permutation(size) for size in (5, 12, 3)]
    renamed = obs["history"].copy()
    renamed[:35] = np.column_stack([own[old] for own, old in zip(names, renamed[:35].T)])
    with torch.no_grad():
        (before, value), (after, same) = (
            network(batch_of(own)) for own in (obs, obs | {"history": renamed})
        )
    before, after = (own[0, :-1].reshape(5, 12).numpy() for own in (before, after))
    np.testing.assert_allclose(after[np.ix_(*names[:2])], before, atol=1e-4)
    assert before.std() > 0.01
    assert same.item() == pytest.approx(value.item(), abs=1e-4)


def test_the_currency_does_not_matter():
    def inputs(unit):
        prices = {"person": unit, "model": unit / 20, "expert": 10 * unit}
        env = AnswerHistory(gym.make(MARKET, n_items=5, budget=60 * unit, prices=prices))
        return GraphNetwork(env).inputs(batch_of(after_random_steps(env, 12)))

    np.testing.assert_allclose(inputs(1), inputs(200), atol=1e-4)


def test_the_network_says_what_it_reads():
    env = AnswerHistory(gym.make(WORKERS, n_items=3, budget=4))
    network, obs = GraphNetwork(env), batch_of(env.reset(seed=0)[0])
    with pytest.raises(InputError, match="AnswerHistory"):
        network(obs["belief"])
    with pytest.raises(InputError, match="shapes"):
        network(obs | {"history": obs["history"][:, 1:]})
    with pytest.raises(InputError, match="unscaled"):
        network(obs | {"history": obs["history"] + 4})


def test_the_oracle_is_the_sum_over_every_hidden_state():
    env = AnswerHistory(gym.make(MARKET, n_items=2, n_classes=2, budget=60))
    history = after_random_steps(env, 16)["history"][:16]
    inner = env.unwrapped
    hidden, roster, wanted = inner.hidden, inner.problem.roster, np.zeros((2, 2))
    for item, hard, apparent, truth, *views in itertools.product(range(2), repeat=6):
        seen = np.eye(2)[apparent] * (1 - 0.7 * hard) + 0.7 * hard * hidden["shares"]
        chance = hidden["shares"][apparent] * (0.1 if hard else 0.9)
        chance *= hidden["truth_given_state"][hard, apparent, truth]
        for group, view in enumerate(views):
            chance *= seen @ hidden["group_confusion"][group][:, view]
        for _, worker, label in history[history[:, 0] == item]:
            given, group = hidden["confusion"][worker][:, label], roster.group[worker]
            is_expert = worker == 14
            chance *= (
                given[truth] if is_expert else given[views[group]] if group >= 0 else seen @ given
            )
        wanted[item, truth] += chance
    found = chances_of_truth(inner.problem, inner._engine.crowd, history.T, True)
    np.testing.assert_allclose(found, wanted / wanted.sum(1, keepdims=True))


def test_the_oracle_of_a_coin_after_one_answer():
    inner = gym.make(WORKERS, n_items=2, rho=[0.9, 0.6]).unwrapped
    inner.reset(seed=0)
    found = chances_of_truth(inner.problem, inner._engine.crowd, np.array([[1], [0], [1]]), True)
    np.testing.assert_allclose(found, [[0.5, 0.5], [0.3, 0.7]])  # 1/2 + (2 rho - 1) / 4


def test_a_perturbation_moves_the_logits_by_the_noise():
    torch.manual_seed(0)
    network, rng = GraphNetwork(gym.make(WORKERS), 3), np.random.default_rng(0)
    states = States(torch.randn(200, 6, WIDTH), torch.ones(200, 6, dtype=torch.bool))
    basis, weights = search_basis(fisher_information(network, states), 10), network.weights()
    before, divergences = states.log_chances(network).detach(), []
    for _ in range(100):
        change = 0.05 * basis @ rng.standard_normal(len(basis))
        network.set_weights(weights + change.reshape(weights.shape))
        after = states.log_chances(network).detach()
        divergences.append((before.exp() * (before - after)).sum(-1).mean().item())
    assert np.mean(divergences) == pytest.approx(0.05**2 / 2, rel=0.15)


def lead(policy, rival, episodes, **arguments):
    ours, theirs = (
        crowd_lab.evaluate(each, WORKERS, episodes, 0, arguments, "belief").accuracy
        for each in (policy, rival)
    )
    return (ours - theirs).mean()


def test_imitation_learns_and_carries_over_to_more_items_and_workers(tmp_path):
    sizes = {"n_items": 8, "n_workers": 3, "budget": 40}
    settings = Settings(WORKERS, sizes, 1, algo="es", imitate="okg", imitation_states=900)
    crowd_agents.train(settings, tmp_path)
    assert lead(tmp_path, "uniform", 100, n_items=40, n_workers=6, budget=240) > 0.025


def test_evolution_learns_from_nothing(tmp_path):
    sizes = {"n_items": 8, "n_workers": 3, "budget": 32}
    once = {"validate_every": 10**6, "validation_episodes": 300}
    search = {"algo": "es", "n_envs": 32, "noise": 0.5, "learning_rate": 0.03}
    # At this size some untrained networks, such as seed 0's, are already level with joint.
    settings = Settings(WORKERS, sizes, 120_000, seed=1, **search, **once)
    curve = crowd_agents.train(settings, tmp_path)["curve"]
    assert curve[-1]["validation"] > curve[0]["validation"] + 0.02


@pytest.mark.parametrize(("env_id", "algo"), [(MARKET, "ppo"), (MARKET, "es"), (WORKERS, "ppo")])
def test_each_kind_of_run_trains_resumes_and_plays(crowd, tmp_path, env_id, algo):
    choice = ["--env", env_id, "--algo", algo, "--net", "graph", "--imitate", "voi"]
    steps = crowd.json("train", *choice, *TINY, "-o", tmp_path)["steps"]
    before = storage.read_tensors(tmp_path / storage.CHECKPOINT)[0]["latest/hidden.weight"]
    record = crowd.json("train", "--resume", "--steps", steps + 64, "-o", tmp_path)
    after = storage.read_tensors(tmp_path / storage.CHECKPOINT)[0]["latest/hidden.weight"]
    assert record["steps"] >= steps + 64
    assert not torch.equal(before, after)
    other = {"n_classes": 5, "round_size": 3} if env_id == MARKET else {"repeats": False}
    played = crowd_lab.evaluate(
        tmp_path, env_id, 2, env_kwargs=other | {"n_items": 9, "budget": 20}
    )
    assert played.get("spent", played.labels).min() > 19.9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--env", MARKET, "--imitate", "joint"], "'joint' does not fit CrowdMarket-v0"),
        (["--imitate", "vio"], "voi"),
        (["--imitate", "okg", "--net", "mlp"], "Only the graph network"),
        (["--net", "graph", "--algo", "a2c"], "ppo or es"),
        (["--net", "mlp", "--hyper", 'mix=[{"n_items": 3}]'], "fits one size"),
        (["--algo", "es", "--hyper", 'mix=[{"n_item": 3}]'], "'n_items'"),
        (["--algo", "es", "--hyper", "mix=[3]"], "mix a list"),
        (["--net", "graph", "--set", "budget=10000000"], "histories"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(crowd, tmp_path, arguments, words):
    assert words in crowd.refusal("train", *arguments, "-o", tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_ties_go_to_no_fixed_item_or_worker():
    env = gym.make(WORKERS, n_items=5, n_workers=3)
    agent, first = greedy(GraphNetwork(env)), set()
    for seed in range(200):
        agent.reset(seed)
        first.add(agent.act(*env.reset(seed=0)))
    assert first == set(range(15))


def test_imitation_goes_on_where_the_network_stops_at_once():
    arguments = {"n_items": 100, "cost_weight": 0.001}
    network = GraphNetwork(gym.make(MARKET, **arguments))
    network.hidden.weight.data[0, FIRST_PAIR - 2] = 1000
    settings = Settings(MARKET, arguments)
    states, _ = collect(network, settings, 6, np.random.default_rng(0), Turn("voi"))
    assert len(states.inputs) >= 3


def test_the_last_bit_of_a_prior_changes_no_choice():
    """Processors differ in that bit."""
    task, keys = Task(WORKERS, {"budget": 60}), np.arange(60)
    exact, nudged = (crowd_agents.load_agent()(task.problem) for _ in range(2))
    prior = nudged.kernel.summary.reader.worker_prior
    prior[0, ::3] = np.nextafter(prior[0, ::3], 1)
    np.testing.assert_array_equal(play(task, exact, keys).history, play(task, nudged, keys).history)


def test_a_graph_network_of_format_1_keeps_its_weights_and_ignores_the_newer_inputs():
    path = Path(__file__).parents[1] / "release/records/898da53/market-ppo" / storage.CHECKPOINT
    stored, (read, _) = load_file(path), storage.read_tensors(path)
    widened = [name for name in stored if stored[name].shape != read[name].shape]
    assert len(widened) == 8  # two layers: the best, the latest, and Adam's two moments
    for name in widened:
        assert read[name][:, :32].equal(stored[name])
        assert not read[name][:, 32:].any()


def test_the_agent_sees_the_requests_that_wait_for_an_answer():
    env = gym.make(MARKET, n_items=3, round_size=9)
    agent, (obs, info) = greedy(GraphNetwork(env)), env.reset(seed=0)
    for action in (8, 15 + 8):  # the first model of a group, about two items
        agent.act(obs, info)
        obs, *_, info = env.step(action)
    agent.act(obs, info)
    summary, seen = agent.kernel.summary, []
    for item, worker in [(0, 9), (0, 11), (2, 8)]:
        summary.describe_item(item, np.zeros(WIDTH))
        _, _, of_group, _, _, share, to_come, _ = summary.describe_pair(item, worker)
        seen.append((of_group, share < 0, to_come))
    assert seen == [(1, True, 0), (0, True, 0), (0, False, 1)]
