"""No aggregator makes a stray answer the label of an item that has a real one."""

import pandas as pd
import pytest

from crowd_env import aggregate


@pytest.mark.parametrize("loss", ["accuracy", "balanced"])
@pytest.mark.parametrize(
    "name", ["auto", "majority", "dawid-skene", "one-coin", "bayes-ds", "ebcc"]
)
def test_a_stray_answer_is_no_label_beside_a_real_one(read, name, loss):
    failed = "Failed to parse score."
    items = ["111", "333"] * 6 + [[failed, failed, "3"], ["1", "3", "2.2"], [failed] * 3]
    rows = [(n, w, a) for n, answers in enumerate(items) for w, a in zip("uvw", answers)]
    table = read(pd.DataFrame(rows, columns=["item", "worker", "label"])).table
    labels = aggregate(table, name, loss=loss).labels
    assert set(labels[:-1]) == {"1", "3"} and labels[-3] == "3"
