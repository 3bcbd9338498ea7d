"""`crowd savings` and `crowd_lab.savings`."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowd_env
import crowd_lab
from crowd_lab.jobs.savings.replay import replay
from crowd_lab.jobs.savings.report import verdict

POLICIES = ["uniform", "tiebreak", "okg", "least-sure", "voi"]
PLAIN = {"price": None, "pick_workers": False, "episodes": 2, "seed": 0}


def unanimous(classes):
    """Five workers who are always right about 40 items, so one label each is enough."""
    rows = [(i, w, classes[i % len(classes)]) for i in range(40) for w in range(5)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_one_label_each_is_enough_where_all_agree(crowd, save, classes):
    arguments = ["savings", save("a.csv", unanimous(classes)), "--episodes=2", "--price=0.1"]
    found = crowd.json(*arguments, "--aggregator=majority")
    assert list(found["needed_shares"]) == POLICIES
    assert (found["needed_share"], found["best_policy"], found["saved"]) == (0.2, "uniform", 16)
    half = next(row for row in found["rows"] if row["share"] == 0.1)
    assert (half["labels"], half["cost"]) == (20, 2)
    assert half["accuracy"] == pytest.approx(0.5 + 0.5 / len(classes))


def test_without_truth_it_says_that_agreement_is_no_accuracy(crowd, save):
    arguments = ["savings", save("a.csv", unanimous("ab")), "--episodes=2"]
    done = crowd(*arguments)
    assert "not accuracy" in done.out and "flatters large shares" in done.out
    assert crowd.json(*arguments)["measure"] == "agreement"


@pytest.mark.parametrize(
    ("env_id", "pick"), [("KCoin-v0", False), ("WorkerReliability-v0", True)], ids=str
)
def test_a_share_is_what_a_run_with_that_budget_gives(job, env_id, pick):
    rows = crowd_lab.savings(*job, episodes=3, seed=4, pick_workers=pick, aggregator="bayes-ds")
    table = crowd_env.read_labels(job[0], truth=job[1])
    for row in rows[rows["share"].isin([0.3, 1])].itertuples():
        if pick and row.policy == "least-sure":  # it plans by the budget that remains
            continue
        arguments = {"dataset": table, "budget": row.labels}
        own = "CrowdMarket-v0" if pick and row.policy == "voi" else env_id
        run = crowd_lab.evaluate(row.policy, own, 3, 4, arguments, "bayes-ds")["accuracy"]
        assert (row.accuracy, row.accuracy_se) == pytest.approx((run.mean(), run.sem()))
    close = rows[rows["accuracy"] >= rows["accuracy"].iloc[-1] - 0.005]
    runnable = close[close["policy"].isin(["uniform", "voi"])]
    assert rows.attrs["needed_share"] == runnable["share"].min() < 1


def test_voi_picks_the_cheap_workers_among_several_classes(crowd, save):
    roster = save("r.csv", "worker,price\n0,0.1\n1,1\n2,1\n3,1\n4,0.9\n")
    arguments = ["savings", save("a.csv", unanimous("abc")), "--episodes=2", "--roster", roster]
    found = crowd.json(*arguments, "--pick-workers", "--aggregator=majority")
    assert (found["share_of"], found["best_policy"]) == ("money", "voi")
    assert found["needed_share"] == 0.05 and 152 <= found["saved"] <= 156
    assert all(row["cost"] <= 160 * row["share"] + 1e-9 for row in found["rows"])
    save("r.csv", "worker,price\n0,0.1\n")
    assert "none for '1'" in crowd.refusal(*arguments)


def test_it_says_when_more_labels_hurt_and_when_the_vote_wins(crowd, save):
    """Three of five workers are wrong about half of the items. One label is right on 70%."""
    labels = unanimous("ab")
    labels.loc[(labels["item"] < 20) & (labels["worker"] < 3), "label"] = "c"
    truth = save("t.csv", pd.DataFrame({"item": range(40), "truth": list("ab") * 20}))
    arguments = ["--truth", truth, "--episodes=5", "--price=1", "--currency=$"]
    done = crowd("savings", save("a.csv", labels), *arguments, "--aggregator=majority")
    assert "More labels made the result worse: all 200 get 50.0%" in done.out
    assert "saves" not in done.out and "$" in done.out
    assert "standard error of 7.9 points" in done.out  # sqrt(0.5 * 0.5 / 40)

    found = replay(crowd_env.read_labels(labels, truth=truth), "majority", **PLAIN)
    assert "(60.0%) is more accurate than" in verdict(replace(found, majority=0.6), "")[1]


def test_control_labels_are_always_bought(job):
    rows = crowd_lab.savings(*job, gold=job[1][:50], episodes=2)
    assert (rows["labels"].min(), rows.attrs["scored_items"]) == (50 * 8 + 100 * 8 // 20, 100)


@pytest.mark.parametrize(
    ("classes", "arguments", "message"),
    [
        ("a", "", "Every label is 'a'"),
        ("ab", "--price -1", "--price must be"),
        ("ab", "--episodes 1", "at least 2"),
        ("ab", "-o report.csv", "End the name in .html"),
    ],
)
def test_refusals(crowd, save, classes, arguments, message):
    path = save("a.csv", unanimous(classes))
    assert message in crowd.refusal("savings", path, *arguments.split())


def test_the_report_opens_offline_and_markup_stays_text(crowd, save, job, browser, tmp_path):
    names = np.array(["<script>document.title='x'</script>", "<em>$a$</em>"])
    labels = job[0].assign(
        label=names[job[0]["label"]], worker=job[0]["worker"].map("<u>{}".format)
    )
    labels["<s>text"] = labels["item"].map("<img src=missing{}.png>".format)
    path = tmp_path / "report.html"
    assert crowd("savings", save("a.csv", labels), "--episodes=2", "-o", path).status == 0
    page = browser(path)
    assert (page.title, page.outside) == ("Could you have paid less?", [])
    assert len(page.image_widths) == 2 and min(page.image_widths) > 0
    assert not {"script", "em", "u", "s"} & set(page.tags)
    needed, items, _, workers = page.tables
    assert [row[0] for row in needed[1:]] == POLICIES
    assert items[0][-1] == "<s>text" and {row[1] for row in items[1:]} == set(names)
    assert {row[0] for row in workers if row[-1] == "likely spammer"} == {"<u>6", "<u>7"}
    assert "not accuracy" in page.text and "details" in page.tags
    assert str(tmp_path) not in page.text and datetime.date.today().isoformat() in page.text


def test_rte_needs_about_half_of_its_labels(real_data):
    rows = crowd_lab.savings(crowd_env.load_dataset("rte"), episodes=4, aggregator="bayes-ds")
    shares = rows.attrs["needed_shares"]
    assert shares["least-sure"] <= 0.6 < shares["uniform"]
