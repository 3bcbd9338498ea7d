"""Standard errors over episodes and items."""

import gymnasium as gym
import numpy as np
import pytest

import crowd_env
import crowd_policies
from crowd_env.aggregation.base import item_scores
from crowd_lab import evaluate
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.suite.scores import score_of
from crowd_policies.runtime.samples import Sample, of_draws, pooled
from crowd_policies.runtime.score import score
from crowd_policies.runtime.task import Task


def sample(right):
    return Sample(right.mean(axis=1), right.mean(axis=0))


def test_the_errors_are_those_of_a_paired_bootstrap():
    rng = np.random.default_rng(0)
    ease, luck = rng.normal(size=600), 0.1 * rng.normal(size=(30, 1))
    floor, own, top = (ease + luck + rng.normal(skill, 0.5, (30, 600)) > 0 for skill in (0, 0.5, 1))
    means = []
    for _ in range(1500):
        drawn = np.ix_(rng.integers(30, size=30), rng.integers(600, size=600))
        means.append([right[drawn].mean() for right in (floor, own, top)])
    low, middle, high = np.transpose(means)
    floor, own, top = (sample(1.0 * right) for right in (floor, own, top))
    assert own.error == pytest.approx(middle.std(), rel=0.1)
    assert (own - floor).error == pytest.approx((middle - low).std(), rel=0.15)
    assert score_of(own, floor, top).error == pytest.approx(
        ((middle - low) / (high - low)).std(), rel=0.2
    )


def test_the_error_of_drawn_episodes_includes_the_choice_of_the_set():
    rng, found = np.random.default_rng(0), []
    for ease in rng.beta(1, 1, (1000, 60)):
        items = rng.random((40, 60)).argsort()[:, :20]
        found.append(of_draws(1.0 * (rng.random((40, 20)) < ease[items]), items, 60))
    spread = np.std([own.mean for own in found])
    assert 0.95 * spread < np.mean([own.error for own in found]) < 1.2 * spread


def test_drawn_episodes_credit_each_item_with_its_own_results(make_table):
    table = make_table(n_items=12)
    task = Task("CrowdMarket-v0", {"dataset": table, "n_items": 4, "budget": 20})
    keys = evaluation_keys(0, 3)
    places, count = task.drawn_items(keys)
    assert count == 11  # item 0 has no truth
    for key, own in zip(keys, places):
        task.env.reset(options={"episode": key})
        np.testing.assert_array_equal(task.env.unwrapped.hidden["items"], own + 1)
    found = score(policy_spec("uniform"), task, keys, ["majority"]).accuracy["majority"]
    assert found.error > Sample(found.by_episode).error


def test_pooling_parts_of_unequal_size_gives_the_whole():
    right = np.random.default_rng(0).random((7, 5))
    whole = pooled([sample(right[:2]), sample(right[2:])])
    np.testing.assert_allclose(whole.by_item, right.mean(axis=0))
    np.testing.assert_allclose(whole.by_episode, right.mean(axis=1))


class Stepwise:
    def __init__(self, problem):
        inner = crowd_policies.make("uniform", problem)
        self.reset, self.act = inner.reset, inner.act


class Batched(Stepwise):
    def act_batch(self, obs, masks, info):
        return self.act(obs, info)


@pytest.mark.parametrize("aggregator", ["belief", "majority"])
@pytest.mark.parametrize("policy", ["uniform", Stepwise, Batched])
def test_each_path_tells_which_items_are_right(make_table, policy, aggregator):
    table = make_table(n_items=12)
    task = Task("KCoin-v0", {"dataset": table, "budget": len(table)})
    found = score(policy_spec(policy), task, evaluation_keys(0, 3), [aggregator]).accuracy[
        aggregator
    ]
    votes = crowd_env.aggregate(table, "majority").probabilities
    np.testing.assert_allclose(found.by_item, item_scores(votes, table.truth))


def test_with_all_labels_the_error_of_a_benchmark_is_that_of_its_items(crowd, real_data):
    (row,) = crowd.json("bench", "--dataset", "rte", "--budget", 8000, "--policy", "uniform")[
        "rows"
    ]
    # 685 items are right, 65 tied and 50 wrong.
    assert row["accuracy_se"] == pytest.approx(
        np.repeat([1, 0.5, 0], [685, 65, 50]).std(ddof=1) / 800**0.5
    )


@pytest.mark.parametrize("aggregator", ["belief", "majority"])
@pytest.mark.parametrize("policy", ["uniform", Stepwise, Batched])
def test_kept_labels_give_the_accuracy_and_the_loss(policy, aggregator):
    arguments = {"n_items": 9, "budget": 9, "crowd": "people"}  # one answer each, and so no tie
    rows = evaluate(policy, "CrowdMarket-v0", 3, 0, arguments, aggregator, keep_labels=True)
    env = gym.make("CrowdMarket-v0", **arguments)
    for row in rows.itertuples():
        env.reset(options={"episode": row.episode})
        np.testing.assert_array_equal(row.truth, env.unwrapped.truth)
        assert row.accuracy == pytest.approx(np.mean(row.predicted == row.truth))
        assert row.loss == pytest.approx(np.mean(row.predicted != row.truth))
