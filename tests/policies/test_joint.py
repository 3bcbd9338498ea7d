"""The joint posterior, and the policy built on it."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import special

from crowd_env import InputError, aggregate
from crowd_env.models.workers.propagation import GRID, on_grid
from crowd_lab import evaluate
from crowd_policies.gittins.grid import DEPTH, grid_index, index_scratch
from crowd_policies.gittins.index import gittins_index

# item, worker, label: a tree, with repeated pairs
TREE = [(0, 0, 1), (0, 1, 1), (1, 1, 0), (1, 1, 0), (1, 1, 1), (1, 2, 1), (2, 2, 0), (2, 2, 0)]


def enumerated(rows, prior, worker_prior):
    """P(positive) and mean rho, summed over the hidden toss behind every answer."""
    item, worker, label = np.transpose(rows)
    total, positive, rho = 0.0, 0.0, 0.0
    for tosses in map(np.array, np.ndindex(*[2] * len(rows))):
        a, b = prior[0] + np.bincount(item, tosses), prior[1] + np.bincount(item, 1 - tosses)
        c = worker_prior[0] + np.bincount(worker, tosses == label)
        d = worker_prior[1] + np.bincount(worker, tosses != label)
        weight = special.beta(a, b).prod() * special.beta(c, d).prod()
        total, rho = total + weight, rho + weight * c / (c + d)
        positive += weight * special.betainc(b, a, 0.5)
    return positive / total, rho / total


@pytest.mark.parametrize(
    ("prior", "worker_prior", "tolerance"),
    [((1, 1), (4, 1), 1e-6), ((3, 2), (2, 2), 1e-6), ((0.5, 0.7), (2.5, 0.6), 1e-3)],
)
def test_the_posterior_on_a_tree_is_exact(prior, worker_prior, tolerance):
    frame = pd.DataFrame(TREE, columns=["item", "worker", "label"])
    found = aggregate(frame, "joint", prior=prior, worker_prior=worker_prior)
    positive, rho = enumerated(TREE, prior, worker_prior)
    assert found.probabilities[:, 1] == pytest.approx(positive, abs=tolerance)
    assert found.worker_quality == pytest.approx(rho, abs=tolerance)


def test_joint_does_not_settle_on_the_biased_workers_of_rte(real_data):
    arguments = {"dataset": "rte", "budget": 2400}
    assert evaluate("joint", "WorkerReliability-v0", 1, env_kwargs=arguments).accuracy[0] > 0.87


@pytest.mark.parametrize("shape", [0.001, 0.05, 0.5, 1, 300])
def test_a_symmetric_prior_stays_symmetric_on_the_grid(shape):
    weights = on_grid(np.full((1, 2), shape))[0]
    assert weights == pytest.approx(weights[::-1], abs=1e-12)


def test_thousands_of_repeats_do_not_underflow():
    frame = pd.DataFrame({"item": 0, "worker": 0, "label": [1] * 7000 + [0] * 3000})
    assert 0.9 < aggregate(frame, "joint").probabilities[0, 1] < 1


def test_gold_decides_its_item_and_more_classes_are_refused(make_table):
    table = make_table()
    against = 1 - aggregate(table, "joint").probabilities.argmax(axis=1).astype(np.int32)
    found = aggregate(dataclasses.replace(table, gold=against), "joint")
    assert found.probabilities[:, 1] == pytest.approx(against)
    with pytest.raises(InputError, match="two classes"):
        aggregate(make_table(3), "joint")


@pytest.mark.parametrize(("a", "b", "horizon"), [(1, 1, 1), (2, 1, 2), (3, 1, 10), (5, 3, 20)])
def test_with_a_perfect_worker_the_grid_index_is_that_of_a_coin(a, b, horizon):
    theta, ones = (GRID[:, None] + 1) / 2, np.arange(DEPTH + 1)
    table = theta**ones * (1 - theta) ** (DEPTH - ones)
    weights = on_grid(np.array([[a, b]], float))[0]
    found = grid_index(weights, np.sign(GRID), table, horizon, index_scratch())
    assert found == pytest.approx(gittins_index(float(a), float(b), horizon), rel=0.01)


@pytest.mark.parametrize(
    "arguments",
    [{"budget": 200}, {"n_items": 30, "n_workers": 20, "worker_prior": (3, 1.5), "budget": 180}],
)
def test_joint_leads_okg(arguments):
    joint, okg = (
        evaluate(name, "WorkerReliability-v0", 400, env_kwargs=arguments).accuracy
        for name in ("joint", "okg")
    )
    assert (joint - okg).mean() > max(0.008, 2 * (joint - okg).sem())
