"""`crowd aggregate`, `crowd_lab.aggregate` and `crowd_lab.rate_workers`."""

import pandas as pd
import pytest

import crowd_env
import crowd_lab

VOTES = "item,worker,label,votes\n007,a,NA,x\n007,b,NA,x\n007,c,=1,x\n7,a,=1,y\n7,b,,y\n"


def test_labels_with_their_inputs(crowd, save):
    done = crowd("aggregate", save("a.csv", VOTES), "--aggregator", "majority")
    assert done.out == "item,label,confidence,votes,input_votes\n007,NA,0.6667,3,x\n7,'=1,1.0,1,y\n"
    assert "item from item; worker from worker; label from label" in done.err
    assert "4 of 5 rows used (dropped: 1 empty)" in done.err


def test_json_and_truth(crowd, save):
    truth = save("truth.csv", "item,truth\n007,NA\n7,NA\n8,NA\n")
    found = crowd.json("aggregate", save("a.csv", VOTES), "--aggregator=majority", "--truth", truth)
    expected = {"labels": 4, "items": 2, "workers": 3, "classes": ["=1", "NA"], "accuracy": 0.5}
    assert found.items() >= {**expected, "dropped": {"empty": 1}}.items()
    assert crowd.json("aggregate", save("a.csv", VOTES))["accuracy"] is None


def test_truth_only_scores(crowd, save, job):
    path, truth = save("a.csv", job[0]), save("truth.csv", job[1].assign(truth=1))
    assert crowd("aggregate", path, "--truth", truth).out == crowd("aggregate", path).out


def test_gold_informs_other_items_and_is_not_scored(crowd, save):
    """Two workers always contradict the third, whom the gold shows to be right."""
    rows = [(i, w, (i + (w != "c")) % 2) for i in range(40) for w in "abc"]
    path = save("a.csv", pd.DataFrame(rows, columns=["item", "worker", "label"]))
    answers = pd.DataFrame({"item": range(40), "truth": [0, 1] * 20})
    scoring = ["aggregate", path, "--truth", save("truth.csv", answers)]
    assert crowd.json(*scoring)["accuracy"] == 0
    found = crowd.json(*scoring, "--gold", save("gold.csv", answers[:30]))
    assert (found["accuracy"], found["scored_items"]) == (1, 10)
    assert "nothing to score" in crowd.refusal(*scoring, "--gold", save("gold.csv", answers))


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("item,truth\nx,NA\n", "None of its items"),
        ("item,truth\n7,0\n007,1\n", "None of its answers"),
        ("item,truth\n7,NA\n7,=1\n", "answers differ"),
        ("item,note\n7,NA\n", "no 'truth' column"),
    ],
)
def test_answers_that_do_not_fit(crowd, save, truth, message):
    for flag in ("--truth", "--gold"):
        line = crowd.refusal("aggregate", save("a.csv", VOTES), flag, save("known.csv", truth))
        assert message in line and "known.csv" in line


def test_the_worker_table_finds_both_kinds_of_spammer(crowd, save, job, tmp_path):
    path = save("a.csv", job[0])
    assert crowd("aggregate", path, "--workers", tmp_path / "workers.csv").status == 0
    workers = pd.read_csv(tmp_path / "workers.csv").set_index("worker")
    assert set(workers.index[workers["likely_spammer"]]) == {6, 7}
    good = workers.loc[range(6)]
    assert ((good["quality"] - 0.85).abs() < 3.5 * good["quality_sd"]).all()
    assert crowd.json("aggregate", path, "--exclude-worker", 6)["dropped"] == {"excluded": 150}
    assert "no worker '66'" in crowd.refusal("aggregate", path, "--exclude-worker", 66)


def test_ratings_say_what_they_measure_and_a_truth_adds_real_accuracy(crowd, save, job, tmp_path):
    labels, truth = job
    outputs = "--workers", tmp_path / "w.csv", "--report", tmp_path / "r.html"
    done = crowd("aggregate", save("a.csv", labels), "--truth", save("t.csv", truth), *outputs)
    rated, page = crowd_lab.rate_workers(labels, truth=truth), (tmp_path / "r.html").read_text()
    assert all("not accuracy" in text for text in (done.err, page, rated.attrs["note"]))
    real = labels.merge(truth).eval("right = label == truth").groupby("worker").right.mean()
    for frame in rated, pd.read_csv(tmp_path / "w.csv"):
        assert list(frame.sort_values("worker").accuracy) == pytest.approx(list(real), abs=1e-4)
    assert f"<td>{real[7]:.0%} ± 4%</td>" in page


def test_probabilities_and_a_loss(crowd, save):
    path = save("a.csv", "item,worker,label\n1,a,x\n1,b,x\n1,c,x\n1,d,y\n")
    loss = save("loss.csv", "truth,x,y\nx,0,1\ny,4,0\n")
    done = crowd("aggregate", path, "--aggregator=majority", "--probabilities", "--loss", loss)
    assert done.out == "item,label,confidence,votes,p_x,p_y\n1,y,0.25,4,0.75,0.25\n"
    assert "is an input" in crowd.refusal("aggregate", path, "--loss", loss, "-o", loss)


