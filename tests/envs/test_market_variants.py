"""CrowdMarket-v0 with losses, late answers, absences, refusals and drawn episodes."""

import dataclasses

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crowd_lab
from crowd_env import InputError
from crowd_env.core.roster import people

pytestmark = pytest.mark.usefixtures("plain")
MARKET = "CrowdMarket-v0"


class Votes:
    """A belief that is quick as plain Python, and easy to work out."""

    def __init__(self, problem):
        self.shape = problem.n_items, problem.n_classes

    def reset(self):
        self.votes = np.ones(self.shape)

    def update(self, item, worker, label):
        self.votes[item, label] += 1

    def probabilities(self):
        return self.votes / self.votes.sum(axis=1, keepdims=True)


class Echo:
    """Worker w says w, but the last declines. The truth is 0, 0, 0, 1."""

    def __init__(self, problem):
        self.last = problem.n_workers - 1

    def reset(self, rng):
        return [0, 0, 0, 1]

    def answer(self, item, worker, rng):
        return None if worker == self.last else worker


ECHOES = {"n_items": 4, "crowd": Echo, "roster": pd.DataFrame({"worker": list("abcd")})}


def play(env, seed=0, choose=lambda requests: requests[0]):
    """Every (obs, reward, info) of an episode that takes open requests while there are any."""
    obs, info = env.reset(seed=seed)
    steps, over = [(obs, 0.0, info)], False
    while not over:
        action = choose(np.flatnonzero(info["action_mask"][:-1]))
        obs, reward, over, _, info = env.step(action)
        steps.append((obs, reward, info))
    return steps


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("accuracy", 1 / 2),
        ("balanced", (1 / 3 + 1) / 2),
        ("absolute", (2 + 1) / 4),
        ([[0, 1, 5], [3, 0, 3], [9, 9, 0]], (5 + 3) / 4),
    ],
)
@pytest.mark.parametrize("reward", ["gain", "true"])
def test_the_last_info_has_the_mean_loss_and_rewards_add_up_to_its_fall(loss, expected, reward):
    """Many answers make the labels 0, 0, 2, 0."""
    roster = ECHOES["roster"].assign(kind="pool")
    arguments = ECHOES | {"roster": roster, "budget": 40, "belief": Votes}
    env = gym.make(MARKET, **arguments, loss=loss, reward=reward).unwrapped
    problem, first, before = env.problem, env.reset(seed=0)[0], env.scores()["loss"]
    steps = [env.step(action) for action in [0, 4, 10, 12] * 10]
    assert steps[-1][4]["loss"] == pytest.approx(expected)
    assert all("loss" not in step[4] for step in steps[:-1])
    risks = [
        problem.loss.risks(problem.unpack(obs).probabilities).min(axis=1).sum()
        for obs in (first, steps[-1][0])
    ]
    fall = 4 * (before - expected) if reward == "true" else risks[0] - risks[1]
    assert sum(step[1] for step in steps) == pytest.approx(fall, abs=1e-5)


@pytest.mark.parametrize("loss", ["accuracy", "absolute"])
def test_the_reward_is_the_fall_in_expected_loss_and_refit_reward_that_of_other_items(loss):
    env = gym.make(MARKET, n_items=4, n_people=4, crowd="people", budget=14, loss=loss)
    steps, problem = play(env, choose=np.random.default_rng(0).choice), env.unwrapped.problem
    risks = [problem.loss.risks(problem.unpack(obs).probabilities).min(1) for obs, *_ in steps]
    for (_, reward, info), fall in zip(steps[1:], -np.diff(risks, axis=0)):
        assert reward == pytest.approx(fall.sum(), abs=1e-5)
        assert info["refit_reward"] == pytest.approx(fall.sum() - fall[info["item"]], abs=1e-5)
    assert any(abs(info["refit_reward"]) > 1e-3 for *_, info in steps)


def deliveries(steps):
    """(step, item, worker, label) of each answer that came."""
    return [
        (info["step"], *answer)
        for *_, info in steps
        for answer in zip(info["items"], info["workers"], info["labels"])
        if answer[2] >= 0
    ]


