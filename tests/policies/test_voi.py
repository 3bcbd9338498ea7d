"""`voi`: its value against the model's own likelihoods, and its choices."""

import gymnasium as gym
import numpy as np
import pytest

import crowd_policies
from crowd_lab import evaluate

MARKET = "CrowdMarket-v0"


def played(steps, optimism=0, **arguments):
    env = gym.make(MARKET, **arguments)
    policy = crowd_policies.make("voi", env, optimism=optimism)
    (obs, info), infos, over = env.reset(seed=0), [], False
    while len(infos) < steps and not over:
        obs, _, over, _, info = env.step(policy.act(obs, info))
        infos.append(info)
    policy.act(obs, info)
    return policy, infos


@pytest.mark.parametrize("worker", [2, 9], ids=["person", "model"])
def test_the_value_agrees_with_the_models_likelihoods(worker):
    value = played(60, n_items=12)[0].kernel.value
    value.read_workers()
    model, source = value.online.model, np.zeros(3)
    matrix = model.state.confusion[worker] + model.lessons[worker]
    matrix = matrix[:3] / matrix[3]
    for item in range(12):
        chances, likelihood = value.online.probabilities[item], np.zeros((3, 3))
        for k in range(3):
            model.answers_from(item, worker, k, source)
            likelihood[:, k] = matrix @ source
        top, rivals = chances.argmax(), np.arange(3) != chances.argmax()
        overlap = np.sqrt(likelihood * likelihood[:, [top]]).sum(axis=0) ** 2
        assert value.focus(item) == pytest.approx(1 - chances.max())
        gain, separation = value.of(worker)
        assert gain == pytest.approx(
            (likelihood * chances).max(axis=1).sum() - chances.max(), abs=1e-9
        )
        assert separation == pytest.approx(
            1 - np.average(overlap[rivals], weights=chances[rivals]), abs=1e-9
        )


def test_it_stops_where_a_label_is_not_worth_its_price():
    spent = [
        played(10**4, n_items=20, cost_weight=weight)[1][-1]["spent"] for weight in (0, 0.2, 50)
    ]
    assert spent[0] > 39 > 20 > spent[1] > spent[2] == 0


def test_with_money_for_an_expert_on_every_item_it_buys_that():
    rows = evaluate("voi", MARKET, 3, env_kwargs={"n_items": 20, "budget": 200})
    assert rows["accuracy"].mean() > 0.98
    assert rows[["labels", "spent"]].mean().tolist() == [20, 200]


def test_a_round_is_spread_over_the_items_and_the_strangers():
    infos = played(20, 0.3, n_items=20, crowd="people", round_size=20)[1]
    assert len(set(infos[-1]["items"])) >= 19
    assert len(set(infos[-1]["workers"])) == 12


def test_a_benchmark_has_money_and_a_ceiling(crowd):
    sizes = "--set", "n_items=50", "--budget", 99.5, "--episodes", 30
    uniform, voi = crowd.json(
        "bench", "--env", MARKET, "--policy", "uniform", "--policy", "voi", *sizes
    )["rows"]
    assert (uniform["aggregator"], voi["aggregator"]) == ("auto", "auto")
    assert 99 < voi["spent"] <= 99.5
    assert voi["oracle"] > voi["accuracy"] > uniform["accuracy"] + 0.1


@pytest.mark.parametrize(
    ("name", "arguments", "least"),
    [("dog", {"budget": 2421}, 0.8), ("cifar10h", {"budget": 400}, 0.95)],
)
def test_real_labels(real_data, name, arguments, least):
    rows = evaluate("voi", MARKET, 3, env_kwargs={"dataset": real_data / name} | arguments)
    assert rows["accuracy"].mean() > least