def test_an_input_is_never_the_output(crowd, save, tmp_path):
    path, truth = save("a.csv", VOTES), save("truth.csv", "item,truth\n7,NA\n")
    (tmp_path / "link.csv").symlink_to(path)
    for flag, target in [("-o", path), ("-o", tmp_path / "link.csv"), ("--workers", truth)]:
        assert "is an input" in crowd.refusal("aggregate", path, "--truth", truth, flag, target)
    assert "is an input" in crowd.refusal("next", path, "--count", 1, "-o", path)
    assert "End the name in" in crowd.refusal("aggregate", path, "-o", tmp_path / "a.pdf")
    assert path.read_text() == VOTES


def test_frames_come_back_in_their_own_types(job):
    labels, truth = job
    for source in (labels, labels.rename(columns={"item": "task"}).set_index("task")):
        joined = crowd_lab.aggregate(source).merge(truth, on="item")
        assert len(joined) == 150
        assert (joined["label"] == joined["truth"]).mean() > 0.95
    assert set(crowd_lab.rate_workers(labels).query("likely_spammer")["worker"]) == {6, 7}
    assert crowd_lab.aggregate(crowd_env.read_labels(labels))["votes"].eq(8).all()
    with pytest.raises(crowd_env.InputError, match="Did you mean 'label_col'"):
        crowd_lab.aggregate(labels, label_column="label")


def test_a_wide_frame_keeps_its_classes():
    sheet = pd.DataFrame({"item": [1, 2], "r1": [7, None], "r2": [7, 8]})
    assert crowd_lab.aggregate(sheet, wide="r*")["label"].tolist() == [7, 8]


def test_the_vote_is_scored_too(crowd, save):
    truth = save("truth.csv", "item,truth\n007,NA\n7,NA\n")
    found = crowd.json("aggregate", save("a.csv", VOTES), "--truth", truth)
    assert (found["aggregator"], found["majority_accuracy"]) == ("auto", 0.5)


def test_a_roster_and_predictions_reach_the_commands(crowd, save, job):
    labels = job[0].query("item > 0 or worker < 2").copy()
    labels.loc[:1, "label"] = [0, 1]
    roster = pd.DataFrame({"worker": [6, "idle"], "kind": ["expert", "model"]})
    rated = crowd_lab.rate_workers(labels, "majority", roster=roster)
    assert (len(rated), list(rated.query("likely_spammer")["worker"])) == (8, [7])

    predictions = job[1].assign(p_0=0.95 - 0.9 * job[1]["truth"], p_1=0.05 + 0.9 * job[1]["truth"])
    for label in (0, 1):
        predictions.loc[0, ["p_0", "p_1"]] = [0.999, 0.001][:: 1 - 2 * label]
        found = crowd_lab.aggregate(labels, predictions=predictions.drop(columns="truth"))
        assert found["label"][0] == label

    files = save("a.csv", labels), "--roster", save("roster.csv", roster)
    assert crowd.json("aggregate", *files)["workers"] == 8
    assert crowd.json("next", *files, "--count", 3)["count"] == 3
    assert "is an input" in crowd.refusal("aggregate", *files, "-o", files[-1])


def test_the_aggregators_warnings_are_shown(crowd, save, job):
    lone = job[0][job[0]["worker"] == job[0]["item"] % 8]
    done = crowd("aggregate", save("a.csv", lone), "--json")
    assert "only an assumption" in done.err and "only an assumption" in done.out
    with pytest.warns(UserWarning) as caught:
        crowd_lab.aggregate(lone)
    assert "only an assumption" in str(caught[-1].message)
    assert {warning.filename for warning in caught} == {__file__}


def test_agreement_and_the_report(crowd, save, tmp_path):
    """Two of three items have equal answers: alpha is 1 - 5 * 2 / 18."""
    path = save("a.csv", "item,worker,label\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n3,a,x\n3,b,y\n")
    report = tmp_path / "quality.html"
    assert crowd.json("aggregate", path, "--report", report)["agreement"] == pytest.approx(4 / 9)
    assert "alpha 0.44" in report.read_text() and str(tmp_path) not in report.read_text()
    assert "is an input file" in crowd.refusal("aggregate", path, "--report", path)
    same = tmp_path / "out"
    assert "-o and --report both" in crowd.refusal("aggregate", path, "-o", same, "--report", same)


def test_the_scores_are_those_of_the_labels_that_a_loss_chose(crowd, save):
    """Two votes of three are for x, but a missed y costs four times as much."""
    rows = "".join(f"{item},a,x\n{item},b,x\n{item},c,y\n" for item in range(4))
    path = save("labels.csv", f"item,worker,label\n{rows}")
    truth = save("truth.csv", "item,truth\n0,y\n1,y\n2,y\n3,x\n")
    loss = save("loss.csv", "truth,x,y\nx,0,1\ny,4,0\n")
    found = crowd.json("aggregate", path, "--aggregator=majority", "--truth", truth, "--loss", loss)
    assert (found["accuracy"], found["loss"]) == (0.75, 0.25)
    assert (found["majority_accuracy"], found["majority_loss"]) == (0.25, 3)
    assert found["loss_se"] == pytest.approx((0.75 * 0.25 / 4) ** 0.5)
