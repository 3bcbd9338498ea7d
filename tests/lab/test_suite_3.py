"""Suite 3: its losses, its ceiling on real crowds, and the learners' track."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from crowd_env.labels.table import LabelTable
from crowd_lab import evaluate
from crowd_lab.benchmark.suite import learners, workers
from crowd_lab.benchmark.suite.cells import find_suite
from crowd_lab.benchmark.suite.informed import informed_episode
from crowd_lab.benchmark.suite.pieces import Piece
from crowd_policies.runtime import track
from crowd_policies.runtime.task import Task

SUITE, MARKET = find_suite(3), "CrowdMarket-v0"
QUICK = ["suite", "--quick", "--jobs", 1]
ON_TRACK = [*QUICK, "--group", "track"]
SEEDS = [
    {"learner": "ours", "steps": 1_900_000, "budget": 2_000_000, "groups": {"track": [score, 0.02]}}
    | {"curve": [{"steps": 0, "validation": 0.6}, {"steps": 1_900_000, "validation": score}]}
    for score in (0.7, 0.8)
]


def test_a_quick_run_has_each_simulated_kind_and_needs_no_download():
    cells = SUITE.chosen(quick=True)
    assert {cell.group for cell in cells} == {
        cell.group for cell in SUITE.cells.values() if "dataset" not in cell.arguments
    }
    assert {"delay", "presence", "loss"} <= {name for cell in cells for name in cell.arguments}


def test_the_track_has_its_cell_and_no_set_that_a_cell_scores():
    assert SUITE.cells["track"].arguments == track.ARGUMENTS | {"budget": 200}
    assert not {cell.arguments.get("dataset") for cell in SUITE.cells.values()} & set(track.SETS)


def test_a_cell_with_a_loss_is_scored_by_it(crowd, tmp_path):
    result = crowd.json(*QUICK, "--cell", "ten-to-one", "--policy", "cascade", "-o", tmp_path)
    cell, (row,) = SUITE.cells["ten-to-one"], result["cells"]
    floor, own = (
        evaluate(name, MARKET, cell.episodes // 4, cell.seed, cell.arguments).loss.mean()
        for name in ("uniform", "cascade")
    )
    assert (result["suite_version"], row["loss"]) == (3, pytest.approx(own))
    assert 0 < row["ceiling"] < own < floor
    keys = {"policy", "cell", "accuracy", "accuracy_se", "score", "score_se"}
    assert result["shipped"][0].keys() >= keys
    assert row["score"] == pytest.approx((floor - own) / (floor - row["ceiling"]))


def test_a_folder_keeps_its_version(crowd, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("suite-format-1.zip"), tmp_path)
    assert crowd.json(*QUICK, "--policy", "okg", "-o", tmp_path)["suite_version"] == 1


def crowd_of(answers, truth):
    """Every worker, a column of `answers`, has answered every item."""
    item, worker = (own.ravel() for own in np.indices(answers.shape))
    ids = (np.arange(count).astype(str) for count in (*answers.shape, 2))
    return LabelTable(item, worker, answers.ravel(), *ids, truth=truth)


def informed_accuracy(table, **arguments):
    task = Task(MARKET, {"dataset": table, "n_items": 40} | arguments)
    episodes = [informed_episode(task, key) for key in range(5)]
    return np.mean([beliefs.argmax(axis=1) == truth for beliefs, truth in episodes])


def test_the_informed_ceiling_knows_the_workers_and_has_the_same_money():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    noise = rng.integers(2, size=(400, 3))
    with_a_liar = crowd_of(np.column_stack([noise, 1 - truth]), truth)
    assert informed_accuracy(with_a_liar, budget=40) == 1
    assert informed_accuracy(with_a_liar, budget=20) == pytest.approx(0.75, abs=0.07)
    # Where nobody knows anything, it has only the 10 labels that it can buy of the expert.
    prices = {"person": 0.001, "expert": 10}
    alone = informed_accuracy(crowd_of(noise, truth), prices=prices, budget=101)
    assert alone == pytest.approx(0.625, abs=0.07)


@pytest.mark.parametrize(
    ("training", "budget"),
    [
        ({"track": track.NAME, "steps": 2_000_000}, 2_000_000),
        ({"track": track.NAME, "steps": 2_000_001}, 20_000_000),
        ({"track": track.NAME, "steps": 20_000_001}, None),
        ({"track": None, "steps": 5}, None),
    ],
)
def test_a_learner_is_in_the_least_budget_that_it_kept(training, budget):
    assert learners.entry("mine", training, [])["budget"] == budget


def test_a_users_run_stands_beside_the_shipped_ones(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "shipped", lambda: SEEDS)
    crowd(*ON_TRACK, "--policy", "cascade", "--steps", 25_000_000, "-o", tmp_path)
    lines = [" ".join(line.split()) for line in crowd("compare", tmp_path).out.splitlines()]
    place = lines.index("ours* 2,000,000 steps 1,900,000 0.70, 0.80 0.75 ± 0.04")
    assert lines[place + 1].startswith("cascade outside the track 25,000,000 0.")
    assert (tmp_path / "learning.pdf").exists()
    two = "--policy", "voi", "--policy", "cascade", "--steps", 5
    assert "one --policy" in crowd.refusal(*ON_TRACK, *two, "-o", tmp_path / "pieces" / "new")


def test_a_trained_folder_brings_its_steps_and_its_curve(crowd, tmp_path):
    pytest.importorskip("sb3_contrib")
    folder = Path(__file__).parents[1] / "release" / "records" / "898da53" / "market-es"
    record = json.loads((folder / "agent.json").read_text())
    (row,) = crowd.json(*ON_TRACK, "--policy", folder, "-o", tmp_path)["learners"]
    assert (row["steps"], row["curve"], row["budget"]) == (record["steps"], record["curve"], None)


def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        workers, "ProcessPoolExecutor", lambda size, *_: sizes.append(size) or ThreadPoolExecutor(1)
    )
    monkeypatch.setattr(workers, "compute", lambda version, piece: piece.part)
    monkeypatch.setattr(workers, "sys", type("sys", (), {"platform": "win32"}))
    with workers.workers(3, 64, None, []) as compute:
        assert len(list(compute([Piece("track", "voi", part) for part in range(99)]))) == 99
    assert sizes == [61]
