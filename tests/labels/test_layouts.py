"""One set of answers in each layout that surveys, judges and spreadsheets give it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowd_env import InputError
from crowd_env.core.roster import POOL
from crowd_env.labels.nested import parsed

GRID = pd.DataFrame(
    {"u": ["cat", "dog", "cat"], "v": ["cat", "dog", "dog"]},
    pd.Index(["q1", "q2", "q3"], name="item"),
)
LONG = GRID.melt(var_name="worker", value_name="label", ignore_index=False).reset_index()
SAID = sorted(LONG.apply(" ".join, axis=1))
VOTES = sorted(LONG.assign(worker="pool").apply(" ".join, axis=1))
ONE_HOT = pd.get_dummies(LONG, columns=["label"], prefix="is")
QUALTRICS = (
    "StartDate,Status,ResponseId,q1,q2,q3\nStart Date,Response Type,Response ID,Pet?,Pet?,Pet?\n"
    "{}2030,IP Address,u,cat,dog,cat\n2030,Survey Preview,x,cat,,\n2030,IP Address,v,cat,dog,dog\n"
)
IMPORT_IDS = ",".join(['"{""ImportId"":""x""}"'] * 6) + "\n"
BY_WORKER = {"worker_col": "id", "label_col": "*"}
JOINED = {"worker_col": "who.*", "label_col": "said.*"}


def joined(joiner):
    return [{"id": i, "who": joiner("uv"), "said": joiner(row)} for i, row in GRID.iterrows()]


LAYOUTS = {
    "form": ("a.csv", GRID.T.to_csv(index_label="code"), {"worker_col": "code", "label_col": "q*"}),
    "form with an id": (
        "a.csv",
        "ID,rater,q1,q2,q3\n1,u,cat,dog,cat\n2,v,cat,dog,dog\n",
        {"label_col": "q*"},
    ),
    **{
        f"qualtrics {n}": (
            "a.csv",
            QUALTRICS.format(row),
            {"worker_col": "ResponseId", "label_col": "q*"},
        )
        for n, row in enumerate(["", IMPORT_IDS, "\n" + IMPORT_IDS])
    },
    "keyed by worker": ("a.json", GRID.to_json(), BY_WORKER),
    "nested by worker": (
        "a.jsonl",
        [{"user": name, "answers": dict(GRID[name])} for name in GRID],
        {"label_col": "answers.*"},
    ),
    "records by worker": (
        "a.json",
        {name: rows[["item", "label"]].to_dict("records") for name, rows in LONG.groupby("worker")},
        {"worker_col": "id"},
    ),
    "columns as objects": ("a.json", LONG.to_json(), {}),
    "columns as lists": ("a.json", LONG.to_dict("list"), {}),
    "json lines": ("a.out", "\ufeff" + LONG.to_json(orient="records", lines=True), {}),
    **{
        f"one-hot {on}": (
            "a.csv",
            ONE_HOT.to_csv(index=False).replace("True", on).replace("False", off),
            {"label_col": "is_*"},
        )
        for on, off in [
            ("True", "False"),
            ("1.0", "0.0"),
            ("1.00e+00", "0.00e+00"),
            ("x", ""),
            ("Yes", "No"),
        ]
    },
    "lists of one": ("a.jsonl", [r | {"label": [r["label"]]} for r in LONG.to_dict("records")], {}),
    "lists": ("a.jsonl", joined(list), JOINED),
    **{f"joined by {mark!r}": ("a.jsonl", joined(mark.join), JOINED) for mark in [", ", "|", " "]},
    "printed by numpy": ("a.csv", pd.DataFrame(joined(lambda x: np.array([*x]))).to_csv(), JOINED),
    "named raters": ("a.csv", GRID.assign(note="").to_csv(), {"wide": "u,v"}),
    "an id of another name": ("a.csv", GRID.to_csv(index_label="tweet_id"), {"wide": "?"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_answers(read, save, layout):
    name, content, options = LAYOUTS[layout]
    found = read(save(name, content), **options)
    assert (found.said, found.warnings) == (SAID, "")


def test_a_form_that_asks_one_question_of_every_item(read, save):
    path = save("a.csv", "Timestamp,Pet?,Pet?\n9:00,yes,yes\n9:05,yes,no\n")
    found = read(path, worker_col="Timestamp", label_col="Pet*")
    assert found.said[2:] == ["Pet? (2) 9:00 yes", "Pet? (2) 9:05 no"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "item,n_cat,n_dog,n_total\nq1,2,,2\nq2,0,2.0,2\nq3,1,1,2\n", {"counts": "n_*"}),
        ("a.csv", "item,cat,dog,text\nq1,2,0,a\nq2,0,2,b\nq3,1,1,c\n", {"counts": "cat,dog"}),
        (
            "a.jsonl",
            [{"id": i, "n": row.value_counts().to_dict()} for i, row in GRID.iterrows()],
            {"counts": "n.*"},
        ),
        ("a.csv", "item,N cat,N dog\nq1,2,0\nq2,0,2\nq3,1,1\n", {"counts": "n_*"}),
        ("a.json", GRID.T.to_dict("list"), {"label_col": "label.*"}),
        ("a.jsonl", joined(";".join), {"label_col": "said.*"}),
    ],
)
def test_anonymous_votes_are_one_pool(read, save, name, content, options):
    found = read(save(name, content), **options)
    assert (found.said, found.dropped, found.warnings) == (VOTES, {}, "")
    assert list(found.table.roster.kind) == [POOL]
    roster = pd.DataFrame({"worker": ["pool", "lee"], "kind": ["", "expert"], "price": [1, 5]})
    roster = read(save(name, content), roster=roster, **options).table.roster
    assert (list(roster.kind), list(roster.price)) == ([2, POOL], [5, 1])


def test_a_row_of_sums_is_no_item(read, save):
    found = read(save("a.csv", "item,cat,dog\nq1,2,0\nq2,0,2\nq3,1,1\nTotal,3,3\n"), counts="*")
    assert found.said == VOTES and "Row 5 is taken for a sum" in found.warnings


def test_a_sheet_for_each_worker(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"label": ["cat"], "meaning": "It purrs"}).to_excel(book, sheet_name="Guide")
        for row, name in enumerate(GRID):
            GRID[name].rename("label").to_excel(book, sheet_name=name, startrow=row)
        GRID["u"].rename("mine").to_excel(book, sheet_name="w")
    found = read(tmp_path / "a.xlsx", worker_from_file=True)
    assert found.said == SAID and "sheets 'w' lack some" in found.warnings
    with pytest.raises(InputError, match=r"'u', 'v'.*worker_from_file"):
        read(tmp_path / "a.xlsx")


def test_a_workbook_for_each_worker_with_a_sheet_for_each_batch(read, tmp_path):
    for name in GRID:
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            for title, rows in {"May": slice(2), "June": slice(2, 3)}.items():
                GRID[name][rows].rename("label").to_excel(book, sheet_name=title)
    assert read([tmp_path / "u.xlsx", tmp_path / "v.xlsx"], worker_from_file=True).said == SAID


def test_rows_are_numbered_where_nothing_names_the_items(read, save):
    said = [row[1:] for row in SAID]
    assert read(save("a.csv", "Pets\n\n" + GRID.to_csv(index=False)), wide="*").said == said
    for end in ("```", "```\n"):
        assert (
            read(save("a.csv", f"```csv\n{GRID.to_csv(index=False)}{end}"), wide="*").said == said
        )
    own = [save(f"{n}.csv", GRID[n].to_csv(header=["label"], index_label="text")) for n in GRID]
    assert read(own, worker_from_file=True).said == said
    save("v.csv", GRID["v"][::-1].to_csv(header=["label"], index_label="text"))
    batches = [save(name, GRID.to_csv(index=False)) for name in ("a.csv", "b.csv")]
    for files, options in [(own, {"worker_from_file": True}), (batches, {"wide": "*"})]:
        with pytest.raises(InputError, match="rows may be different items"):
            read(files, **options)


@pytest.mark.parametrize(("item", "label"), [("item", "label"), ("id", "label"), ("item", "score")])
def test_several_questions_are_not_repeats(read, item, label):
    frame = pd.concat([LONG.assign(question="pet"), LONG.assign(question="size", label="big")])
    frame = frame.rename(columns={"item": item, "label": label})
    choice = "pet" if label == "label" else "score:pet"
    with pytest.raises(
        InputError, match=f"'pet', 'size'.*label_col='{choice}'.*item_col='question'"
    ):
        read(frame, label_col=label)
    found = read(frame, label_col=choice)
    assert (found.said, found.dropped) == (SAID, {"other_question": 6})
    assert read(frame, item_col=[item, "question"], label_col=label).table.n_items == 6


def test_a_question_that_is_the_item_may_be_answered_again(read):
    frame = pd.concat([LONG, LONG]).rename(columns={"item": "question"})
    assert read(frame.assign(time=range(12), run=[1] * 6 + [2] * 6)).dropped == {"repeated": 6}


def test_questions_that_different_workers_answer_are_warned_of(read):
    frame = LONG.assign(aspect=["pet"] * 3 + ["size"] * 3)
    assert "several questions under 'aspect'" in read(frame).warnings


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("item,a,b\n1,2,0\n2,-1,3\n", {"counts": "?"}, "Row 3 has the count '-1' under 'a'"),
        ("item,a,b\n1,2,0.5\n", {"counts": "?"}, "Row 2 has the count '0.5' under 'b'"),
        ("item,a,b\n1,9999999,9999999\n", {"counts": "?"}, "number of votes"),
        ("item,a,b\n1,2,0\n", {"counts": "?", "wide": "?"}, "Leave out the other"),
        ("item,worker,xa,xb\n1,u,1,0\n2,v,1,1\n", {"label_col": "x*"}, "Row 3 has several classes"),
        ("item,worker,xa,xb\n1,u,3,4\n2,v,2,5\n", {"label_col": "x*"}, "another question"),
        (
            "item,worker,xa,xb\n1,u,1,0\n1,v,0,1\n2,u,0,?\n2,v,0,1\n",
            {"label_col": "x*"},
            r"Row 4 has '\?' under 'xb'",
        ),
        ("id,who,said\n1,u|v,a|b\n2,u|v,a\n", JOINED, "Row 3 .* 2 in 'who' and 1 in 'said'"),
        ("id,user,label\n1,u|v,a|b\n", {}, r"worker_col='user\.\*' with label_col='label"),
        ("Timestamp,q1,q2\n9:00,a,b\n", {"wide": "q*"}, "'Timestamp' suggests that each row is"),
        ("id,who,said\n1,[1 2],[0 1 1]\n", JOINED, "Row 2 has lists of unequal length"),
    ],
)
def test_bad_input_is_named(read, save, text, options, message):
    with pytest.raises(InputError, match=message):
        read(save("a.csv", text), **options)


def test_declared_classes_leave_out_rows_with_several_ticks(read, save):
    path = save("a.csv", "item,worker,xa,xb\n1,u,1,0\n2,u,1,1\n2,v,0,0\n")
    found = read(path, label_col="x*", classes=["a", "b"])
    assert (found.said, found.dropped) == (["1 u a"], {"several_choices": 1, "empty": 1})


def test_a_misread_table_agrees_by_chance(read):
    random = np.random.default_rng(0)
    said = pd.DataFrame(random.integers(3, size=(60, 1)) * (random.random((60, 5)) < 0.9))
    counts = said.apply(pd.Series.value_counts, axis=1).fillna(0)
    assert read(said, wide="*").warnings == read(counts, counts="*").warnings == ""
    for misread in (said.T, counts):
        warnings = read(misread, wide="*").warnings
        assert "by chance" in warnings and "swapped" in warnings and "vote counts" in warnings


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text("a ,'\")[\n", max_size=5), max_size=12), min_size=1, max_size=3))
def test_lists_are_read_as_numpy_and_python_print_them(lists):
    arrays = np.empty(len(lists), object)
    for place, texts in enumerate(lists):
        arrays[place] = np.array(texts, object)
    assert parsed(str(arrays[0])) == lists[0]
    assert parsed(str(arrays)) == parsed(str(lists)) == parsed(json.dumps(lists)) == lists
