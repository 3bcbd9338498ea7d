"""`cascade`, `thompson`, `iethresh` and `activelab`, against hand-worked and published values."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowd_policies
from crowd_env import LabelTable
from crowd_env.labels.roster import with_roster
from crowd_policies.baselines.activelab_scores import scores

MARKET = "CrowdMarket-v0"
BASELINES = ["cascade", "thompson", "iethresh", "activelab"]


def table_of(labels, kinds, **fields):
    """From a matrix of items by workers."""
    labels = np.array(labels)
    item, worker = np.indices(labels.shape).reshape(2, -1)
    ids = (np.arange(size) for size in (*labels.shape, 3))
    table = LabelTable(item, worker, labels.ravel(), *ids, **fields)
    return with_roster(table, pd.DataFrame({"worker": range(len(kinds)), "kind": kinds}))


def play(name, env_id=MARKET, seed=0, **arguments):
    """The policy after an episode, and a row (item, worker) for each request."""
    env = gym.make(env_id, **arguments)
    policy, (obs, info), over, requests = (
        crowd_policies.make(name, env),
        env.reset(seed=seed),
        0,
        [],
    )
    policy.reset(seed)
    while not over:
        action = policy.act(obs, info)
        assert "action_mask" not in info or info["action_mask"][action]
        requests.append(divmod(action, env.unwrapped.problem.n_workers))
        obs, _, over, _, info = env.step(action)
    return policy, np.array(requests), info


@pytest.mark.parametrize("name", BASELINES)
def test_free_workers_and_rounds_leave_no_money_that_could_buy_a_label(name):
    market = {"n_items": 6, "prices": {"model": 0, "person": 0.7}, "round_size": 5}
    _, requests, info = play(name, budget=25, **market)
    assert (requests[:, 0] < 6).all() and 0 <= info["remaining"] < 0.7
    assert np.isin(requests[:36, 1], range(8, 14)).all()  # the six models, on every item


def test_cascade_sends_the_closest_votes_up_and_shares_the_money_between_dearer_kinds():
    # The models' margins are 3, 1, 0 and 3. The person settles item 2 and unsettles item 1.
    labels = [[0, 0, 0, 0, 0], [0, 0, 1, 1, 1], [0, 1, 2, 2, 2], [1, 1, 1, 1, 1]]
    table = table_of(labels, ["model"] * 3 + ["person", "expert"])
    prices = {"model": 0.1, "person": 1, "expert": 2}
    requests = play("cascade", dataset=table, prices=prices, budget=5.2)[1]
    assert (requests[:12, 1] < 3).all()
    assert requests[12:].tolist() == [[2, 3], [1, 3], [1, 4]]


def test_cascade_with_one_kind_relabels_where_the_workers_disagree():
    table = table_of([[0, 0, 0], [0, 1, 2], [1, 1, 1]], ["person"] * 3)
    requests = play("cascade", dataset=table, budget=7)[1]
    assert sorted(requests[:3, 0]) == [0, 1, 2]
    assert np.bincount(requests[:, 0]).tolist() == [2, 3, 2]


def test_agreement_and_its_upper_bound_are_those_of_the_answers_so_far():
    labels = np.random.default_rng(0).integers(3, size=(8, 5))
    policy, requests, _ = play("iethresh", dataset=table_of(labels, ["person"] * 5), budget=30)
    heard = requests[:-1]
    for worker in range(5):
        rewards = [0, 1]
        for item in heard[heard[:, 1] == worker, 0]:
            others = heard[(heard[:, 0] == item) & (heard[:, 1] != worker), 1]
            votes = np.bincount(labels[item, others], minlength=3)
            if (votes == votes.max()).sum() == 1:
                rewards.append(int(votes.argmax() == labels[item, worker]))
        interval = stats.t.interval(0.95, len(rewards) - 1, np.mean(rewards), stats.sem(rewards))
        assert policy.kernel.value(worker) == pytest.approx(interval[1])


def kernel_with(name, agreed, disagreed, **arguments):
    table = table_of(np.zeros((2, len(agreed)), int), ["person"] * len(agreed))
    env = gym.make(MARKET, dataset=table, **arguments)
    policy = crowd_policies.make(name, env)
    policy.act(*env.reset(seed=0))
    policy.kernel.begin(env.reset(seed=0)[0], 0)
    agreement = policy.kernel.sampler.agreement
    agreement.agreed[:], agreement.disagreed[:] = agreed, disagreed
    return policy.kernel, env.unwrapped.problem.ticks


@pytest.mark.parametrize(("money", "asked"), [(8, [1, 0, 3]), (4, [1, 0])])
def test_iethresh_asks_those_near_the_best_bound_within_an_items_share(money, asked):
    # The bounds are 1.044, 1.126, 0.740 and 1.021, and the threshold 1.014.
    kernel, ticks = kernel_with("iethresh", [17, 8, 9, 47], [1, 0, 9, 0], budget=8)
    found = []
    for spent in range(4):
        found.append(divmod(kernel.choose(ticks(money - spent)), 4))
        kernel.availability.note_request(*found[-1])
        kernel.note_request(*found[-1])
    assert [worker for item, worker in found if item == found[0][0]][: len(asked)] == asked
    assert found[len(asked)][0] != found[0][0]


@pytest.mark.parametrize(("price", "chance"), [(1, 2 / 3), (2, 1 / 3)])
def test_thompson_asks_a_worker_as_often_as_their_draw_is_the_best_buy(price, chance):
    """With X ~ Beta(2, 1) and a uniform U, P(X / price > U) = E[X] / price."""
    kernel, ticks = kernel_with("thompson", [1, 0], [0, 0], prices={"0": price})
    first = np.mean([kernel.choose(ticks(4)) % 2 == 0 for _ in range(1500)])
    assert first == pytest.approx(chance, abs=0.04)


@pytest.mark.parametrize("name", ["thompson", "iethresh"])
def test_the_bandits_turn_to_the_reliable_workers(name):
    crowd = {"theta": [0.0, 1.0] * 20, "rho": [0.95, 0.95, 0.5, 0.5], "budget": 240}
    requests = play(name, "WorkerReliability-v0", **crowd)[1]
    assert np.mean(requests[120:, 1] < 2) > 0.75


PREDICTIONS = np.array([[7, 2, 1], [2, 5, 3], [1, 3, 6], [5, 4, 1], [3, 3, 4], [1, 8, 1]]) / 10
ANSWERS = np.array([[*map(int, row)] for row in ("00011122334", "01201201122", "00011222010")])
"""Items, workers and labels."""


@pytest.mark.parametrize(
    ("rows", "expected", "tolerance"),
    [
        (slice(None), [0.820579, 0.692816, 0.758115, 0.604631, 0.467745, 0.872194], 0.01),
        ([0, 5], [0.577778, 0.311111, 0.466667, 0.416667, 0.366667, 0.566667], 1e-6),
    ],
)
def test_activelabs_scores_are_cleanlabs(rows, expected, tolerance):
    """From cleanlab 2.9.0, as docs/market-baselines.md tells. Its temperatures are other ones."""
    assert scores(*ANSWERS[:, rows], PREDICTIONS) == pytest.approx(expected, abs=tolerance)


def test_activelab_begins_where_the_classifier_is_least_sure():
    table = table_of(PREDICTIONS.argmax(axis=1)[:, None], ["person"], predictions=PREDICTIONS)
    requests = play("activelab", dataset=table, budget=4)[1]
    assert (requests[0, 0], sorted(requests[1:3, 0]), requests[3, 0]) == (4, [1, 3], 2)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize(
    ("loss", "checked"),
    [([[0, 1, 1], [9, 0, 9], [1, 1, 0]], 0), ([[0, 9, 9], [1, 0, 1], [1, 1, 0]], 1)],
)
def test_the_vote_whose_error_would_cost_more_is_checked_first(name, loss, checked, plain):
    table = table_of([[0] * 3, [1] * 3], ["person"] * 3)
    requests = play(name, dataset=table, loss=loss, budget=3)[1]
    assert sorted(requests[:2, 0]) == [0, 1] and requests[2, 0] == checked


def test_cascade_keeps_its_stage_while_its_people_are_away(plain):
    market = {"n_items": 12, "n_people": 1, "prices": {"model": 100, "expert": 2}, "budget": 36}
    workers = play("cascade", seed=1, presence=0.3, **market)[1][:, 1].tolist()
    assert 0 in workers[workers.index(7) :]  # the person is asked again after the expert
