"""Answers as judges give them: spellings, declared classes, strays, confidence and losses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowd_env import InputError, load_dataset
from crowd_env.labels.losses import read_loss
from crowd_env.labels.read import Reading
from crowd_env.labels.spelling import class_key
from crowd_env.labels.strays import set_aside


def panel(*items):
    """A long table from each item's answers, by the workers u, v, w and x."""
    rows = [(n, w, a) for n, answers in enumerate(items) for w, a in zip("uvwx", answers)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


MARKUP = ["{}", " {}\n", "**{}**", "*{}*", "{}.", '"{}"', "`{}`", "[[{}]]", "({})", "<a>{}</a>"]
MARKUP += ["\\boxed{{{}}}", "${}$", "{}!", "_{}_", "\u201c{}\u201d"]
DISTINCT = ["1", "-1", ".1", "01", "10", "1 0", "<1", ">1", "C", "C++", "C#", "C-", "A>B", "A>>B"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(DISTINCT), st.lists(st.sampled_from(MARKUP), max_size=3))
def test_markup_hides_no_class_and_makes_none(word, layers):
    text = word.swapcase()
    for layer in layers:
        is_sign = (word[0] in "<>" and "<" in layer) or (layer == "({})" and word[0] in ".01")
        text = text if is_sign else layer.format(text)
    assert [name for name in DISTINCT if class_key(name) == class_key(text)] == [word]


def test_signs_alone_stay_apart():
    signs = ["*", "**", "***", "+", "-", "?", ":)", ":(", "A", "A*"]
    assert len(set(map(class_key, signs))) == len(signs)


def test_a_number_in_parentheses_may_be_negative_and_is_not_joined(read):
    found = read(panel(["(1)", "**(1)**", "(1)."], ["1", "1.", "[1]"], ["(a)", "a", "A"]))
    assert [row.split()[2] for row in found.said] == ["(1)"] * 3 + ["1"] * 3 + ["a"] * 3


def test_a_class_is_named_by_its_plainest_spelling(read):
    frame = panel(["Yes.", "Yes.", "yes"], ["**No**", "No.", "No."], ["not_sure", "Not sure"] * 2)
    gold = pd.DataFrame({"item": [0], "truth": "YES"})
    table = read(frame, gold=gold).table
    assert (list(table.classes), list(table.gold)) == (["No", "not_sure", "yes"], [2, -1, -1])
    assert Reading().read(frame).joined["No"] == ["**No**", "No."]


def test_declared_classes(read):
    frame = panel(["a", "A", "B."], ["b", "oops", ""])
    found = read(frame, classes=["a", "A", "b", "c"])
    assert found.said == ["0 u a", "0 v A", "0 w b", "1 u b"]
    assert found.dropped == {"empty": 1, "other_answer": 1}
    again = Reading().read(found.table)
    assert list(found.table.classes) == list(again.table.classes) == ["A", "a", "b", "c"]
    assert again.warnings == []
    assert (
        "class 'c', which classes names. The answers that are left out are 'oops'" in found.warnings
    )
    with pytest.raises(InputError, match=r"No answer has the class '0', '1'.*'a'"):
        read(frame, classes=[0, 1])


def test_every_row_is_accounted_for():
    frame = pd.concat([panel(["a", "B."], ["", "oops"]), panel(["oops"])])
    campaign = Reading(classes=["a", "b"]).read(frame)
    assert campaign.rows[["item", "worker", "label", "reason"]].to_numpy().tolist() == [
        [0, "u", "a", ""],
        [0, "v", "B.", ""],
        [1, "u", "", "empty"],
        [1, "v", "oops", "other_answer"],
        [0, "u", "oops", "other_answer"],
    ]
    assert list(campaign.bought) == [3, 1]


def test_confidence_follows_its_answer(read, save):
    text = "item;worker;label;Confidence;p\n1;u;a;0,5;1\n1;v;;0,1;1\n2;u;b;;7\n2;v;b;1;1\n"
    path = save("label.csv", text)
    for table in (
        read(path).table,
        load_dataset(save("label.csv", text.replace("0,", "0.")).parent),
    ):
        np.testing.assert_equal(table.confidence, [0.5, np.nan, 1])
    np.testing.assert_equal(Reading().read(table).table.confidence, [0.5, np.nan, 1])
    with pytest.raises(InputError, match="Row 4 has the confidence '7' under 'p'"):
        read(path, confidence_col="p")
    found = read(panel("ab", "ab").assign(confidence=[1, 2, 3, 5]))
    assert found.table.confidence is None and "Row 2 has the confidence '2'" in found.warnings


def test_items_with_a_prediction_and_no_answer():
    items = pd.DataFrame({"item": [*"0123"]})
    predictions = pd.DataFrame({"item": [2], "a": 0.25, "b": 0.75})
    campaign = Reading(predictions=predictions).read(panel("ab"), items=items)
    assert list(campaign.labelled().item_ids) == ["0"]
    assert list(campaign.labelled(unanswered=True).predictions[1]) == [0.25, 0.75]


def test_a_loss_table_is_put_in_the_order_of_the_classes(save):
    path = save("loss.csv", "Costs\nTruth;spam;other;Ham\nspam;0;3;0,5\nother;1;0;1\nham;10;3;0\n")
    assert read_loss(str(path), ["ham", "spam"]).matrix.tolist() == [[0, 10], [0.5, 0]]
    frame = pd.DataFrame({"truth": [1, 0], 0: [2, 0], 1: [0, 3]})
    assert read_loss(frame, [0, 1]).matrix.tolist() == [[0, 3], [2, 0]]
    assert read_loss("balanced", [0, 1]).balanced


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truth,a,b\na,0,1\n", "'b' has no rows"),
        ("truth,a\na,0\nb,1\n", "'b' has no columns"),
        ("truth,a,b\na,0,1\nb,1,0\nb,2,0\n", "'b' has 2 rows"),
        ("truth,a,b\na,0,-1\nb,1,0\n", "Row 2 has the loss '-1' under 'b'"),
        ("truth,a,b\na,0,1\nb,,0\n", "Row 3 has the loss '' under 'a'"),
    ],
)
def test_a_bad_loss_table(save, text, message):
    with pytest.raises(InputError, match=message):
        read_loss(save("loss.csv", text), ["a", "b"])


