"""`crowd suite` and `crowd compare`."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowd_policies
from crowd_lab import evaluate
from crowd_lab.benchmark.suite import scores, store, workers
from crowd_lab.benchmark.suite.cells import find_suite
from crowd_lab.benchmark.suite.pieces import CEILING, Piece, compute
from crowd_lab.benchmark.suite.run import completed
from crowd_lab.cli import run
from crowd_policies.exact.class_bound import class_bound
from crowd_policies.runtime.samples import Sample

SUITE = find_suite(1)
# One cell fits okg and not gittins. test_suite_2.py and tests/release play those of the other ids.
CELLS = ("exact-5x15", "coins-200", "coins-500", "four-classes")
FEW = ["suite", "--suite=1", "--quick", *(f"--cell={name}" for name in CELLS)]
QUICK = [*FEW, "--policy", "okg", "--policy", "gittins", "--jobs", "1"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite") / "run"
    assert run([*QUICK, "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def copy(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "copy")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    return tmp_path


def result_of(folder):
    return json.loads((folder / "results.json").read_text())


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def started(*arguments, cwd=None):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=cwd) as process:
        try:
            yield process
        finally:
            process.kill()


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def test_the_table_is_frozen_and_a_quick_run_covers_its_ids():
    table = SUITE.results["table"]  # which tests/release holds as it is
    assert list(SUITE.cells) == [row["cell"] for row in table]
    for cell, row in zip(SUITE.cells.values(), table):
        assert cell.description == {key: row[key] for key in cell.description}
    assert {SUITE.cells[name].env_id for name in SUITE.quick_cells} == {
        cell.env_id for cell in SUITE.cells.values()
    }


def test_every_cell_has_a_shipped_result_under_its_ceiling():
    shipped = pd.DataFrame(SUITE.shipped())
    assert set(shipped.cell) == set(SUITE.cells)
    assert set(shipped.policy) == set(SUITE.policies) <= set(crowd_policies.names())
    simulated = shipped[[SUITE.cells[name].ceiling != "all labels" for name in shipped.cell]]
    assert (simulated.score < 1 + 3 * simulated.score_se).all()


def test_a_score_runs_from_floor_to_ceiling(stored):
    cell = SUITE.cells["coins-200"]
    floor, own = (
        evaluate(name, episodes=1000, seed=cell.seed, env_kwargs=cell.arguments)
        for name in ("uniform", "okg")
    )
    rows = pd.DataFrame(result_of(stored)["cells"]).set_index(["cell", "policy"])
    row, low = rows.loc["coins-200", "okg"], floor.expected_accuracy.mean()
    assert row.accuracy == pytest.approx(own.accuracy.mean())
    assert row.score == pytest.approx((own.expected_accuracy.mean() - low) / (0.861729 - low), 1e-4)
    assert row.score_low < row.score < row.score_high


def test_the_error_of_a_score_matches_repetition():
    rng = np.random.default_rng(0)
    found = [
        scores.score_of(*map(Sample, (shared + 0.6 + own, shared, shared + 1 + 2 * top)))
        for shared, own, top in rng.normal(size=(2000, 3, 900))
    ]
    spread = np.std([score.value for score in found])
    assert np.mean([score.error for score in found]) == pytest.approx(spread, rel=0.06)


def test_the_bound_for_classes_is_that_of_coins_at_two():
    assert class_bound(5, 15, 2) == pytest.approx(0.841506, abs=1e-6)


def test_overall_scores_cover_the_same_cells(stored):
    result = result_of(stored)
    rows = pd.DataFrame(result["cells"]).pivot(index="cell", columns="policy", values="score")
    assert len(rows.dropna()) == 3
    assert result["scores"] == pytest.approx(dict(rows.dropna().mean()))
    assert {row["status"] for row in result["cells"] if row["score"] is None} == {"misfit"}
    (gap,) = result["differences"]
    assert gap["score_diff"] == pytest.approx(result["scores"]["gittins"] - result["scores"]["okg"])


def test_two_processes_and_a_kill_change_nothing(stored, tmp_path, crowd):
    with started("crowd_lab", *QUICK, "--jobs", 2, "-o", tmp_path):
        wait_until(lambda: len(list(tmp_path.glob("pieces/*.json"))) >= 5)
    assert not (tmp_path / "results.json").exists()
    assert crowd.json(*QUICK, "--jobs", 2, "-o", tmp_path) == result_of(stored)


def test_a_cluster_that_loses_a_worker_changes_nothing(stored, tmp_path):
    address, folder = free_address(), tmp_path / "run"
    local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "dask", "worker", address, "--no-nanny", "--nthreads", 1, "--host", "127.0.0.1", *local
    with (
        started("dask", "scheduler", "--host", address, *local),
        started(*worker) as doomed,
        started("crowd_lab", *QUICK, "--scheduler", address, "-o", folder) as client,
    ):
        wait_until(lambda: client.poll() is not None or list(folder.glob("pieces/*.json")))
        doomed.kill()
        assert not (folder / "results.json").exists()
        with started(*worker):
            assert client.wait(300) == 0
    assert result_of(folder) == result_of(stored)


def test_a_cluster_gets_all_of_a_policys_files_and_their_edits(here, crowd, tmp_path_factory):
    (here / "suite_parts").mkdir()
    (here / "suite_parts" / "__init__.py").touch()
    (here / "suite_second.py").write_text("from suite_parts.choice import NAME")
    (here / "suite_first.py").write_text(
        "import crowd_policies, suite_second\n"
        "def rule(problem):\n"
        "    import suite_late\n"
        "    return crowd_policies.make(suite_second.NAME, problem)\n"
    )
    (here / "suite_late.py").touch()
    address, elsewhere = free_address(), tmp_path_factory.mktemp("worker")
    (elsewhere / "suite_second.py").write_text("NAME = 'a stale copy'")
    local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "dask", "worker", address, "--no-nanny", "--nthreads", 1, "--host", "127.0.0.1", *local
    policy, found = "suite_first:rule", []
    with (
        started("dask", "scheduler", "--host", address, *local, cwd=elsewhere),
        started(*worker, cwd=elsewhere),
    ):
        for name in ("okg", "uniform"):
            (here / "suite_parts" / "choice.py").write_text(f"NAME = {name!r}")
            for module in [each for each in sys.modules if each.startswith("suite_")]:
                del sys.modules[module]
            command = *FEW[:5], "--policy", policy, "--scheduler", address, "-o", "run"
            result = crowd.json(*command)
            assert "failed" not in {row["status"] for row in result["cells"]}
            found.append(result["scores"][policy])
    assert found[0] > 0.3
    assert found[1] == 0


def test_a_second_command_on_the_folder_is_refused(copy, crowd):
    with completed(store.open_run(copy), jobs=1, scheduler=None):
        assert "Another crowd suite is writing to" in crowd.refusal(*QUICK, "-o", copy)
    assert crowd(*QUICK, "-o", copy).status == 0


def test_an_unreachable_scheduler_times_out(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT", 0.5)
    message = crowd.refusal(*QUICK, "--scheduler", free_address(), "-o", tmp_path / "run")
    assert "No Dask scheduler answers" in message
    assert not (tmp_path / "run").exists()


def test_only_damaged_pieces_are_computed_again(stored, copy, crowd):
    cut, altered, *sound = sorted(copy.glob("pieces/coins-200*"))
    cut.write_bytes(cut.read_bytes()[:99])
    altered.write_text(altered.read_text().replace("[0.", "[1.", 1))
    assert "Run crowd suite on that folder again" in crowd.refusal("compare", copy)
    before = [path.stat().st_ino for path in sound]
    assert crowd.json(*QUICK, "-o", copy) == result_of(stored)
    assert [path.stat().st_ino for path in sound] == before


def test_other_settings_versions_and_files_are_refused(copy, tmp_path, crowd):
    def content():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = content()
    assert "other settings" in crowd.refusal(*FEW, "--policy", "okg", "-o", copy)
    assert "a quick run" in crowd.refusal("suite", *QUICK[3:], "-o", copy)
    assert "holds other files" in crowd.refusal(*QUICK, "-o", tmp_path)
    assert "holds a run" in crowd.refusal("compare", copy, "-o", copy)
    assert content() == before
    manifest = json.loads((copy / "suite.json").read_text())
    (copy / "suite.json").write_text(json.dumps(manifest | {"suite_version": 9}))
    assert "suite version 9" in crowd.refusal(*QUICK, "-o", copy)


RULE = """
import crowd_policies
def rule(problem, note=""):
    if problem.budget == 500:
        {mistake}
    return crowd_policies.make("okg", problem)
