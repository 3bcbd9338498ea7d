"""`crowd plan` and `crowd_lab.plan`."""

import numpy as np
import pandas as pd
import pytest

import crowd_lab
from crowd_lab.jobs.plan.budgets import _budget_for


def pilot(n_items, misled=0.0):
    """Three workers who are right 80% of the time about what they see. On a share of the items,
    all see the wrong class."""
    random = np.random.default_rng(0)
    truth = np.arange(n_items) % 2
    seen = truth ^ (np.arange(n_items) < misled * n_items)
    item, worker = np.divmod(np.arange(3 * n_items), 3)
    label = seen[item] ^ (random.random(len(item)) > 0.8)
    return (
        pd.DataFrame({"item": item, "worker": worker, "label": label}),
        pd.DataFrame({"item": range(n_items), "truth": truth}),
    )


def test_the_forecast_is_that_of_the_workers():
    """One label is right on 0.8 of the items, and three on 0.8^3 + 3 * 0.8^2 * 0.2."""
    labels, truth = pilot(600)
    found = crowd_lab.plan(labels, 20_000, truth, budget=[2000, 6000], price=0.1)
    for row, expected in zip(found["rows"], [0.8, 0.896], strict=True):
        assert row["low"] < expected < row["high"] < row["low"] + 0.15
        assert row["accuracy"] == pytest.approx(expected, abs=0.03)
        assert row["spending"] == {"person": pytest.approx(row["budget"])}

    labels, truth = pilot(60)
    (small,) = crowd_lab.plan(labels, 20_000, truth, budget=60_000)["rows"]
    assert small["high"] - small["low"] > 2 * (row["high"] - row["low"])


def test_only_a_truth_shows_that_all_are_misled(crowd, save):
    labels, truth = pilot(200, misled=0.25)
    arguments = ["plan", save("a.csv", labels), "--n-items", 300, "--target", 0.8]
    blind = crowd.json(*arguments)
    assert blind["upper_estimate"] and "upper estimate" in blind["warnings"][0]
    assert 300 <= blind["needed_budget"] <= 900
    done = crowd(*arguments, "--truth", save("t.csv", truth))
    assert "out of reach with these workers: even 900 labels" in done.out
    assert "upper estimate" not in done.out


def test_an_expert_brings_the_target_within_reach():
    labels, truth = pilot(100, misled=0.25)
    roster = pd.DataFrame({"worker": [0, "dr"], "kind": ["person", "expert"], "price": [0.1, 1]})
    found = crowd_lab.plan(labels, 100, truth, target=0.95, roster=roster, price=0.1)
    assert 40 < found["needed_budget"] <= found["largest_budget"] == 130
    first, last = found["rows"][0], found["rows"][-1]
    assert first["spending"]["expert"] < 5 and last["spending"]["expert"] >= 99
    assert all(sum(row["spending"].values()) <= row["budget"] + 1e-6 for row in found["rows"])


def test_the_budget_for_a_target():
    budgets, accuracy = np.array([100, 200, 400]), np.array([0.7, 0.8, 0.9])
    found = [_budget_for(target, budgets, accuracy) for target in (0.5, 0.8, 0.85, 0.91)]
    assert found == [100, 200, 300, None]


@pytest.mark.parametrize(
    ("workers", "arguments", "message"),
    [
        (1, "--n-items 10", "Buy labels from two more workers"),
        (3, "--n-items 0", "--n-items must be"),
        (3, "--n-items 10 --target 95", "a share such as 0.9"),
        (3, "--n-items 10 --budget nan", "--budget must be"),
        (3, "--n-items 10 --budget 1 --price 2", "the cheapest costs 2"),
        (3, "--n-items 10 --price -1", "--price must be"),
    ],
)
def test_refusals(crowd, save, workers, arguments, message):
    labels = pilot(20)[0].query(f"worker < {workers}")
    assert message in crowd.refusal("plan", save("a.csv", labels), *arguments.split())


def test_it_is_never_under_the_best_plain_purchase():
    """Four judges err together, and one that costs no more is right on 0.9 of the items."""
    item = np.arange(100)
    truth, said = item % 2, dict.fromkeys("abcd", item % 2 ^ (item < 45))
    said["good"] = truth ^ (item >= 90)
    labels = pd.DataFrame(said | {"item": item}).melt("item", var_name="worker", value_name="label")
    roster = pd.DataFrame({"worker": [*said, "dr"], "kind": ["model"] * 5 + ["expert"]})
    roster["price"] = [0.001] * 5 + [1]
    known = pd.DataFrame({"item": item, "truth": truth})
    least, more = crowd_lab.plan(labels, 200, known, budget=[0.2, 4.2], roster=roster)["rows"]
    assert (least["accuracy"], least["purchase"]) == (pytest.approx(0.9), "all from good")
    assert least["spending"] == {"model": pytest.approx(0.2), "expert": 0}
    assert more["accuracy"] >= 0.9 + 0.02 * 0.1 - 1e-9
    assert all(0.75 < row["low"] < row["accuracy"] < row["high"] for row in (least, more))