@given(st.sampled_from([0.3, 2, 50, {"model": 4}]), st.integers(1, 4), st.sampled_from([1, 0.2]))
def test_every_answer_comes_once_and_is_the_one_that_would_have_come_at_once(delay, size, presence):
    market = {"n_items": 2, "budget": 6, "belief": Votes}
    env = gym.make(MARKET, **market, delay=delay, round_size=size, presence=presence)
    steps, prompt = play(env, choose=np.random.default_rng(size).choice), gym.make(MARKET, **market)
    prompt.reset(seed=0)
    asked = {(info["item"], info["worker"]): info["step"] for *_, info in steps[1:]}
    came = deliveries(steps)
    assert sorted(answer[1:3] for answer in came) == sorted(asked)
    for step, item, worker, label in came:
        assert step >= asked[item, worker] and (step % size == 0 or step == len(asked))
        assert prompt.step(15 * item + worker)[4]["label"] == label


def test_delays_have_their_mean_by_kind_and_answers_overtake():
    delay = {"person": 6, "model": 0.25, "person-0": 0}
    steps = play(gym.make(MARKET, n_items=60, budget=1200, delay=delay, belief=Votes))
    step, item, worker, _ = np.array(deliveries(steps)).T
    waits, early = step - 1 - (15 * item + worker), item < 59
    assert (waits[np.isin(worker, [0, 14])] == 0).all()
    assert waits[early & (worker > 0) & (worker < 8)].mean() == pytest.approx(6, abs=0.5)
    assert waits[early & (worker >= 8) & (worker < 14)].mean() == pytest.approx(0.25, abs=0.07)
    assert (np.diff(item[worker < 8]) < 0).any()


def who_is_there(env, seed, choose):
    """Step by worker, for the last item, which is never asked about."""
    steps = play(env, seed, choose)[:-1]
    return np.array([info["action_mask"][-16:-1] for *_, info in steps])


def test_people_come_and_go_in_spells_whatever_is_asked():
    prices = {"model": 1, "expert": 1}
    env = gym.make(MARKET, n_items=60, budget=300, prices=prices, presence=0.3, belief=Votes)
    there = np.array([who_is_there(env, seed, lambda requests: requests[0]) for seed in range(4)])
    assert there[..., 8:].all()
    assert there[..., :8].mean() == pytest.approx(0.3, abs=0.06)
    assert (there[:, 1:, :8] != there[:, :-1, :8]).mean() == pytest.approx(0.04, abs=0.01)
    assert (who_is_there(env, 0, lambda requests: requests[9]) == there[0]).all()


@pytest.mark.parametrize("presence", [0.05, 1e-6])
def test_time_passes_for_free_while_nobody_is_there(presence):
    market = {"crowd": "people", "n_people": 2, "n_items": 20, "belief": Votes}
    steps = play(gym.make(MARKET, **market, presence=presence))
    assert [info["spent"] for *_, info in steps] == list(range(41))
    assert all(info["label"] >= 0 for *_, info in steps[1:])


def test_a_worker_who_declines_is_not_paid_and_the_pair_closes():
    env = gym.make(MARKET, **ECHOES)
    env.reset(seed=0)
    obs, reward, *_, info = env.step(7)
    assert (obs[-1], reward, info["cost"], info["label"]) == (8, 0, 0, -1)
    assert np.flatnonzero(~info["action_mask"]).tolist() == [7]
    with pytest.raises(InputError, match="decline in CrowdMarket-v0 alone"):
        crowd_lab.evaluate("uniform", "KCoin-v0", 1, env_kwargs={"n_items": 4, "crowd": Echo})


@pytest.mark.parametrize("name", ["random", "uniform", "cascade", "iethresh", "activelab", "voi"])
@pytest.mark.parametrize(("workers", "labels"), [("abcd", 12), ("a", 0)])
def test_policies_go_on_past_refusals_to_the_end(name, workers, labels):
    market = ECHOES | {"budget": 100, "roster": pd.DataFrame({"worker": list(workers)})}
    rows = crowd_lab.evaluate(name, MARKET, 1, env_kwargs=market)
    assert (rows.labels[0], rows.spent[0]) == (labels, labels)


@pytest.mark.parametrize("kind", [0, 3], ids=["people", "pools"])
def test_an_episode_replays_the_items_and_workers_that_it_drew(make_table, kind):
    price = np.array([1, 2, 0.0004, 1 / 3, 5])
    table = make_table(3)
    table = dataclasses.replace(table, roster=people(5)._replace(kind=[kind] * 5, price=price))
    market = {"n_items": 3, "n_workers": 2, "budget": 1000, "prices": {"expert": 7}}
    env, seen = gym.make(MARKET, dataset=table, **market, belief=Votes).unwrapped, set()
    for seed in range(25):
        steps, hidden = play(env, seed), env.hidden
        items, workers = hidden["items"] + 1, hidden["workers"]  # item 0 has no truth
        assert (len(set(items)), len(set(workers)), workers[2]) == (3, 3, 5)
        assert (env.truth == table.truth[items]).all()
        assert steps[0][0][-4:-1] == pytest.approx([*price[workers[:2]], 7], rel=1e-5)
        given = [(items[i["item"]], workers[i["worker"]], i["label"]) for *_, i in steps[1:]]
        recorded = [row for row in zip(table.item, table.worker, table.label) if row[0] in items]
        recorded = [row for row in recorded if row[1] in workers]
        recorded += [(item, 5, table.truth[item]) for item in items]
        assert set(given) <= set(recorded)
        assert len(given) == (len(recorded) if kind else len({row[:2] for row in recorded}))
        seen |= {*items, *(-1 - workers)}
    assert len(seen) == 7 + 6


