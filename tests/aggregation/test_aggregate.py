"""What holds for every aggregator of any number of classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import InputError, LabelTable, aggregate
from crowd_env.aggregation.base import accuracy
from crowd_env.labels.frames import table_from_frame

LEARNERS = ["auto", "ebcc", "one-coin", "dawid-skene", "bayes-ds"]
every = pytest.mark.parametrize("name", ["majority", *LEARNERS])
learners = pytest.mark.parametrize("name", LEARNERS)


def frame(rows):
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def crowd(reliabilities, n_items=200, n_classes=2):
    """Every worker answers every item. Item i has the class i % n_classes."""
    generator = np.random.default_rng(0)
    return [
        (i, w, (i + (generator.random() > right) * generator.integers(1, n_classes)) % n_classes)
        for i in range(n_items)
        for w, right in enumerate(reliabilities)
    ]


def share_right(result):
    return np.mean(result.labels == result.item_ids % len(result.classes))


@every
def test_result_speaks_in_the_users_ids(name):
    rows = [("007", w, "NA") for w in "abc"] + [("7", w, "cat") for w in "ab"]
    result = aggregate(frame(rows).rename(columns={"item": "task"}), name)
    table = result.to_frame()
    assert list(table.columns) == ["item", "label", "confidence", "votes"]
    assert table.drop(columns="confidence").to_numpy().tolist() == [
        ["007", "NA", 3],
        ["7", "cat", 2],
    ]
    assert list(result.worker_ids) == ["a", "b", "c"]


@every
@given(
    rows=st.lists(st.tuples(*(st.integers(0, top) for top in (5, 3, 2))), min_size=1, max_size=60),
    random=st.randoms(),
)
def test_any_table_gives_probabilities_whatever_its_order(name, rows, random):
    result = aggregate(frame(rows), name)
    shuffled = aggregate(frame(random.sample(rows, len(rows))), name)
    assert np.array_equal(result.probabilities, shuffled.probabilities)
    assert np.array_equal(result.labels, shuffled.labels)
    assert np.allclose(result.worker_quality, shuffled.worker_quality)
    for rows_of_chances in (result.probabilities, result.confusion):
        assert (rows_of_chances >= 0).all()
        assert np.allclose(rows_of_chances.sum(axis=-1), 1)
    assert ((result.worker_quality >= 0) & (result.worker_quality <= 1 + 1e-12)).all()
    assert (result.worker_quality_sd > 0).all()


@pytest.mark.parametrize("name", ["majority", "auto", "one-coin", "dawid-skene", "bayes-ds"])
def test_a_tie_is_even_and_goes_to_the_first_class(name):
    result = aggregate(frame([(0, "a", "y"), (0, "b", "x")]), name)
    assert result.probabilities[0] == pytest.approx([0.5, 0.5])
    assert result.labels[0] == "x"


@every
def test_one_class_only(name):
    result = aggregate(frame([(0, 0, "x"), (0, 1, "x"), (1, 1, "x")]), name)
    assert list(result.labels) == ["x", "x"]
    assert list(result.confidence) == list(result.worker_quality) == [1, 1]


@pytest.mark.parametrize("name", ["auto", "majority", "one-coin", "bayes-ds"])
@pytest.mark.parametrize("said", [[1] * 30, [0, 1, 1] * 10, [0]])
def test_a_worker_who_shares_no_item_is_taken_at_their_word(name, said):
    rows = crowd([0.8] * 4) + [(1000 + n, 99, label) for n, label in enumerate(said)]
    assert list(aggregate(frame(rows), name).labels[200:]) == said


@every
def test_a_worker_who_never_uses_a_class(name):
    rows = crowd([0.9] * 4, n_classes=3) + [(i, 9, min(i % 3, 1)) for i in range(200)]
    assert share_right(aggregate(frame(rows), name)) > 0.94


@learners
def test_an_adversary_is_found_and_put_to_use(name):
    rows = frame(crowd([0.75, 0.75, 0.75, 0.75, 0.02]))
    result = aggregate(rows, name)
    least = 0.88 if name == "auto" else 0.94  # which hedges: the dissenter may be the good one
    assert share_right(result) > least > 0.8 > share_right(aggregate(rows, "majority"))
    assert result.worker_quality[4] < 0.15
    assert result.confusion[4, 0, 1] > (0.7 if name == "auto" else 0.8)


@every
def test_an_item_or_worker_without_answers(name):
    table = table_from_frame(frame(crowd([0.9] * 3)))
    result = aggregate(replace(table, item_ids=np.arange(201), worker_ids=np.arange(4)), name)
    assert result.probabilities[200] == pytest.approx([0.5, 0.5], abs=0.05)
    assert result.worker_quality_sd[3] > 2 * result.worker_quality_sd[0]
    assert result.to_frame()["votes"].iloc[200] == 0


@every
def test_thousands_of_answers_on_one_item_do_not_underflow(name):
    rows = crowd([0.8] * 5) + [(201, 5 + w, int(w >= 2000)) for w in range(5000)]
    result = aggregate(frame(rows), name)
    assert np.isfinite(result.probabilities).all()
    assert result.labels[200] == 1


@every
def test_gold_is_kept_and_truth_is_not_read(name):
    table = table_from_frame(frame(crowd([0.9] * 3)))
    gold = np.full(200, -1, np.int32)
    gold[0] = 1
    assert list(aggregate(replace(table, gold=gold), name).probabilities[0]) == [0, 1]
    told = aggregate(replace(table, truth=np.ones(200, np.int32)), name)
    assert np.array_equal(told.probabilities, aggregate(table, name).probabilities)


@learners
def test_gold_tells_which_of_two_workers_to_trust(name):
    table = table_from_frame(frame(crowd([0.5, 0.97])))
    gold = np.where(np.arange(200) < 60, np.arange(200) % 2, -1).astype(np.int32)
    assert share_right(aggregate(replace(table, gold=gold), name)) > 0.95


def test_accuracy_shares_a_tie_and_skips_items_without_truth():
    probabilities = np.array([[0.4, 0.4, 0.2], [0.1, 0.2, 0.7], [1, 0, 0], [1, 0, 0]])
    assert accuracy(probabilities, np.array([1, 2, 1, -1])) == 0.5


def blank_table(n_items, n_workers, n_classes, rows=1):
    zeros = np.zeros(rows, np.int32)
    return LabelTable(zeros, zeros, zeros, *map(np.arange, (n_items, n_workers, n_classes)))


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (frame([]), {}, "empty"),
        (blank_table(1, 1, 2, rows=0), {}, "empty"),
        (frame([(0, 0, 0)]).drop(columns="worker"), {}, "worker"),
        ("labels.csv", {}, "read_labels"),
        (frame([(0, 0, 0)]), {"aggregator": "bayes"}, "Did you mean 'bayes-ds'"),
        (frame([(0, 0, 0)]), {"iteration": 3}, "Did you mean 'iterations'"),
        (frame([(0, 0, 0)]), {"iterations": 0}, "iterations must be"),
        (blank_table(1, 1, 1001), {}, "limit of 1,000"),
        (blank_table(300_000, 1, 1000), {}, "in parts"),
        (blank_table(1, 300, 1000), {"aggregator": "dawid-skene"}, "Use bayes-ds"),
    ],
)
def test_bad_input_is_named(labels, options, message):
    with pytest.raises(InputError, match=message):
        aggregate(labels, **options)
