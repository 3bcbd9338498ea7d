"""Each platform's export, and several of them as one campaign."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import InputError, read_labels

# A few rows are enough here, which the checks of a whole table find odd.
pytestmark = pytest.mark.filterwarnings(
    "ignore:(All labels are|No item has two|.* answers have no 'worker'|Workers agree|The answers)"
)
HEADER = "HITId,RequesterAnnotation,AssignmentId,WorkerId,AssignmentStatus,Input.text,Answer.pet"


def mturk(*rows, header=HEADER):
    return f"{header},Approve,Reject\n" + "".join(f"{row}\n" for row in rows)


def said(table):
    parts = table.item_ids[table.item], table.worker_ids[table.worker], table.classes[table.label]
    return sorted(" ".join(row) for row in zip(*parts))


def gold(table):
    return {item: table.classes[g] for item, g in zip(table.item_ids, table.gold) if g >= 0}


def test_real_exports(crowd, real_exports):
    for name, expected in json.loads((real_exports / "expected.json").read_text()).items():
        found = crowd.json("aggregate", real_exports / name, *expected["options"])
        found["classes"].sort()
        for key in ("labels", "items", "workers", "classes", "dropped"):
            assert found[key] == expected[key], (name, key)


def test_mturk(save):
    text = mturk(
        "H1,B1,A1,w1,Approved,one,cat",
        "H1,B1,A2,w2,Rejected,one,dog",
        "H1,B1,A3,w3,Submitted,one,",
        "H2,B1,A4,w1,Submitted,two,cat|dog",
        "H2,B1,A5,w2,Submitted,two,dog",
        "H2,B1,A6,w3,Submitted,two,cat,,too quick",
    )
    for content in (text, text.replace(HEADER, HEADER.upper()), text.rstrip()):
        table = read_labels(save("a.csv", content))
        assert said(table) == ["H1 w1 cat", "H2 w2 dog"]
        assert table.dropped == {"rejected": 2, "several_choices": 1, "empty": 1}
        assert table.inputs.to_numpy().tolist() == [["one"], ["two"]]


@pytest.mark.parametrize("columns", ["pet.cat pet.dog", "cat.on dog.on", "cat.cat dog.dog"])
def test_mturk_radio_buttons(save, columns):
    header = HEADER.replace("Answer.pet", ",".join(f"Answer.{c}" for c in columns.split()))
    ticks = ["true,false", "FALSE,TRUE", "false,false", "true,true"]
    rows = [f"H1,B1,A{n},w{n},Submitted,one,{tick}" for n, tick in enumerate(ticks)]
    table = read_labels(save("a.csv", mturk(*rows, header=header)))
    assert said(table) == ["H1 w0 cat", "H1 w1 dog"]
    assert table.dropped == {"several_choices": 1, "empty": 1}


def test_mturk_answers_as_json(save):
    row = 'H1,B1,A1,w1,Approved,one,"[{""pet"":{""cat"":false,""dog"":true}}]"'
    text = mturk(row, header=HEADER.replace("Answer.pet", "Answer.taskAnswers"))
    assert said(read_labels(save("a.csv", text))) == ["H1 w1 dog"]


def test_several_answers_are_listed_and_never_guessed(save):
    header = f"{HEADER},Answer.size.big,Answer.size.small"
    path = save("a.csv", mturk("H1,B1,A1,w1,Approved,one,cat,false,true", header=header))
    with pytest.raises(InputError, match=r"'Answer.pet', 'Answer.size'.*label_col"):
        read_labels(path)
    assert said(read_labels(path, label_col="size")) == ["H1 w1 small"]
    assert said(read_labels(path, label_col="Answer.pet", item_col="text")) == ["one w1 cat"]


def test_an_item_keeps_its_identity_across_uploads(save):
    first = save("1.csv", mturk("H1,B1,A1,w1,Approved,one,cat", "H2,B1,A2,w1,Approved,two,dog"))
    later = save("2.csv", mturk("H8,B2,A3,w2,Approved,two,dog", "H9,B2,A4,w3,Approved,two,cat"))
    assert said(read_labels([first, later])) == ["H1 w1 cat", "H2 w1 dog", "H2 w2 dog", "H2 w3 cat"]


def test_equal_rows_of_one_upload_stay_apart(save):
    path = save("1.csv", mturk("H1,B1,A1,w1,Approved,one,cat", "H2,B1,A2,w1,Approved,one,dog"))
    with pytest.warns(UserWarning, match="'H1', 'H2'"):
        assert said(read_labels([path, path])) == ["H1 w1 cat", "H2 w1 dog"]


def test_an_input_called_item_is_the_id_only_if_it_identifies(save):
    header = HEADER.replace("Input.text", "Input.item,Input.query")
    rows = ["H1,B1,A1,w1,Approved,sofa,red,cat", "H2,B1,A2,w2,Approved,sofa,red,cat"]
    assert list(read_labels(save("a.csv", mturk(*rows, header=header))).item_ids) == ["sofa"]
    rows[1] = rows[1].replace("red", "blue")
    assert list(read_labels(save("a.csv", mturk(*rows, header=header))).item_ids) == ["H1", "H2"]


def test_overlapping_downloads_and_a_later_rejection(save):
    early = save("1.csv", mturk("H1,B1,A1,w1,Submitted,one,cat", "H1,B1,A2,w2,Submitted,one,dog"))
    late = save("2.csv", mturk("H1,B1,A1,w1,Approved,one,cat", "H1,B1,A2,w2,Rejected,one,dog"))
    for files in ([early, late], [late, early]):
        table = read_labels(files)
        assert (said(table), table.dropped) == (["H1 w1 cat"], {"repeated": 2, "rejected": 1})


def test_uploads_that_do_not_fit_together(save):
    first = save("1.csv", mturk("H1,B1,A1,w1,Approved,one,cat"))
    row = "H2,B2,A2,w2,Approved,two,cat"
    with pytest.raises(InputError, match=r"inputs 'text'.*'url'.*item_col"):
        read_labels([first, save("2.csv", mturk(row, header=HEADER.replace("text", "url")))])
    with pytest.warns(UserWarning, match="No item is in two of the files"):
        read_labels([first, save("2.csv", mturk(row))])
    other = mturk(row.replace("two", "one"), header=HEADER.replace("pet", "mood"))
    with pytest.warns(UserWarning, match="taken as one question"):
        read_labels([first, save("2.csv", other)])


def test_toloka(save):
    columns = ["INPUT:a", "INPUT:b", "OUTPUT:pet", "GOLDEN:pet", "ASSIGNMENT:worker_id"]
    rows = [("x", "1", "cat", "dog", "w1"), ("x", "2", "dog", "", "w1")]
    rows += [("x", "2", "cat", "", f"w{n}") for n in (2, 3, 4)]
    frame = pd.DataFrame(rows, columns=columns)
    frame["ASSIGNMENT:status"] = ["APPROVED", "SUBMITTED", "REJECTED", "EXPIRED", "SKIPPED"]
    table = read_labels(save("a.tsv", frame))
    assert (len(table), table.dropped) == (2, {"rejected": 1, "expired": 1, "skipped": 1})
    assert dict(zip(table.inputs["b"], table.gold)) == {"1": 1, "2": -1}
    with pytest.raises(InputError, match="no worker column"):
        read_labels(frame.drop(columns="ASSIGNMENT:worker_id"))


def test_appen(save):
    text = (
        "_unit_id,_id,_golden,_tainted,_worker_id,pet,url,pet_gold,pet_gold_reason\n"
        "1,11,true,false,w1,cat,a.png,dog,it barks\n"
        "1,12,true,true,w2,cat,a.png,dog,it barks\n"
        "2,13,false,false,w1,dog,b.png,,\n"
        '2,14,false,false,w3,"cat\ndog",b.png,,\n'
    )
    table = read_labels(save("a.csv", text))
    assert (said(table), gold(table)) == (["1 w1 cat", "2 w1 dog"], {"1": "dog"})
    assert table.dropped == {"several_choices": 1, "tainted": 1}
    assert table.inputs.to_dict("list") == {"url": ["a.png", "b.png"]}


def annotation(number, worker, *choices, name="pet", **more):
    result = [{"type": "choices", "from_name": name, "value": {"choices": list(choices)}}]
    return {"id": number, "completed_by": worker, "result": result if choices else [], **more}


def task(number, text, *annotations):
    return {"id": number, "data": {"text": text}, "annotations": list(annotations)}


def test_label_studio(save):
    first = task(
        1, "a", annotation(1, 5, "cat", ground_truth=True), annotation(2, {"id": 6}, "dog")
    )
    second = task(
        2,
        "b",
        annotation(3, 5, "cat", was_cancelled=True),
        annotation(4, 6),
        annotation(5, 7, "cat", "dog"),
    )
    table = read_labels(save("a.json", json.dumps([first, second, first, task(3, "c")])))
    assert (said(table), gold(table)) == (["1 5 cat", "1 6 dog"], {"1": "cat"})
    assert table.dropped == {"repeated": 2, "cancelled": 1, "several_choices": 1, "empty": 1}


def test_label_studio_with_several_questions(save):
    both = annotation(1, 5, "cat")
    both["result"].append({"type": "taxonomy", "from_name": "at", "value": {"taxonomy": [[*"ab"]]}})
    path = save("a.json", json.dumps([task(1, "a", both)]))
    with pytest.raises(InputError, match=r"'at', 'pet'.*label_col"):
        read_labels(path)
    assert said(read_labels(path, label_col="at")) == ["1 5 a > b"]


def test_label_studio_edits_and_ids_of_two_projects(save):
    new = task(1, "a", annotation(1, 5, "dog", updated_at="2024-05-02"))
    old = task(1, "a", annotation(1, 5, "cat", updated_at="2024-05-01"))
    with pytest.warns(UserWarning, match="'1' comes with different inputs"):
        table = read_labels(
            save("a.json", json.dumps([new, old, task(1, "b", annotation(1, 5, "cat"))]))
        )
    assert said(table) == ["1 5 dog", "1-2 5 cat"]


def test_wide_sheet(save):
    path = save("a.csv", "Ratings\ncase,text,R1,R2,Result\n1,a,cat,,cat\n2,b,dog,cat,dog\n")
    table = read_labels(path, item_col="case", wide="r[0-9]")
    assert (said(table), table.dropped) == (["1 R1 cat", "2 R1 dog", "2 R2 cat"], {"empty": 1})
    with pytest.raises(InputError, match="matches none"):
        read_labels(path, item_col="case", wide="rater*")


CELL = st.sampled_from(["", "a", "b", "c"])


@pytest.mark.filterwarnings("ignore:A worker answered")
@given(st.lists(st.tuples(CELL, CELL, CELL), max_size=20), st.integers(0, 20))
def test_used_plus_dropped_is_the_total_however_the_rows_are_split(rows, cut):
    rows = [("a", "a", "a"), *(row for row in rows if any(row))]
    frame = pd.DataFrame(rows, columns=["item", "worker", "label"])
    table = read_labels([frame[:cut], frame[cut:]])
    last = {(item, worker): label for item, worker, label in rows if item and worker and label}
    assert said(table) == sorted(" ".join([*pair, label]) for pair, label in last.items())
    assert len(table) + sum(table.dropped.values()) == len(rows)
