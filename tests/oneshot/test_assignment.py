import csv
import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import InputError
from crowd_lab.oneshot import assign


def check_regular(batches, n_items, per_item, per_worker):
    dealt = batches.ravel()[: n_items * per_item]
    assert batches.shape == (-(-len(dealt) // per_worker), per_worker)
    assert (np.bincount(dealt, minlength=n_items) == per_item).all()
    assert (batches.ravel()[len(dealt) :] == -1).all()
    ordered = np.sort(batches, axis=1)
    assert not ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any()


def test_every_small_size_is_regular_and_has_no_repeat():
    for n_items in range(1, 13):
        for per_item in range(1, 8):
            for per_worker in range(1, n_items + 1):
                batches = assign(n_items, per_item, per_worker, seed=n_items + per_item)
                check_regular(batches, n_items, per_item, per_worker)


@given(st.integers(1, 300), st.integers(1, 40), st.floats(0, 1), st.integers(0, 2**70))
def test_any_density_is_regular(n_items, per_item, density, seed):
    per_worker = max(1, round(density * n_items))
    check_regular(assign(n_items, per_item, per_worker, seed), n_items, per_item, per_worker)


def test_the_seed_decides_the_graph():
    assert (assign(50, 3, 5, seed=1) == assign(50, 3, 5, seed=1)).all()
    assert (assign(50, 3, 5, seed=1) != assign(50, 3, 5, seed=2)).any()


def test_every_item_is_as_likely_in_every_place():
    draws = np.array([assign(6, 3, 4, seed).ravel()[:18] for seed in range(3000)])
    shares = (draws[:, :, None] == np.arange(6)).mean(axis=0)
    assert np.abs(shares - 1 / 6).max() < 0.03


def test_the_graph_expands_like_a_random_one():
    matrix = np.zeros((400, 400))
    matrix[assign(400, 6, 6), np.arange(400)[:, None]] = 1
    first, second = np.linalg.svd(matrix, compute_uv=False)[:2]
    assert (first, second) == pytest.approx((6, 2 * np.sqrt(5)), rel=0.03)


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((5, 2, 6), "only 5"),
        ((5, 0, 2), "per item"),
        ((5, 2, 1.5), "per worker"),
        ((10**7, 11, 5), "limit of 100,000,000"),
    ],
)
def test_impossible_sizes_are_refused(sizes, words):
    with pytest.raises(InputError, match=words):
        assign(*sizes)


@pytest.fixture
def items(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text('text,item\none,007\ntwo,NA\nthree,"a,b"\nfour,é\nfive,7\n', encoding="utf-8")
    return path


def test_the_command_keeps_ids_and_ends_with_a_short_batch(crowd, items):
    outcome = crowd("assign", items, "--per-item", 2, "--per-worker", 3)
    header, *rows = csv.reader(io.StringIO(outcome.out))
    assert header == ["batch", "item"]
    assert Counter(item for _, item in rows) == dict.fromkeys(["007", "NA", "a,b", "é", "7"], 2)
    assert Counter(batch for batch, _ in rows) == {"1": 3, "2": 3, "3": 3, "4": 1}
    assert "the last has 1" in outcome.err


def test_the_command_carries_inputs_to_a_file_and_to_json(crowd, items, tmp_path):
    output = tmp_path / "batches.csv"
    sizes = ["--per-item", 1, "--per-worker", 5]
    result = crowd.json("assign", items, *sizes, "--inputs", "-o", output)
    assert (result["items"], result["batches"], result["labels"]) == (5, 1, 5)
    assert {"batch": 1, "item": "007", "text": "one"} in result["rows"]
    assert "1,007,one" in output.read_text(encoding="utf-8").splitlines()


def test_the_command_refuses_bad_input(crowd, items):
    sizes = ["--per-item", 2, "--per-worker", 2]
    assert "only 5" in crowd.refusal("assign", items, "--per-item", 2, "--per-worker", 6)
    assert "input file" in crowd.refusal("assign", items, *sizes, "-o", items)
    items.write_text("item\na\nb\na\n")
    assert "'a' is repeated" in crowd.refusal("assign", items, *sizes)
    items.write_text("item,batch\na,1\nb,1\n")
    assert "'batch'" in crowd.refusal("assign", items, *sizes, "--inputs")