def test_drawn_workers_have_the_kinds_that_the_problem_tells(make_table):
    roster = people(5)._replace(kind=np.array([1, 0, 0, 1, 0]), group=np.array([4, -1, -1, 4, -1]))
    table = dataclasses.replace(make_table(), roster=roster)
    env = gym.make(MARKET, dataset=table, n_workers=3).unwrapped
    own = env.problem.roster
    assert (own.kind.tolist(), own.group.tolist()) == ([1, 0, 0], [0, -1, -1])
    for seed in range(5):
        env.reset(seed=seed)
        assert (roster.kind[env.hidden["workers"]] == own.kind).all()


def test_a_mix_draws_each_preset_with_its_own_workers_and_prices():
    env = gym.make(MARKET, crowd=["people", "judges", "random"], n_items=1, budget=50, belief=Votes)
    found = []
    for seed in range(45):
        obs, info = env.reset(seed=seed)
        counts = [part.sum() for part in np.split(info["action_mask"][:-1], [12, 21])]
        found.append((*counts, obs[-2] == 10))
    kinds, counts = np.unique(found, axis=0, return_counts=True)
    assert kinds.tolist() == [[0, 9, 1, 1], [8, 6, 1, 0], [12, 0, 0, 1]]
    assert counts.min() >= 8


def test_biased_judges_are_shifted_or_err_together_beside_a_few_good_ones():
    market = {"crowd": "biased", "n_items": 80, "n_classes": 5, "belief": Votes}
    env, forms = gym.make(MARKET, **market, prices={"model": 0}, budget=0).unwrapped, set()
    for seed in range(6):
        labels = np.array([info["label"] for *_, info in play(env, seed)[1:]]).reshape(80, 9)
        errors, good = labels - env.truth[:, None], env.hidden["sees_truth"][:9]
        forms.add(good.any())
        if good.any():
            assert good.sum() <= 3
            assert (errors[:, good] == 0).mean() > (errors[:, ~good] == 0).mean() + 0.2
        else:
            assert abs(np.sign(errors).mean()) > 0.2
    assert forms == {False, True}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"loss": [[0, 1], [1, 0]]}, "3 rows of 3 numbers"),
        ({"loss": [[0, -1], [1, 0]], "n_classes": 2}, r"loss\[0\]\[1\] is -1"),
        ({"loss": "balance"}, "Did you mean 'balanced'"),
        ({"loss": "absolute", "dataset": True}, "needs classes that are numbers"),
        ({"delay": -1}, "delay must be a number"),
        ({"delay": {"person": -1}}, "The delay of 'person' must be a number"),
        ({"delay": {"persons": 1}}, "Did you mean 'person'"),
        ({"presence": 0}, "presence must be a number"),
        ({"presence": 1.5}, "presence must be a number"),
        ({"dataset": True, "n_items": 9}, "n_items is 9, but the data set has 7 items"),
        ({"dataset": True, "n_workers": 6}, "n_workers is 6, but the data set has 5 workers"),
        ({"dataset": True, "n_workers": 6, "prices": {"expert": 1}}, "has 5 workers"),
        ({"n_workers": 3}, "draws from a data set"),
        ({"crowd": []}, "empty list"),
        ({"crowd": ["people", "judge"]}, "Did you mean 'judges'"),
        ({"crowd": ["people", "judges"], "budget": 0.5}, "the cheapest label costs 1"),
        ({"n_items": 20_000, "n_classes": 1000}, "Items times classes squared"),
    ],
)
def test_bad_arguments_are_named(arguments, words, make_table):
    table = dataclasses.replace(make_table(), classes=np.array(["no", "yes"], object))
    with pytest.raises(InputError, match=words):
        gym.make(MARKET, **arguments | ({"dataset": table} if "dataset" in arguments else {}))
