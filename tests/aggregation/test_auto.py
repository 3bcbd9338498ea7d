"""`auto`, `ebcc` and the warnings, on simulated crowds and on the real sets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crowd_env import LabelTable, aggregate, load_dataset
from crowd_env.aggregation.base import accuracy
from crowd_env.core.roster import EXPERT, MODEL, people
from crowd_env.models.annotators import fitting
from crowd_lab import evaluate

N = 1500
TRUTH = np.random.default_rng(0).integers(3, size=N)


def noisy(seen, right, seed):
    rng = np.random.default_rng(seed + 1)
    return (seen + (rng.random(len(seen)) > right) * rng.integers(1, 3, len(seen))) % 3


def independent(*right):
    return [noisy(TRUTH, chance, seed) for seed, chance in enumerate(right)]


def table_of(columns, **fields):
    """One column of labels for each worker, with -1 for none."""
    labels = np.stack(columns, axis=1)
    item, worker = np.nonzero(labels >= 0)
    ids = map(np.arange, (*labels.shape, 3))
    return LabelTable(item, worker, labels[item, worker], *ids, **fields)


def right(result):
    return np.mean(result.labels == TRUTH)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_independent_workers_are_read_as_well_as_by_an_oracle():
    chances = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.34])
    columns = independent(*chances)
    weights = np.log(2 * chances / (1 - chances))
    oracle = np.tensordot(weights, np.eye(3)[columns], 1).argmax(axis=1)
    result = aggregate(table_of(columns))
    assert right(result) > np.mean(oracle == TRUTH) - 0.01
    assert right(result) - 0.15 < result.confidence.mean() < right(result)  # the hedge lowers it
    assert result.worker_quality == pytest.approx(chances, abs=0.05)
    assert result.warnings == []


@pytest.mark.parametrize("n_others", [2, 5])
def test_ten_copies_count_about_as_one(n_others):
    first, *others = independent(0.65, *[0.75] * n_others)
    one, ten = (aggregate(table_of([first] * n + others)) for n in (1, 10))
    assert right(ten) == pytest.approx(right(one), abs=0.015)
    assert np.abs(ten.probabilities - one.probabilities).mean() < 0.03
    assert warned(ten, "(0, 1, 2, 3 and 6 more)") and not warned(one, "same answers")


def test_judges_who_share_a_view_do_not_outvote_people_once_declared():
    view = noisy(TRUTH, 0.6, 20)
    table = table_of([noisy(view, 0.9, 30 + n) for n in range(8)] + independent(0.8, 0.8, 0.8))
    judges = np.arange(11) < 8
    roster = pd.DataFrame({"worker": np.flatnonzero(judges), "kind": "model"})
    assert right(aggregate(table, roster=roster)) > 0.88 > 0.7 > right(aggregate(table, "majority"))


@pytest.mark.parametrize("as_gold", [True, False])
def test_trusted_labels_show_that_the_whole_crowd_is_misled(as_gold):
    view = np.where(TRUTH == 2, 1, noisy(TRUTH, 0.9, 20))  # class 2 is taken for class 1
    judges = [noisy(view, 0.9, 30 + n) for n in range(6)]
    known, roster = np.where(np.arange(N) < 150, TRUTH, -1), people(7)
    roster.kind[:], roster.group[:6] = [*[MODEL] * 6, EXPERT], 0
    assert warned(aggregate(table_of([*judges, known * 0 - 1], roster=roster)), "same items")
    table = table_of(judges, gold=known) if as_gold else table_of([*judges, known], roster=roster)
    result = aggregate(table)
    assert np.array_equal(result.labels[:150], TRUTH[:150])
    assert result.confidence.mean() == pytest.approx(right(result), abs=0.06)
    assert right(result) < 0.7 and not warned(result, "same items")


def test_overconfident_predictions_are_tempered_and_settle_the_workers_ties():
    rng = np.random.default_rng(1)
    calibrated = np.exp(1.5 * (1.5 * np.eye(3)[TRUTH] + rng.normal(size=(N, 3))))
    sharp = pd.DataFrame(calibrated**4 / (calibrated**4).sum(axis=1, keepdims=True))
    columns = independent(0.8, 0.8)
    table = table_of(columns)
    result = aggregate(table, predictions=sharp.rename_axis("item").reset_index())
    best = (calibrated * np.where(np.eye(3), 0.8, 0.1)[columns].prod(axis=0)).argmax(axis=1)
    assert right(result) > np.mean(best == TRUTH) - 0.015 > 0.88


def test_a_pool_answers_afresh_and_a_person_does_not():
    columns = independent(0.5, 0.85, 0.85, 0.85)
    table = table_of(columns)
    rows = np.repeat(np.arange(len(table)), np.where(table.worker == 0, 6, 1))
    repeated = replace(table, **{c: getattr(table, c)[rows] for c in ("item", "worker", "label")})
    assert np.allclose(aggregate(repeated).probabilities, aggregate(table).probabilities, atol=0.01)
    pooled = aggregate(repeated, roster=pd.DataFrame({"worker": [0], "kind": ["pool"]}))
    assert np.mean(pooled.labels == columns[0]) > 0.9


def test_renaming_items_and_workers_changes_nothing():
    first, *others = independent(0.7, 0.8, 0.6, 0.7, 0.9)
    rng = np.random.default_rng(2)
    labels = np.where(rng.random((8, N)) < 0.5, [first] * 4 + others, -1)
    items, workers = rng.permutation(N), rng.permutation(8)
    result, renamed = aggregate(table_of(labels)), aggregate(table_of(labels[workers][:, items]))
    assert np.allclose(result.probabilities[items], renamed.probabilities, atol=1e-9)
    assert np.allclose(result.worker_quality[workers], renamed.worker_quality, atol=1e-9)


def test_past_its_limit_it_hands_over_to_bayes_ds_and_says_so(monkeypatch):
    monkeypatch.setattr(fitting, "MATRIX_CELLS", 20)
    table = table_of(independent(0.8, 0.7, 0.6))
    result = aggregate(table, iterations=40, tolerance=1e-4)
    assert np.array_equal(result.probabilities, aggregate(table, "bayes-ds").probabilities)
    assert warned(result, "those of bayes-ds")


def test_one_label_an_item_is_kept_and_called_an_assumption():
    labels = (np.arange(N) % 20 == 0).astype(int)
    result = aggregate(table_of([labels]))
    assert np.array_equal(result.labels, labels)
    assert result.confidence.max() < 0.8 and warned(result, "only an assumption")


def test_dawid_skene_says_when_each_worker_has_one_label():
    table = table_of(independent(0.8, 0.8, 0.8))
    once = replace(table, worker=np.arange(len(table)), worker_ids=np.arange(len(table)))
    assert warned(aggregate(once, "dawid-skene"), "fall to chance")
    assert aggregate(once).warnings == aggregate(table, "dawid-skene").warnings == []


def test_departing_from_the_vote_is_counted():
    result = aggregate(table_of(independent(0.97, 0.97, *[0.34] * 12)))
    assert right(result) > 0.93 and warned(result, "differ from the majority vote on")


def test_ebcc_with_one_subtype_is_dawid_skene():
    table = table_of(independent(0.9, 0.8, 0.7, 0.6))
    plain = aggregate(table, "ebcc", subtypes=1).probabilities
    assert np.abs(plain - aggregate(table, "dawid-skene").probabilities).mean() < 0.005


def test_ebcc_keeps_the_best_of_its_restarts(real_data):
    """Its authors report 0.861 on bluebird, from the best of 40."""
    table = load_dataset(real_data / "bluebird")
    once, best = (aggregate(table, "ebcc", restarts=n).probabilities for n in (1, 40))
    assert (
        accuracy(once, table.truth) < accuracy(best, table.truth) == pytest.approx(0.861, abs=0.01)
    )


@pytest.mark.parametrize(("name", "expected"), [("rte", 0.931), ("dog", 0.840), ("sketch", 0.971)])
def test_ebcc_scores_as_its_authors_code_does(real_data, name, expected):
    table = load_dataset(real_data / name)
    found = accuracy(aggregate(table, "ebcc").probabilities, table.truth)
    assert found == pytest.approx(expected, abs=0.01)


def test_real_sets(real_data):
    names = "rte bluebird dog web trec product fact_eval music dbpedia llmjudge sketch"
    found = []
    for name in names.split():
        table = replace(load_dataset(real_data / name), roster=None)
        ours, vote = (aggregate(table, method).probabilities for method in ("auto", "majority"))
        found.append(accuracy(ours, table.truth))
        assert found[-1] > accuracy(vote, table.truth) - 0.015, name
    assert np.mean(found) > 0.82


@pytest.mark.parametrize("n_items", [1500, 50_000])
def test_gold_on_disputed_items_does_not_overturn_the_unanimous_ones(n_items):
    """Workers miss half of class 1, so a lone vote for it is mostly right."""
    rng = np.random.default_rng(0)
    truth = 1 * (rng.random(n_items) < 0.3)
    columns = 1 * (rng.random((3, n_items)) < np.where(truth, 0.45, 0.03))
    checked = (columns.sum(axis=0) % 3 > 0) & (rng.random(n_items) < 0.5)
    labels = aggregate(table_of(list(columns), gold=np.where(checked, truth, -1))).labels
    assert (labels[columns.sum(axis=0) == 0] == 0).all()


def test_a_cascade_on_dbpedia_never_collapses(real_data):
    prices = {"model": 0.05, "person": 1, "expert": 10}
    arguments = {"dataset": "dbpedia", "prices": prices, "budget": 1114}
    found = evaluate("cascade", "CrowdMarket-v0", 20, env_kwargs=arguments, aggregator="auto")
    assert found.accuracy.min() > 0.75
