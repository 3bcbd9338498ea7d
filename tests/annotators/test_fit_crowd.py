"""`fit_crowd`, `crowd fit` and the crowd's file."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from crowd_env import InputError, LabelTable, fit_crowd
from crowd_env.models.annotators.storage import read_crowd

STORED = Path(__file__).with_name("crowd-format-1.json")


def job(accuracy, chance, n_items=600, misled=0.0):
    """Two classes. Each worker labels an item with their `chance`, and is right about what it
    seems to be with their `accuracy`."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=n_items)
    seems = truth ^ (rng.random(n_items) < misled)
    item, worker = np.nonzero(rng.random((n_items, len(accuracy))) < chance)
    label = seems[item] ^ (rng.random(len(item)) > np.array(accuracy)[worker])
    ids = (np.arange(size) for size in (n_items, len(accuracy), 2))
    return LabelTable(item, worker, label, *ids, truth=truth)


def simulated_accuracy(crowd):
    """Each simulated worker's share of right answers, on new items."""
    ids, _, found = crowd.simulated(crowd.roster)
    rng, (item, worker) = np.random.default_rng(1), np.indices((4000, len(ids))).reshape(2, -1)
    items = found.sample_items(4000, rng)
    return np.bincount(worker, found.sample(items, item, worker, rng) == items.truth[item]) / 4000


def market(crowd, **arguments):
    return gym.make("CrowdMarket-v0", crowd=crowd, **arguments).unwrapped.problem


def test_the_truth_shows_how_often_the_whole_crowd_is_misled():
    crowd = fit_crowd(job([0.95, 0.9, 0.8, 0.6], 1.0, misled=0.2))
    assert simulated_accuracy(crowd) == pytest.approx([0.77, 0.74, 0.68, 0.56], abs=0.04)


@pytest.mark.parametrize("kind", ["person", "model"])
def test_simulated_answers_are_right_as_often_as_the_given_ones(kind):
    table = job([0.99, 0.97, 0.95, 0.9], 1.0, n_items=80)
    crowd = fit_crowd(table, roster=pd.DataFrame({"worker": [0, 1], "kind": kind}))
    given = np.mean(table.label == table.truth[table.item])
    assert simulated_accuracy(crowd).mean() == pytest.approx(given, abs=0.008)


def test_busy_workers_have_their_share_of_the_simulated_labels():
    """Four spammers give half of the labels, so those are right 0.7 of the time, not 0.86."""
    crowd = fit_crowd(job([0.5] * 4 + [0.9] * 40, [1.0] * 4 + [0.1] * 40))
    assert (crowd.copies[:4].sum(), crowd.copies.sum()) == (10, 20)
    assert simulated_accuracy(crowd).mean() == pytest.approx(0.7, abs=0.03)
    assert (market(crowd, prices={"0": 3}).roster.price == 3).sum() == crowd.copies[0] > 1


def test_all_of_a_small_team_can_be_asked_about_every_item_of_a_larger_job():
    roster = pd.DataFrame({"worker": [0, "boss"], "kind": ["person", "expert"], "price": [0.5, 7]})
    crowd = fit_crowd(job([0.9, 0.8, 0.7], [1.0, 0.3, 0.05], n_items=100), roster=roster)
    problem = market(crowd, n_items=5000)
    assert problem.roster.price.tolist() == [0.5, 1, 1, 7]
    assert np.count_nonzero(problem.capacity.counts) == 5000 * 4


@pytest.fixture
def export(tmp_path):
    def write(table):
        rows = {"item": table.item, "worker": table.worker, "label": table.label}
        pd.DataFrame(rows).to_csv(tmp_path / "labels.csv", index=False)
        truth = {"item": table.item_ids, "truth": table.truth}
        pd.DataFrame(truth).to_csv(tmp_path / "truth.csv", index=False)
        return tmp_path / "labels.csv", tmp_path / "truth.csv", tmp_path / "crowd.json"

    return write


def test_the_command_stores_what_the_function_fits(crowd, export):
    labels, truth, output = export(table := job([0.9, 0.8, 0.7], 1.0, n_items=60))
    assert "whole crowd is wrong" in crowd.json("fit", labels, "-o", output)["warnings"][0]
    found = crowd.json("fit", labels, "--truth", truth, "-o", output)
    assert (found["simulated_workers"], found["trusted_items"], found["warnings"]) == (3, 60, [])
    assert read_crowd(output).to_dict() == fit_crowd(table).to_dict()
    assert "is an input file" in crowd.refusal("fit", labels, "-o", labels)


def test_one_label_an_item_needs_the_truth(crowd, export):
    labels, truth, output = export(job([0.8], 1.0, n_items=60))
    assert "Buy labels from two more workers" in crowd.refusal("fit", labels, "-o", output)
    assert not output.exists()
    assert crowd("fit", labels, "--truth", truth, "-o", output).status == 0


def test_a_file_of_format_1_opens_whole():
    stored = json.loads(STORED.read_text())
    assert read_crowd(STORED).to_dict() | {"version": stored["version"]} == stored
    problem = market(STORED, n_items=7)
    assert (problem.n_classes, problem.roster.price.tolist()) == (2, [1, 1, 1, 0.02, 0.02, 10])


def with_worker(**fields):
    return lambda stored: json.dumps(stored | {"workers": [stored["workers"][0] | fields]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: json.dumps(stored)[:-40], "is damaged"),
        (lambda stored: json.dumps([stored]), "is damaged"),
        (lambda stored: json.dumps({"format": 1}), "it lacks 'workers'"),
        (lambda stored: json.dumps(stored | {"shares": [0.5, 0.6]}), "shares must be"),
        (with_worker(confusion=[[1.0]]), "confusion must be"),
        (with_worker(fitted_group=5), "fitted_group must be"),
        (with_worker(kind="robot"), "kind 'robot'"),
        (with_worker(copies=-1), "copies must be"),
        (with_worker(copies=0), "a worker"),
        (lambda stored: json.dumps({"format": 2}), "Upgrade crowd-env"),
        (None, "Cannot read the crowd"),
    ],
)
def test_a_damaged_newer_or_missing_file_is_refused(tmp_path, change, message):
    if change:
        (tmp_path / "crowd.json").write_text(change(json.loads(STORED.read_text())))
    with pytest.raises(InputError, match=message):
        market(tmp_path / "crowd.json")