def final_labels(table):
    """The vote after strays are set aside, and the labels that stay open to any aggregator."""
    table, barred = set_aside(table)
    votes = pd.crosstab(table.item, table.classes[table.label]).idxmax(axis=1)
    return list(votes), [list(table.classes[~row]) for row in barred]


@pytest.mark.parametrize(
    "text", ["None", "N/A", "-1", "nan", "ERROR", "Failed to parse score.", "RateLimitError: 429"]
)
@pytest.mark.parametrize("classes", ["ab", "01"])
def test_a_placeholder_loses_to_any_real_answer(read, text, classes):
    a, b = classes
    found = read(panel([a, a, a], [b, b, b], [text, text, b], [a, text, a], [b, a, text], [text]))
    assert f"{text!r} look like placeholders" in found.warnings and "with classes" in found.warnings
    votes, allowed = final_labels(found.table)
    assert (len(found.table), votes[2], votes[5]) == (16, b, text)
    assert [text in names for names in allowed] == [False] * 5 + [True]


def simulated(classes, right=0.7, seed=0):
    random = np.random.default_rng(seed)
    truth = random.choice(3, (300, 1), p=[0.1, 0.45, 0.45])
    said = np.where(random.random((300, 4)) < right, truth, random.integers(3, size=(300, 4)))
    return panel(*np.array(classes)[said])


@pytest.mark.parametrize("classes", [["None", "racism", "sexism"], [-1, 0, 1], ["NA", "EU", "AS"]])
@pytest.mark.parametrize("right", [0.5, 0.9])
def test_a_rare_class_that_reads_like_a_placeholder_is_real(read, classes, right):
    found = read(simulated(classes, right))
    assert found.table.stray is None and "counts as a class" in found.warnings


def test_rules_that_abstain_together(read):
    items = [[-1] * 4, [1, 1, -1, -1], [-1, -1, 0, 0], [-1] * 4, [1, 1, 0, -1]]
    assert list(read(panel(*items * 5)).table.stray) == [2, 0, 0]


def test_what_one_worker_alone_gives(read):
    frame = panel("aaa", "bbb", ["a", "a", "1.37"], ["0.5"], ["N/A", "N/A", "1.37"], "bab")
    found = read(frame)
    assert "'1.37' each come from one worker alone ('w')" in found.warnings
    assert final_labels(found.table)[0] == ["a", "b", "a", "0.5", "1.37", "b"]
    assert "1.37" not in final_labels(found.table)[1][2]
    again = Reading().read(found.table).table
    assert list(again.stray) == list(found.table.stray) == [0, 1, 2, 0, 0]
    for real in (
        {"gold": pd.DataFrame({"item": [2], "truth": "1.37"})},
        {"roster": pd.DataFrame({"worker": ["w"], "kind": "expert"})},
    ):
        assert list(read(frame, **real).table.stray) == [0, 0, 2, 0, 0]
    assert read(frame, classes=found.table.classes).table.stray is None


@pytest.mark.parametrize("items", [["a", "b", "c"], ["aaa", "aab", "aaa"], ["11", ["-1"] * 2, "1"]])
def test_one_worker_or_two_classes_have_no_strays(read, items):
    assert read(panel(*items)).table.stray is None