"""


def test_a_policy_that_raises_fails_its_own_cell(stored, here, crowd, browser):
    (here / "suite_rule.py").write_text(RULE.format(mistake="raise KeyError('<img src=x>')"))
    name = "suite_rule:rule,note=<b>$"
    result = crowd.json(*FEW, "--jobs", 1, "--policy", name, "-o", "mine")
    assert [row["cell"] for row in result["cells"] if row["status"] == "failed"] == ["coins-500"]
    joint = crowd.json("compare", stored, "mine", "-o", "both")
    assert joint["scores"][name] == joint["scores"]["okg"]
    page = browser(here / "both" / "report.html")
    assert "<img src=x>" in page.text
    assert name in page.text
    assert len(pd.read_csv("both/results.csv")) == 3 * len(CELLS)


def test_a_wrong_option_stops_the_run_before_it_begins(tmp_path, crowd):
    message = crowd.refusal("suite", "--policy", "cvar,alpah=0.3", "-o", tmp_path / "run")
    assert "Did you mean 'alpha'" in message
    assert not (tmp_path / "run").exists()


def test_an_edit_to_a_policys_other_module_is_played_again(here, crowd):
    (here / "suite_user.py").write_text(
        "import crowd_policies, suite_choice\n"
        "def rule(problem): return crowd_policies.make(suite_choice.NAME, problem)\n"
    )
    found = []
    for name in ("uniform", "gittins "):  # of two lengths, or Python may keep its bytecode
        (here / "suite_choice.py").write_text(f"NAME = {name!r}.strip()")
        for module in ("suite_user", "suite_choice"):
            sys.modules.pop(module, None)
        result = crowd.json(*FEW[:5], "--jobs", 1, "--policy", "suite_user:rule", "-o", "run")
        found.append(result["scores"]["suite_user:rule"])
    assert found == pytest.approx([0, 1], abs=0.1)


def test_a_policy_that_crashes_its_process_fails_its_own_cell(here, crowd):
    (here / "suite_crash.py").write_text(RULE.format(mistake="import os; os._exit(1)"))
    result = crowd.json(*FEW, "--policy", "suite_crash:rule", "--jobs", 2, "-o", "out")
    assert [row["cell"] for row in result["cells"] if row["status"] == "failed"] == ["coins-500"]


def test_a_run_of_format_1_opens(crowd, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("suite-format-1.zip"), tmp_path)
    written, read = result_of(tmp_path), crowd.json("compare", tmp_path)
    assert read["scores"] == pytest.approx(written["scores"])
    assert [row["accuracy"] for row in read["cells"]] == [
        row["accuracy"] for row in written["cells"]
    ]


@pytest.mark.parametrize("name", ["workers-200", "features-50", "hammers"])
def test_the_ceilings_of_the_other_ids_are_the_shipped_ones(name):
    wanted = next(row["ceiling"] for row in SUITE.shipped() if row["cell"] == name)
    assert np.mean(compute(1, Piece(name, CEILING, 0))["accuracy"]) == pytest.approx(wanted)
