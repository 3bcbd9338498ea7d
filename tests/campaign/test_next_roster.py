"""`crowd next` with a roster: who labels what, and for how much."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crowd_lab
from crowd_lab.jobs.prices import money
from crowd_policies.voi import batch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ITEMS = "item,text\na,one\nb,two\nc,three\n"
TEAM = "worker,price\nann,0.1\nbob,0.1\n"
WORKERS = st.tuples(
    st.sampled_from(["person", "model", "expert", "pool"]),
    st.sampled_from(["0", "0.1", "0.3", "0.07", "1"]),
    st.sampled_from([None, 0, 1, 3]),
)
PAIRS = st.sets(st.tuples(st.integers(0, 4), st.integers(0, 3)), max_size=10)


def pairs(found):
    return {(row["item"], row["worker"]) for row in found["rows"]}


@settings(max_examples=40, deadline=None)
@given(st.lists(WORKERS, min_size=4, max_size=4), PAIRS, PAIRS, st.integers(10, 40), st.booleans())
def test_every_limit_holds_and_no_label_is_stranded(workers, answered, ordered, tenths, capped):
    roster = pd.DataFrame(workers, columns=["kind", "price", "capacity"]).assign(worker=range(4))
    labels = pd.DataFrame([(i, w, i * w % 2) for i, w in answered], columns=list("iwl"))
    labels.columns = ["item", "worker", "label"]
    pending = pd.DataFrame(sorted(ordered), columns=["item", "worker"])
    found = crowd_lab.next_batch(
        labels,
        budget=tenths / 10,
        roster=roster,
        items=pd.DataFrame({"item": range(5)}),
        pending=pending,
        max_per_item=3 if capped else None,
    )
    assert list(found) == ["item", "worker", "count"]
    counts = np.zeros((5, 4), int)
    counts[found["item"].astype(int), found["worker"].astype(int)] = found["count"]
    before = np.zeros((5, 4), int)
    for pair in [*answered, *ordered]:
        before[pair] += 1
    cost = sum(Fraction(price) * int(n) for (_, price, _), n in zip(workers, counts.sum(axis=0)))
    assert cost <= Fraction(tenths, 10) and found.attrs["cost"] in (float(cost), None)
    room = (3 - before.sum(axis=1)).clip(0) - counts.sum(axis=1) if capped else np.ones(5)
    assert (room >= 0).all()
    for worker, (kind, price, capacity) in enumerate(workers):
        own, spare = counts[:, worker], np.inf if capacity is None else capacity
        allowed = (before[:, worker] == 0) if kind != "pool" else 50 if price == "0" else np.inf
        assert (own <= allowed).all() and own.sum() <= spare
        if own.sum() < spare and cost + Fraction(price) <= Fraction(tenths, 10):
            assert not ((own < allowed) & (room > 0)).any()


def test_the_better_and_the_cheaper_worker_are_asked(job):
    labels, _ = job
    new = pd.DataFrame({"item": range(150, 170)})
    roster = pd.DataFrame({"worker": [0, 1, 6], "price": [1, 5, 1]})
    found = crowd_lab.next_batch(labels, budget=20, items=new, roster=roster)
    assert found.to_dict("list") == {"item": [*new["item"]], "worker": [0] * 20, "count": [1] * 20}


def test_the_expert_gets_the_items_that_the_judges_dispute():
    rows = [(i, f"llm{w}", (i + (i < 5 and w < 2)) % 2) for i in range(60) for w in range(4)]
    roster = pd.DataFrame({"worker": [*(f"llm{w}" for w in range(4)), "dr"], "price": 1.0})
    roster["kind"] = ["model"] * 4 + ["expert"]
    labels = pd.DataFrame(rows, columns=["item", "worker", "label"])
    found = crowd_lab.next_batch(labels, budget=10, roster=roster)  # some go to random items
    assert set(found["item"]) >= {0, 1, 2, 3, 4} and set(found["worker"]) == {"dr"}


def test_a_shortlist_still_fills_the_batch_within_the_limits(monkeypatch):
    monkeypatch.setattr(batch, "WORK", 400)
    random = np.random.default_rng(0)
    labels = pd.DataFrame({"item": np.repeat(range(80), 3), "worker": np.arange(240) % 60})
    labels["label"] = (labels["item"] + (random.random(240) < 0.2)) % 2
    roster = pd.DataFrame({"worker": range(60), "price": 0.1, "capacity": 2})
    found = crowd_lab.next_batch(labels, budget=12, roster=roster)
    assert found.attrs["cost"] == 12 and (found.groupby("worker")["count"].sum() == 2).all()
    assert found.merge(labels).empty


def test_when_everyone_has_answered_everything(crowd, save):
    rows = "".join(f"{item},{w},{item}\n" for item in "ab" for w in ("ann", "bob"))
    arguments = ["next", save("a.csv", "item,worker,label\n" + rows), "--budget", 5]
    done = crowd(*arguments, "--roster", save("r.csv", TEAM))
    assert (done.status, done.out) == (0, "item,worker,count\n")
    assert "nothing to ask for: everyone has answered" in done.err


def test_a_skipped_item_is_not_asked_again(crowd, save):
    labels = save("a.csv", "item,worker,label\na,ann,x\nb,ann,\nb,bob,y\n")
    found = crowd.json("next", labels, "--count", 5, "--roster", save("r.csv", TEAM))
    assert (pairs(found), found["cost"]) == ({("a", "bob")}, 0.1)


def test_a_worker_without_a_price_is_asked_only_at_the_usual_one(crowd, save):
    roster = save("r.csv", "worker,price\nann,0.1\nbob,\n")
    arguments = ["next", "--items", save("i.csv", ITEMS), "--roster", roster, "--budget", 5]
    found = crowd.json(*arguments)
    assert found["cost"] == 0.3 and "want of a price: 'bob'" in found["warnings"][0]
    assert crowd.json(*arguments, "--price", 1)["cost"] == 3.3


@pytest.mark.parametrize(("layout", "suffix"), [("labelstudio", "json"), ("mturk", "csv")])
def test_each_worker_gets_an_upload_that_counts_as_pending(crowd, save, tmp_path, layout, suffix):
    roster = save("r.csv", "worker,capacity\nA/n,2\na?n,1\n")
    arguments = ["next", "--items", save("i.csv", ITEMS), "--roster", roster, "--count", 9]
    first = crowd.json(*arguments, "--format", layout, "-o", tmp_path / f"up.{suffix}")
    files = sorted(tmp_path.glob("up*"))
    assert [path.stem for path in files] == ["up-A_n", "up-a_n-1"]
    if layout == "labelstudio":
        task = json.loads(files[1].read_text())[0]
        assert (list(task["data"]), task["meta"]) == (["item", "text"], {"requested_from": "a?n"})
    save("r.csv", "worker\nA/n\na?n\n")
    second = crowd.json(*arguments, "--pending", files[0], "--pending", files[1])
    assert len(pairs(first)) == len(pairs(second)) == 3 and not pairs(first) & pairs(second)


@pytest.mark.parametrize(
    ("roster", "arguments", "message"),
    [
        (TEAM, "--budget 0.09", "the cheapest costs 0.1"),
        (TEAM, "--budget 1 --format labelstudio", "Give -o upload.json"),
        (TEAM, "--budget inf", "--budget must be"),
        ("worker\nann\n", "--budget 1", "prices in --roster"),
        ("worker,price\nann,-1\n", "--budget 1", "the price '-1'"),
        ("worker,price\nann,nan\n", "--budget 1", "the price 'nan'"),
    ],
)
def test_refusals(crowd, save, roster, arguments, message):
    files = ["--items", save("i.csv", ITEMS), "--roster", save("r.csv", roster)]
    assert message in crowd.refusal("next", *files, *arguments.split())


def test_money_in_words():
    found = [money(1200, "$"), money(0.004, "EUR"), money(0.1), money(0.12345), money(0)]
    assert found == ["$1,200.00", "0.004 EUR", "0.10", "0.123", "0.00"]


def test_trying_out_a_newcomer_takes_a_small_part_of_a_batch():
    """Two workers agree on 400 items and differ on 400, which a third label settles."""
    rows = [(i, w, (i + (i < 400 and i % 4 // 2 == w)) % 2) for i in range(800) for w in range(2)]
    labels = pd.DataFrame(rows, columns=["item", "worker", "label"])
    found = crowd_lab.next_batch(labels, 400, roster=pd.DataFrame({"worker": [0, 1, 2]}))
    assert (found["item"] < 400).mean() > 0.85
