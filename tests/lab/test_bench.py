"""`crowd bench`, `crowd solve` and `crowd speed`."""

import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from crowd_lab import evaluate
from crowd_lab.benchmark.evaluation.settings import parse_settings, split_options
from crowd_lab.benchmark.speed import race
from crowd_lab.reporting.markup import Table

SMALL = ("bench", "--set", "n_items=5", "--budget", 15, "--episodes", 200)


def test_rows_are_paired_means_with_errors_beside_the_ceilings(crowd):
    result = crowd.json(*SMALL, "--policy", "uniform", "--policy", "cvar,alpha=0.7", "--seed", 3)
    first, second = result["rows"]
    run = {"episodes": 200, "seed": 3, "env_kwargs": {"n_items": 5, "budget": 15}}
    mine, base = evaluate("cvar,alpha=0.7", **run), evaluate("uniform", **run)
    for name, values in [
        ("accuracy", mine.accuracy),
        ("expected_accuracy", mine.expected_accuracy),
        ("accuracy_diff", mine.accuracy - base.accuracy),
    ]:
        assert (second[name], second[f"{name}_se"]) == pytest.approx((values.mean(), values.sem()))
    assert (second["policy"], second["aggregator"]) == ("cvar,alpha=0.7", "belief")
    assert (first["accuracy_diff"], result["format"]) == (0, 1)
    for place in (result, first):
        assert (place["bound"], place["optimum"]) == pytest.approx((0.841506, 0.828903), abs=1e-6)


def test_the_default_is_the_simulation_of_the_slides(crowd):
    result = crowd.json("bench", "--episodes", 2)
    assert {row["budget"] for row in result["rows"]} == set(range(100, 501, 50))
    assert {"uniform", "kg", "rkg", "okg", "gittins"} <= {row["policy"] for row in result["rows"]}
    assert result["optimum"] is None


@pytest.mark.parametrize("setting", ["theta=0.7", "true_prior=[4,4]"])
def test_there_is_no_bound_where_the_prior_is_wrong(crowd, setting):
    result = crowd.json(*SMALL, "--policy", "okg", "--set", setting)
    assert (result["bound"], result["optimum"]) == (None, None)


def test_differing_aggregators_add_a_common_one_and_workers_an_oracle(crowd):
    workers = (*SMALL, "--env", "WorkerReliability-v0", "--set", "rho=[0.6,1]")
    okg, joint = crowd.json(*workers, "--policy", "okg", "--policy", "joint")["rows"]
    (alone,) = crowd.json(*workers, "--policy", "okg", "--aggregator", "joint")["rows"]
    assert (okg["common_aggregator"], joint["aggregator"]) == ("joint", "joint")
    assert okg["common_accuracy"] == alone["accuracy"]
    assert "common_accuracy" not in alone
    assert okg["oracle"] == crowd.json(*SMALL, "--policy", "gittins")["rows"][0]["accuracy"]


