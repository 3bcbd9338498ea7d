"""`crowd next` and `crowd_lab.next_batch`."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import crowd_lab
from crowd_env.core.loss import ACCURACY
from crowd_lab.jobs.next.batch import expected_gain

ITEMS = "item,text\na,one\nb,two 🙂\nc,=three\n"


def batch(done):
    assert done.status == 0, done.err
    rows = pd.read_csv(io.StringIO(done.out), dtype={"item": str})
    assert list(rows) == ["item", "count"]
    return dict(zip(rows["item"], rows["count"]))


@pytest.fixture
def labels(save):
    """Four workers agree on 20 items. Two of them disagree on `torn`; one alone saw `thin`."""
    rows = [(f"i{n}", worker, n % 2) for n in range(20) for worker in "abcd"]
    rows += [("torn", "a", 0), ("torn", "b", 1), ("thin", "c", 1)]
    return save("labels.csv", pd.DataFrame(rows, columns=["item", "worker", "label"]))


def test_the_expected_gain_agrees_with_quadrature():
    spread = 2.5
    for_top, for_second = (stats.norm(sign * spread**2 / 2, spread).pdf for sign in (1, -1))
    error, _ = integrate.quad(lambda x: min(0.8 * for_top(x), 0.2 * for_second(x)), -20, 20)
    overlap, _ = integrate.quad(lambda x: np.sqrt(for_top(x) * for_second(x)), -20, 20)
    found = expected_gain(np.array([[0.2, 0.8]] * 2), np.array([1, overlap]), ACCURACY)
    assert found == pytest.approx([0, 0.2 - error], abs=1e-7)


def test_a_first_batch_is_even(crowd, save):
    start = ["next", "--items", save("items.csv", ITEMS)]
    assert batch(crowd(*start, "--count", 7)) == {"a": 3, "b": 2, "c": 2}
    assert batch(crowd(*start, "--budget", 0.3, "--price", 0.1)) == {"a": 1, "b": 1, "c": 1}
    empty = save("empty.csv", "item,worker,label\n")
    pending = save("pending.csv", "item,count\na,2\n")
    assert batch(crowd(*start, empty, "--count", 4, "--pending", pending)) == {"b": 2, "c": 2}


def test_the_least_certain_item_gets_several(crowd, labels):
    chosen = batch(crowd("next", labels, "--count", 4))
    assert chosen["torn"] >= 2 and set(chosen) <= {"torn", "thin"} and sum(chosen.values()) == 4


def test_pending_labels_count(crowd, labels, save):
    pending = save("pending.csv", "item\n" + "torn\n" * 9)
    assert batch(crowd("next", labels, "--count", 1, "--pending", pending)) == {"thin": 1}
    stray = save("stray.csv", "item,count\nnew,1\n")
    assert "'new' is neither" in crowd.refusal("next", labels, "--count", 1, "--pending", stray)
    half = save("half.csv", "item,count\ntorn,1.5\n")
    assert "Row 2" in crowd.refusal("next", labels, "--count", 1, "--pending", half)


def test_the_maximum_includes_bought_and_pending_labels(crowd, labels, save):
    pending = save("pending.csv", "item,count\nthin,2\n")
    done = crowd("next", labels, "--count", 9, "--max-per-item", 4, "--pending", pending)
    assert batch(done) == {"thin": 1, "torn": 2}
    assert "room for only 3 of the 9" in done.err
    assert batch(crowd("next", labels, "--count", 9, "--max-per-item", 1)) == {}


def test_the_maximum_includes_repeats(crowd, labels, save):
    again = save("again.csv", "item,worker,label\ntorn,a,0\ntorn,b,1\nthin,c,1\n")
    done = crowd("next", labels, again, "--count", 9, "--max-per-item", 4)
    assert batch(done) == {"thin": 2}


def test_a_small_team_is_told_of_rosters(crowd, labels):
    assert "--roster" not in crowd("next", labels, "--count", 2).err
    assert "need more workers than the 4 so far" in crowd("next", labels, "--count", 40).err


def test_many_labels_for_few_items_stay_even():
    chosen = crowd_lab.next_batch(count=12_000, items=pd.DataFrame({"item": [1, 2, 3]}))
    assert list(chosen["count"]) == [4_000] * 3


def test_an_item_without_labels_comes_first_and_gold_never(crowd, labels, save):
    assert batch(crowd("next", labels, "--count", 1, "--exclude-worker", "c")) == {"thin": 1}
    gold = save("gold.csv", "item,truth\ntorn,1\n")
    assert "torn" not in batch(crowd("next", labels, "--count", 50, "--gold", gold))
    done = crowd("next", labels, "--count", 5, "--items", save("items.csv", "item\nnew\ni0\n"))
    assert set(batch(done)) <= {"new", "i0"} and "--items lacks 21 items" in done.err


def test_it_says_when_labels_would_buy_little(crowd, labels):
    assert not crowd.json("next", labels, "--count", 2)["buys_little"]
    assert "would buy little" in crowd("next", labels, "--count", 200).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either --count"),
        ("--budget 5", "either --count"),
        ("--count 1 --budget 5 --price 1", "either --count"),
        ("--count 0", "--count must be"),
        ("--budget 1 --price 2", "buys no label"),
        ("--budget nan --price 2", "--budget must be"),
        ("--budget 1 --price 0", "--price must be"),
        ("--budget 1e9 --price 0.01", "past the limit"),
        ("--count 1 --max-per-item 0", "--max-per-item must be"),
        ("--count 1 --format turk", "Did you mean 'mturk'"),
    ],
)
def test_bad_arguments(crowd, labels, arguments, message):
    assert message in crowd.refusal("next", labels, *arguments.split())


def as_mturk_results(upload, round_):
    rows = upload.add_prefix("Input.")
    ids = [f"{round_}-{n}" for n in range(len(rows))]
    return rows.assign(HITId=ids, WorkerId=ids, AssignmentStatus="Approved", **{"Answer.x": "y"})


def test_an_mturk_upload_finds_its_way_back(crowd, save, tmp_path):
    items, path = save("items.csv", ITEMS), tmp_path / "upload.csv"
    crowd("next", "--items", items, "--count", 4, "--format", "mturk", "-o", path)
    assert path.read_text() == "item,text\na,one\nb,two &#128578;\nc,=three\na,one\n"
    assert batch(crowd("next", "--items", items, "--count", 2, "--pending", path)) == {
        "b": 1,
        "c": 1,
    }
    by_us = save("2.csv", as_mturk_results(pd.read_csv(path), 2))
    by_hand = save("1.csv", as_mturk_results(pd.read_csv(items)[["text"]], 1))
    result = crowd_lab.aggregate([by_hand, by_us])
    assert result[["item", "votes", "text"]].to_numpy().tolist() == [
        ["a", 3, "one"],
        ["b", 2, "two 🙂"],
        ["c", 2, "=three"],
    ]
    assert batch(crowd("next", by_hand, "--items", items, "--count", 3)) == {"a": 1, "b": 1, "c": 1}


def test_a_label_studio_upload_keeps_structured_inputs(crowd, save):
    data = {"turns": [{"author": "A", "text": "é"}], "note": "[draft]"}
    export = save("export.json", json.dumps([{"id": 4, "data": data, "annotations": []}]))
    done = crowd("next", export, "--count", 2, "--format", "labelstudio")
    assert json.loads(done.out) == [{"data": {"item": "4", **data}}] * 2
    pending = ["--pending", save("upload.json", done.out), "--max-per-item", 3]
    assert batch(crowd("next", export, "--count", 5, *pending)) == {"4": 1}


@pytest.mark.filterwarnings("ignore:10 of these labels")
def test_frames(job):
    labels, truth = job
    first = crowd_lab.next_batch(count=300, items=truth[["item"]])
    assert first.to_dict("list") == {"item": list(range(150)), "count": [2] * 150}
    chosen = crowd_lab.next_batch(labels[labels["worker"] < 2], 10, pending=first[:0])
    split = labels[labels["worker"] < 2].groupby("item")["label"].nunique() == 2
    assert split[chosen["item"]].all() and chosen.attrs["expected_gain"] > 0


def campaign_accuracy(crowd, folder, scratch, seed):
    """Two labels each, then eight rounds of 200, answered from the recorded labels."""
    recorded = pd.read_csv(folder / "label.csv", dtype=str).sample(frac=1, random_state=seed)
    turn = recorded.groupby("item").cumcount()
    bought = pd.Series(2, recorded["item"].unique())
    for _ in range(8):
        recorded[turn < recorded["item"].map(bought)].to_csv(scratch, index=False)
        chosen = batch(crowd("next", scratch, "--count", 200, "--max-per-item", 10))
        bought = bought.add(pd.Series(chosen), fill_value=0)
    recorded[turn < recorded["item"].map(bought)].to_csv(scratch, index=False)
    found = crowd.json("aggregate", scratch, "--truth", folder / "truth.csv")
    assert found["labels"] == 3200
    return found["accuracy"]


def test_a_campaign_on_rte(crowd, real_data, tmp_path):
    runs = [campaign_accuracy(crowd, real_data / "rte", tmp_path / "a.csv", s) for s in range(4)]
    assert np.mean(runs) >= 0.905


def test_a_batch_far_too_large_for_its_items_is_refused_at_once(crowd, save):
    items = save("items.csv", pd.DataFrame({"item": range(40)}))
    refusal = crowd.refusal("next", "--items", items, "--count", 16_000_000)
    assert "16,000,000 labels for 40 items is past the limit of 10,000 an item" in refusal
