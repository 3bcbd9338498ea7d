import numpy as np
import pandas as pd
import pytest

from crowd_env import InputError, load_dataset
from crowd_env.labels.frames import table_from_frame
from crowd_env.labels.known import with_classes
from crowd_env.labels.predictions import with_predictions
from crowd_env.labels.roster import with_roster

LABELS = "item,worker,label\n1,ann,cat\n1,gpt,dog\n2,zed,dog\n3,gpt,cat\n"


@pytest.fixture
def folder(tmp_path):
    """Reads a data set folder that has the labels and these files."""

    def load(**files):
        for name, text in {"label": LABELS, **files}.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return load_dataset(tmp_path)

    return load


def test_a_roster_follows_the_workers_and_adds_the_idle(folder):
    table = folder(
        workers="Worker;Kind;group;price;capacity\n"
        "gpt;Model;;0.01;\nboss;expert;;10;0\nllama;model;;;\nann;;night shift;;25\n"
    )
    assert list(table.worker_ids) == ["ann", "boss", "gpt", "llama", "zed"]
    assert list(table.worker_ids[table.worker]) == ["ann", "gpt", "zed", "gpt"]
    assert list(table.roster.kind) == [0, 2, 1, 1, 0]
    assert list(table.roster.group) == [0, -1, 1, 1, -1]
    np.testing.assert_equal(table.roster.price, [np.nan, 10, 0.01, np.nan, np.nan])
    assert list(table.roster.capacity) == [25, 0, -1, -1, -1]


def test_frames_keep_their_numbers_as_ids():
    table = table_from_frame(pd.DataFrame({"item": [5, 6], "worker": [10, 2], "label": [0, 1]}))
    table = with_roster(table, pd.DataFrame({"worker": [3, 10], "kind": ["pool", "expert"]}))
    table = with_predictions(table, pd.DataFrame({"item": [6], 1: [0.75], 0: [0.25]}))
    assert list(table.worker_ids) == [2, 3, 10]
    assert list(table.roster.kind) == [0, 3, 2]
    assert list(table.classes) == [0, 1]
    np.testing.assert_equal(table.predictions, [[np.nan, np.nan], [0.25, 0.75]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "worker,kind\nann,person\ngpt,modle\n",
            "Row 3: Unknown kind 'modle'. Did you mean 'model'",
        ),
        ("worker,kind\nann,person\ngpt,model\nann,expert\n", "'ann' is repeated, in rows 2 and 4"),
        ("worker,price\nann,$1\n", r"Row 2 has the price '\$1'"),
        ("worker,price\nann,nan\n", "Row 2 has the price 'nan'"),
        ("worker,price\nann,-1\n", "Row 2 has the price '-1'"),
        ("worker,capacity\nann,2.5\n", "Row 2 has the capacity '2.5'"),
        ("worker,kind\n,model\n", "Row 2 has no worker"),
        ("worker,type\ngpt,model\n", "None of the columns"),
        ("worker,kind\n", "no workers"),
    ],
)
def test_a_bad_roster_is_named_with_its_row(folder, text, message):
    with pytest.raises(InputError, match=rf"workers\.csv: .*{message}"):
        folder(workers=text)


def test_predictions_follow_the_items_and_classes(folder):
    table = folder(predictions="item,text,p_Dog,cat\n3,purr,10,30\n9,woof,1,0\n2,,,\n1,,nan,nan\n")
    np.testing.assert_equal(table.predictions, [[np.nan] * 2, [np.nan] * 2, [0.75, 0.25]])
    wider = with_classes(table, ["cow"])
    np.testing.assert_equal(wider.predictions[1:], [[np.nan] * 3, [0.75, 0, 0.25]])


def test_a_predicted_class_that_no_worker_chose_is_added(folder):
    table = folder(predictions="item,cat,dog,bird\n1,0.5,0.25,0.25\n")
    assert list(table.classes) == ["bird", "cat", "dog"]
    assert list(table.predictions[0]) == [0.25, 0.5, 0.25]
    assert folder(predictions="item,cat,dog,margin\n1,0.6,0.4,0.2\n").n_classes == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,cat\n1,1\n", "no column for the class 'dog'"),
        ("item,cat,dog\n1,1,0\n2,-0.1,1.1\n", "Row 3 has the probability '-0.1' under 'cat'"),
        ("item,cat,dog\n1,1,\n", "Row 2 has the probability '' under 'dog'"),
        ("item,cat,dog\n1,0,0\n", "Row 2 gives every class a probability of 0"),
        ("item,cat,dog\n1,1,0\n1,0,1\n", "repeated, in rows 2 and 3"),
        ("item,cat,dog\nx,1,0\n", "None of its items"),
    ],
)
def test_bad_predictions_are_named_with_their_row(folder, text, message):
    with pytest.raises(InputError, match=rf"predictions\.csv: .*{message}"):
        folder(predictions=text)


def test_decimal_commas(folder):
    table = folder(
        workers="worker;price\nann;0,05\ngpt;1,250\n", predictions="item;cat;dog\n1;0,25;0,75\n"
    )
    assert (list(table.roster.price[:2]), table.predictions[0, 0]) == ([0.05, 1.25], 0.25)
    with pytest.raises(InputError, match="Row 2 has the price '1,250'"):
        folder(workers='worker,price\nann,"1,250"\n')


def test_aliases_are_the_same_worker(read, folder):
    frame = pd.DataFrame({"item": [1, 1, 2, 2], "worker": ["7", "8", "ann", "x@y"], "label": "a"})
    roster = pd.DataFrame({"worker": ["ann", "bob"], "aliases": ["7  x@y", 8]})
    found = read(frame, roster=roster)
    assert (found.said, found.dropped) == (["1 ann a", "1 bob a", "2 ann a"], {"repeated": 1})
    assert read(frame, roster=roster, exclude_workers="8").dropped["excluded"] == 1
    with pytest.raises(InputError, match="alias '7' stands for two workers"):
        folder(workers="worker,aliases\nann,7\nbob,6 7\n")


def test_ids_are_matched_by_whom_their_tasks_were_requested_from(read, save):
    def task(n, asked, who):
        result = [{"type": "choices", "from_name": "q", "value": {"choices": ["a"]}}]
        annotations = [{"id": n, "completed_by": who, "result": result}]
        return {"data": {"item": n}, "meta": {"requested_from": asked}, "annotations": annotations}

    done = [("lee", 1), ("lee", 1), ("lee", 2), ("crowd", 3), ("crowd", 4), ("kim", 5)]
    roster = pd.DataFrame(
        {"worker": ["lee", "crowd", "kim"], "kind": ["expert", "pool", ""], "aliases": ["", "", 9]}
    )
    found = read(save("a.json", [task(n, *pair) for n, pair in enumerate(done)]), roster=roster)
    assert [row.split()[1] for row in found.said] == ["lee", "lee", "2", "crowd", "crowd", "5"]
    header = "HITId,WorkerId,AssignmentStatus,Input.item,Input.requested_from,Answer.q\n"
    text = header + "H,A1,Approved,i,lee,a\nJ,A2,Approved,i,crowd,b\n"
    found = read(save("a.csv", text), roster=roster)
    assert (found.said, found.table.inputs) == (["i crowd b", "i lee a"], None)