def test_tables_and_the_plot_are_written(crowd, tmp_path):
    run = (*SMALL, "--budget", 10, "--policy", "okg")
    accuracy = crowd.json(*run, "-o", tmp_path / "t.csv")["rows"][0]["accuracy"]
    assert pd.read_csv(tmp_path / "t.csv").accuracy[0] == pytest.approx(accuracy)
    shown = crowd(*run, "-o", tmp_path / "t.md", "--plot", tmp_path / "p.png").out
    crowd(*run, "-o", tmp_path / "t.tex")
    for text in (shown, (tmp_path / "t.md").read_text(), (tmp_path / "t.tex").read_text()):
        assert f"{accuracy:.4f}" in text
        assert "upper bound" in text
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_a_users_text_stays_text_in_tables():
    table = Table(["p", "p"], [["my_rule & 5%", "0.10"], ["a|<b>", "1e3"]], "#1", 1)
    assert r"my\_rule \& 5\% & 0.10 \\" in table.latex()
    assert r"\caption{\#1}" in table.latex()
    cells = [cell.strip() for cell in table.markdown().splitlines()[3].split(" | ")]
    assert cells == [r"| a\|\<b>", "1e3 |"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "a,b\n2,1\n0.5,3\n"),
        ("p.csv", "\ufeff2;1\r\n\r\n0.5;3"),
        ("p.csv", "2,0;1;\n0,5;3;\n"),
        ("p.tsv", "2\t1\n0.5\t3\n"),
        ("p.json", "[[2, 1], [0.5, 3]]"),
    ],
)
def test_a_setting_is_read_from_a_file(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert parse_settings([f"prior=@{tmp_path / name}"]) == {"prior": [[2, 1], [0.5, 3]]}


@pytest.mark.parametrize("text", ["n/a,1\n2,1\n", "2,1\n,3\n", "2,1\n3\n", "a,b\n", ""])
def test_no_row_of_a_settings_file_is_lost_in_silence(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ValueError, match="rows of numbers"):
        parse_settings([f"prior=@{tmp_path / 'p.csv'}"])


def test_options_may_hold_lists():
    assert split_options("m:f,w=[[1,2],[3,4]],k=2") == ("m:f", ["w=[[1,2],[3,4]]", "k=2"])


def test_a_users_module_is_found_and_blamed(crowd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "bench_rules.py").write_text(
        "print('loading')\n"
        "class Turns:\n"
        "    def __init__(self, problem, count=5): self.count = count\n"
        "    def reset(self, seed): pass\n"
        "    def act(self, obs, info): return (15 - int(obs[-1])) % self.count\n"
    )
    rows = crowd.json(*SMALL, "--policy", "uniform", "--policy", "bench_rules:Turns")["rows"]
    assert rows[0]["accuracy"] == rows[1]["accuracy"]
    message = crowd.refusal(*SMALL, "--policy", "bench_rules:Turns,count=0")
    assert "ZeroDivisionError" in message
    assert "bench_rules.py, line 5" in message
    assert "Did you mean 'Turns'" in crowd.refusal(*SMALL, "--policy", "bench_rules:turn")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("bench --policy okgg", "Did you mean 'okg'"),
        ("bench --policy nowhere:f", "Cannot import"),
        ("bench --policy dp", "too many for the exact solver"),
        ("bench --env KCoin", "Did you mean 'KCoin-v0'"),
        ("bench --dataset rtee", "Did you mean 'rte'"),
        ("bench --aggregator majorty", "Did you mean 'majority'"),
        ("bench --budget 0", "budget must be a whole number"),
        ("bench --set prior=[1,NaN]", "prior[1] is nan"),
        ("bench --set n_items", "Expected key=value"),
        ("bench --set num_envs=2", "Unknown argument"),
        ("bench --set max_episode_steps=2", "Unknown argument"),
        ("bench -o table.doc", ".csv or .md or .tex"),
        ("bench --plot missing/p.png", "does not exist"),
        ("solve --n-items 50 --budget 200", "too many for the exact solver"),
        ("solve --n-items 2 --budget 2 --prior x", "two numbers"),
        ("speed --only coin", "Did you mean 'coins'"),
    ],
)
def test_a_mistake_is_one_line(crowd, arguments, words):
    assert words in crowd.refusal(*arguments.split())


def test_solve(crowd):
    result = crowd.json("solve", "--n-items", 1, "--budget", 2, "--prior", "2,1")
    assert (result["value"], result["bound"]) == pytest.approx((0.8125, 0.8125))
    assert result["states"] == 3


def test_a_race_reports_work_over_time(monkeypatch):
    monkeypatch.setattr(time, "process_time", iter(range(100)).__next__)
    assert race("ours", "steps", lambda: 12, "theirs", lambda: 4).ratio == 3


def test_ctrl_c_stops_a_run_and_leaves_no_file(tmp_path):
    (tmp_path / "started.py").write_text(
        "import crowd_policies\n"
        "def okg(problem):\n"
        "    print(flush=True)\n"
        "    return crowd_policies.make('okg', problem)\n"
    )
    command = "-m crowd_lab bench --policy started:okg --episodes 5000000 --jobs 2 -o t.csv"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **pipes,
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.glob("*.csv")) + list(tmp_path.glob(".*"))
