import json

import pytest

from crowd_lab.benchmark.speed import groups


def errors(result):
    return {row["aggregator"]: row["error"] for row in result["rows"]}


def test_low_rank_loses_to_the_vote_at_a_small_degree_and_wins_at_a_larger(crowd):
    sizes = ["--tasks", 1000, "--q", 0.3, "--trials", 25]
    small, large = (crowd.json("oneshot", *sizes, "--degree", degree) for degree in (5, 10))
    assert errors(small)["low-rank"] > errors(small)["majority"] + 0.02
    expected = {"majority": 0.172, "low-rank": 0.05, "message-passing": 0.05, "one-coin": 0.028}
    assert errors(large) == pytest.approx(expected, abs=0.008)
    assert large["oracle_bound"] == pytest.approx(0.01412376)


@pytest.mark.parametrize("name", ["spammer-hammer", "beta", "gaussian"])
def test_no_method_passes_the_oracle(crowd, name):
    result = crowd.json("oneshot", "--tasks", 400, "--degree", 7, "--crowd", name, "--trials", 8)
    assert 0.01 < result["oracle_bound"] < min(errors(result).values())


def test_the_seed_decides_and_one_trial_still_has_an_error_bar(crowd):
    line = ["oneshot", "--tasks", 400, "--degree", 5, "--trials", 1, "--aggregator", "majority"]
    first = crowd.json(*line)
    assert first == crowd.json(*line)
    assert first["rows"] != crowd.json(*line, "--seed", 1)["rows"]
    assert first["rows"][0]["error_se"] == pytest.approx(0.021, abs=0.003)


def test_a_target_reports_the_cost_beside_that_of_knowing_q(crowd):
    line = ["oneshot", "--tasks", 500, "--q", 0.2, "--target-error", 0.02, "--trials", 10]
    result = crowd.json(*line)
    known = result["known_q"]
    assert max(result["error"], known["error"]) <= 0.02
    assert result["labels_per_task"] > known["labels_per_task"] == result["plan"]["budget-optimal"]
    table = crowd(*line).out
    assert f"{result['labels_per_task']:.1f}" in table
    assert "q known" in table


def test_the_cap_is_stated(crowd):
    line = ["--tasks", 100, "--q", 1e-9, "--target-error", 0.05, "--trials", 2, "--max-cost", 200]
    outcome = crowd("oneshot", *line, "--json")
    assert "cost cap of 200 labels per task" in outcome.err
    result = json.loads(outcome.out)
    assert (result["capped"], result["known_q"]) == (2, None)


def test_the_planner_prints_and_draws(crowd, tmp_path):
    line = ["oneshot", "--q", 0.3, "--target-error", 0.01, "--plan"]
    assert crowd.json(*line)["plan"]["majority"] == 57
    assert "--degree 17 --groups 1" in crowd(*line, "--plot", tmp_path / "cost.svg").out
    assert "ln(1 / error)" in (tmp_path / "cost.svg").read_text(encoding="utf-8")


def test_errors_are_drawn_even_where_they_are_zero(crowd, tmp_path):
    line = ["--tasks", 30, "--degree", 20, "--q", 1, "--trials", 2, "--groups", 3]
    assert "budget-optimal" in crowd("oneshot", *line, "--plot", tmp_path / "error.svg").out
    assert "oracle bound" in (tmp_path / "error.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--tasks 5 --degree 6", "only 5"),
        ("--degree 5 --q 0", "(0, 1]"),
        ("--degree 5 --q 1.5", "(0, 1]"),
        ("--target-error 0.1 --q nan", "(0, 1]"),
        ("--target-error 0.5", "(0, 0.5)"),
        ("--target-error 0", "(0, 0.5)"),
        ("", "--degree"),
        ("--degree 5 --target-error 0.1", "one of"),
        ("--degree 5 --plan", "--plan has no effect"),
        ("--target-error 0.1 --groups 3", "--groups has no effect"),
        ("--target-error 0.1 --plan --crowd beta", "--crowd has no effect"),
        ("--degree 0", "at least 1"),
        ("--degree 5 --trials 0", "trials"),
        ("--degree 5 --tasks 0", "at least 1"),
        ("--degree 5 --tasks 20000000", "limit"),
        ("--degree 5 --crowd gauss", "'gaussian'?"),
        ("--degree 5 --aggregator lowrank", "'low-rank'?"),
        ("--degree 5 --plot errors.txt", ".png"),
    ],
)
def test_mistakes_get_one_line(crowd, line, words):
    assert words in crowd.refusal("oneshot", *line.split())


def test_the_speed_race_has_a_baseline():
    measured = next(groups.oneshot())
    assert (measured.baseline, measured.unit) == ("SciPy svds", "labels")
    assert measured.ratio == measured.rate / measured.baseline_rate > 0
