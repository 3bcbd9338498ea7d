"""The check on every result, and spellings."""

import pandas as pd
import pytest

from crowd_env import InputError, read_labels

GOOD = pd.DataFrame({"item": [*"aabbccddeeff"], "worker": [*"uv"] * 6, "label": [*"xxyyxy"] * 2})


def test_a_sound_table_gets_no_warning(read):
    assert read(GOOD).warnings == ""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"worker": "u"}, "from one worker, 'u'. If each file is one worker's, give worker_from_f"),
        ({"item": "a"}, "on one item, 'a'. Name the column of item ids with item_col"),
        ({"item": range(12)}, "No item has two labels"),
        ({"label": [*"abcdefghijkk"]}, "12 labels have 11 different values"),
        ({"label": "accept"}, "Every label is 'accept'"),
        ({"worker": ["u", ""] * 6, "user_name": "g"}, "6 of 12 answers have no 'worker'"),
        ({"worker": ["u", ""] * 6, "user_name": "g"}, "They do have 'user_name'"),
        ({"label2": "x"}, "Only 'label' is read, not 'label2'"),
        ({"item": [*"aabbccddee", "NA", "NA"]}, "item id 'NA' looks like a missing value"),
        ({"worker": ["7", "7.0"] * 6}, "worker ids '7', '7.0' are the same number"),
    ],
)
def test_what_does_not_look_like_labels_is_warned_of(read, change, message):
    assert message in read(GOOD.assign(**change)).warnings


@pytest.mark.parametrize("cell", ['{"x": 1}', '["a", "b"]', "[{'x': 1}]", {"x": 1}, [1, 2]])
def test_structures_are_no_classes(read, cell):
    with pytest.raises(InputError, match=r"JSON structures.*'label\.(x|0)"):
        read(GOOD.assign(label=[cell] * 12))


def test_verdicts_in_brackets_are_classes(read):
    assert list(read(GOOD.assign(label=["[[5]]", "[[A]]"] * 6)).table.classes) == ["[[5]]", "[[A]]"]


@pytest.mark.parametrize("text", ["u\t1\tx\nv\t1\ty\n", "1,1,0\n1,2,0\n2,1,1\n"])
def test_a_missing_header(read, save, text):
    with pytest.raises(InputError, match="no header"):
        read(save("a.txt", text))


def test_a_number_is_one_class_however_it_ends(read):
    truth = pd.DataFrame({"item": ["a"], "truth": ["10.00"]})
    table = read(GOOD.assign(label=["1", "1.0", "10"] * 4), truth=truth).table
    assert (list(table.classes), table.truth[0]) == (["1", "10"], 1)
    assert read(GOOD.assign(label=["1", "1.0", "x"] * 4)).table.n_classes == 2


def test_ids_are_normalised(read):
    names = ["zo\u00eb", "zoe\u0308"]
    frame = pd.DataFrame({"item": [*names, "b"], "worker": ["u", *names], "label": [*"xyx"]})
    gold = pd.DataFrame({"item": names[1:], "truth": "x"})
    table = read(frame, gold=gold).table
    assert (table.n_items, table.n_workers, list(table.gold)) == (2, 2, [-1, 0])
    assert read(frame, exclude_workers=names[1]).dropped == {"excluded": 2}


def test_a_printed_name_can_be_pasted_back(read):
    name = "Which of these\nwords, in your own view, describes the picture above the very best?"
    frame = GOOD.rename(columns={"label": name})
    with pytest.raises(InputError) as refusal:
        read(frame)
    assert len(read(frame, label_col=str(refusal.value).split("'")[-2]).table) == 12


def test_a_last_accent_in_windows_1252_is_not_truncation(tmp_path):
    (tmp_path / "a.csv").write_bytes("item,worker,label\n1,a,café".encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_labels(tmp_path / "a.csv")


def test_gold_that_does_not_fit_the_workers(read):
    gold = pd.DataFrame({"item": ["a", "b"], "truth": ["xs", "y"]})
    assert "'xs' is a class that no worker ever chose. Did you mean 'x'" in (
        read(GOOD, gold=gold).warnings
    )
    assert "contradicts most workers on 2" in read(GOOD, gold=gold.assign(truth=[*"yx"])).warnings


def test_a_roster_that_does_not_fit_the_workers(read):
    warnings = read(GOOD, roster=pd.DataFrame({"worker": ["U"], "kind": "expert"})).warnings
    assert "No worker of roster" in warnings and "'U' gave no label, but 'u' did" in warnings


def test_every_answer_of_a_pool_counts(read):
    found = read(
        GOOD.assign(worker="all"), roster=pd.DataFrame({"worker": ["all"], "kind": "pool"})
    )
    assert (len(found.table), found.warnings) == (12, "")
