"""Suite 2: its cells, their choice, its tables, and its shipped results."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowd_lab.benchmark.suite.cells import AUTO_REVISION, PIECES, TEST, find_suite
from crowd_lab.benchmark.suite.pieces import Piece, compute
from crowd_lab.cli import run

SUITE = find_suite(2)
QUICK = ["suite", "--suite", "2", "--quick", "--jobs", "1"]
FEW = [*QUICK, "--cell", "coins-200", "--cell", "people-200", "--policy", "voi"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite") / "run"
    assert run([*FEW, "-o", str(folder)]) == 0
    return folder


def result_of(folder):
    return json.loads((folder / "results.json").read_text())


def test_a_quick_run_needs_no_download():
    assert not any("dataset" in SUITE.cells[name].arguments for name in SUITE.quick_cells)


def test_every_policy_has_shipped_results_and_most_cells_have_room():
    shipped = pd.DataFrame(SUITE.shipped())
    assert set(shipped.cell) == set(SUITE.cells)
    assert set(shipped.policy) == set(SUITE.policies)
    shipped["room"] = [
        row.ceiling - getattr(row, SUITE.cells[row.cell].measure) for row in shipped.itertuples()
    ]
    assert (shipped.groupby("cell").room.min() >= 0.01).mean() >= 0.7


@pytest.mark.parametrize(
    ("cell", "policy"),
    [
        *[("people-200", "voi"), ("people-rounds", "agent"), ("fitted-rte", "thompson")],
        *[("workers-200", "agent"), ("mixed-100", "cascade"), ("dbpedia", "voi")],
    ],
)
def test_a_shipped_result_is_what_the_code_gives_today(cell, policy, request):
    if "dataset" in SUITE.cells[cell].arguments:
        request.getfixturevalue("real_data")
    if policy == "agent":
        pytest.importorskip("sb3_contrib")
    (shipped,) = (r for r in SUITE.shipped() if (r["cell"], r["policy"]) == (cell, policy))
    today = [compute(2, Piece(cell, policy, part))["accuracy"] for part in range(PIECES)]
    # Another processor may round a tie of the aggregator the other way, in a few items.
    assert np.mean(today) == pytest.approx(shipped["accuracy"], abs=5e-4)


def test_two_processes_give_the_same_figures(stored, tmp_path, crowd):
    assert crowd.json(*FEW, "--jobs", 2, "-o", tmp_path) == result_of(stored)


def test_tables_have_the_shipped_columns_and_say_what_the_errors_are(stored):
    for name in ("results.md", "results.tex", "report.html"):
        text = (stored / name).read_text()
        assert "cascade" in text
        assert "is a 95% interval over episodes" in text.replace("\\%", "%")
        assert "n/a" not in text.partition("base64")[0]
    assert "\\caption{" in (stored / "results.tex").read_text()
    assert not (stored / "curves.pdf").exists()  # no two cells differ in their budget alone


def test_a_cell_that_no_policy_fits_has_no_row(crowd, tmp_path):
    shown = crowd(*FEW[:-1], "gittins", "-o", tmp_path / "some").out
    assert "coins-200" in shown
    assert "people-200" not in shown
    none = crowd(*QUICK, "--cell", "people-200", "--policy", "gittins", "-o", tmp_path / "none")
    assert "fits none of these cells" in none.err
    assert not list((tmp_path / "none").glob("*.pdf"))


def test_the_test_group_is_reported_apart(stored, monkeypatch, crowd):
    monkeypatch.setitem(SUITE.cells, "people-200", replace(SUITE.cells["people-200"], group=TEST))
    result = crowd.json("compare", stored)
    assert result["scored_cells"] == {"voi": ["coins-200"]}
    assert [row["group"] for row in result["groups"]] == ["solved", TEST]
    assert "count in no overall score" in " ".join(crowd("compare", stored).out.split())


def test_on_real_labels_the_interval_includes_the_items(crowd, tmp_path, real_data):
    (row,) = crowd.json(*QUICK, "--cell", "bluebird", "--policy", "uniform", "-o", tmp_path)[
        "cells"
    ]
    assert 0.025 < row["accuracy_se"] < (0.25 / 108) ** 0.5


def test_unknown_names_list_the_known_ones(crowd, tmp_path):
    assert "workers-200, workers-500" in crowd.refusal(*QUICK, "--cell", "x", "-o", tmp_path)
    assert "market, rounds" in crowd.refusal(*QUICK, "--group", "x", "-o", tmp_path)
    assert "has 1 to 3" in crowd.refusal("suite", "--suite", 4, "-o", tmp_path)


def test_versions_do_not_mix(stored, crowd, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("suite-format-1.zip"), tmp_path)
    assert "holds suite version 1" in crowd.refusal(*QUICK, "-o", tmp_path)
    assert "holds suite version 2" in crowd.refusal("suite", "--suite", 3, "-o", stored)
    assert "cannot be mixed" in crowd.refusal("compare", stored, tmp_path)


def test_a_folder_gains_cells_but_loses_none(stored, crowd, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    assert "--cell people-200" in crowd.refusal(*FEW[:8], "--policy", "voi", "-o", folder)
    assert len(crowd.json(*FEW, "--cell", "people-400", "-o", folder)["table"]) == 3
    assert len(crowd.json("compare", stored, folder)["table"]) == 2


def test_a_stored_run_of_suite_2_opens(crowd, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("suite-2-format-1.zip"), tmp_path)
    written, read = result_of(tmp_path), crowd.json("compare", tmp_path)
    for key in ("accuracy", "accuracy_se", "score", "score_se"):
        assert [row[key] for row in read["cells"]] == pytest.approx(
            [row[key] for row in written["cells"]]
        )


def test_scores_by_an_older_auto_mix_with_no_others(stored, crowd, tmp_path):
    old = tmp_path / "old"
    shutil.unpack_archive(Path(__file__).with_name("suite-2-format-1.zip"), old)
    flags = ["--cell", "people-200", "--cell", "bluebird", "--policy", "voi"]
    before = {path: path.read_bytes() for path in old.rglob("*.*")}
    assert "revision 1 of the aggregator auto" in crowd.refusal(*QUICK, *flags, "-o", old)
    assert {path: path.read_bytes() for path in old.rglob("*.*")} == before
    assert result_of(stored)["auto_revision"] == AUTO_REVISION
    assert "revision 1 of the aggregator auto, which cannot be mixed" in crowd.refusal(
        "compare", old, stored
    )


def test_shipped_scores_stand_beside_those_of_their_own_auto_alone():
    cells = {row["cell"] for row in SUITE.shipped(AUTO_REVISION + 1)}
    assert cells == {cell.name for cell in SUITE.cells.values() if cell.aggregator != "auto"}
