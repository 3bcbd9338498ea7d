"""Jobs on which an aggregator that trusts its model, or its gold, too far goes wrong."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crowd_lab
from crowd_env import LabelTable, aggregate
from crowd_env.aggregation import AGGREGATORS
from crowd_env.aggregation.base import accuracy
from crowd_env.core.roster import EXPERT, MODEL, people

N = 900


class Job:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def of(self, size=2, shares=None):
        self.size, self.truth = size, self.rng.choice(size, N, p=shares)
        return self.truth

    def workers(self, *rights):
        shifts = [(self.rng.random(N) > r) * self.rng.integers(1, self.size, N) for r in rights]
        return [(self.truth + shift) % self.size for shift in shifts]

    def gold(self, items):
        return np.where(np.isin(np.arange(N), items), self.truth, -1)

    def table(self, columns, kinds=(), **fields):
        """A column of labels for each worker, with -1 for none. `kinds` are the last workers'."""
        labels, roster = np.stack(columns, axis=1), people(len(columns))
        roster.kind[len(columns) - len(kinds) :] = kinds
        item, worker = np.nonzero(labels >= 0)
        ids = map(np.arange, (*labels.shape, self.size))
        return LabelTable(item, worker, labels[item, worker], *ids, roster=roster, **fields)

    def right(self, table, name="auto"):
        return accuracy(aggregate(table, name).probabilities, self.truth)

    def holds(self, table, warning=None, name="auto"):
        assert self.right(table, name) > self.right(table, "majority") - 0.015
        assert not warning or any(warning in each for each in aggregate(table, name).warnings)


@pytest.fixture(params=range(2))
def job(request):
    return Job(request.param)


def test_gold_of_one_class_erases_no_other(job):
    gold = job.gold(np.flatnonzero(job.of() == 0)[:60])
    job.holds(job.table(job.workers(0.8, 0.8, 0.8), gold=gold), "chosen by their class")


def test_an_expert_who_stopped_part_way_through_a_sorted_file(job):
    job.of(4).sort()
    expert = job.gold(range(N // 3))
    job.holds(job.table([*job.workers(0.8, 0.8, 0.8), expert], [EXPERT]), "chosen by their class")


@pytest.mark.parametrize("name", AGGREGATORS)
@pytest.mark.parametrize("rights", [[0.88], [0.72] * 3])
def test_corrections_turn_no_aggregator_upside_down(name, rights):
    job = Job(0)
    truth, columns = job.of(), job.workers(*rights)
    wrong = np.flatnonzero(np.mean(columns, axis=0).round() != truth)[:25]
    table = job.table(columns, gold=job.gold(wrong))
    if name in ("auto", "bayes-ds", "dawid-skene", "one-coin", "ebcc"):
        job.holds(table, "corrections", name)
    assert job.right(table, name) >= job.right(replace(table, gold=None), name)
    assert np.array_equal(aggregate(table, name).labels[wrong], truth[wrong])


@pytest.mark.parametrize(("wrong", "right"), [(30, 12), (30, 30), (8, 4)])
def test_corrections_among_confirmations(job, wrong, right):
    truth, (column,) = job.of(), job.workers(0.88)
    items = [*np.flatnonzero(column != truth)[:wrong], *np.flatnonzero(column == truth)[:right]]
    job.holds(job.table([column], gold=job.gold(items)), "corrections")


def test_a_random_sample_finds_the_one_good_judge_among_many_who_err_together(job):
    truth, (view, good) = job.of(), job.workers(0.45, 0.93)
    bloc = [np.where(job.rng.random(N) < 0.9, view, 1 - view) for _ in range(6)]
    table = job.table([*bloc, good])
    assert job.right(table) < 0.6 < 0.88 < job.right(replace(table, gold=job.gold(range(90))))
    assert (aggregate(replace(table, gold=job.gold(range(90)))).labels[:90] == truth[:90]).all()


def test_a_class_that_is_never_true_is_unlearned(job):
    job.of(3, [0.5, 0.5, 0])
    unsure = job.rng.random(N) < 0.3
    columns = [np.where(unsure, 2, column) for column in job.workers(0.9, 0.9)]
    table = job.table([*columns, *job.workers(0.9)], gold=job.gold(range(150)))
    assert (aggregate(table).labels == 2).mean() < 0.02


def test_people_show_that_an_expert_errs(job):
    job.of()
    job.holds(job.table(job.workers(*[0.87] * 5, 0.84), [EXPERT]), "An expert seems wrong")


def test_doubtful_items_never_discredit_an_expert(job):
    """On a tenth of the items, the first two of the five people are always wrong."""
    truth, columns = job.of(), job.workers(0.95, 0.95, 0.8, 0.8, 0.8)
    for n, column in enumerate(columns[:3]):
        column[:90] = 1 - truth[:90] if n < 2 else truth[:90]
    columns[3][:90] = truth[:90]
    result = aggregate(job.table([*columns, job.gold(range(90))], [EXPERT]))
    assert (result.labels[:90] == truth[:90]).all()


def test_gold_and_other_experts_show_which_expert_errs(job):
    job.of(3)
    assert job.right(job.table(job.workers(1, 1, 0.7), [EXPERT] * 3)) == 1
    table = job.table(job.workers(1, 0.7), [EXPERT] * 2, gold=job.gold(range(60)))
    assert job.right(table) == 1


@pytest.mark.parametrize("kind", [MODEL, 0])
def test_judges_with_a_bias_never_discredit_an_expert(job, kind):
    truth = job.of(3)
    judges = [np.where(job.rng.random(N) < 0.95, truth.clip(0, 1), 2) for _ in range(5)]
    assert job.right(job.table([*judges, truth], [kind] * 5 + [EXPERT])) == 1


def test_unanimous_models_never_overrule_an_expert(job):
    truth, judges = job.of(), job.workers(0.85)
    assert job.right(job.table([*judges * 5, truth], [MODEL] * 5 + [EXPERT])) == 1


@pytest.mark.parametrize(
    ("rights", "right", "top"),
    [([0.95], 0.75, 0.75), ([0.95], 0.8, 1), ([0.95], 0.8, 0.99), ([0.85, 0.85], 0.6, 1)],
)
def test_predictions_do_not_outvote_better_people(job, rights, right, top):
    job.of(3)
    predictions = np.where(np.eye(3)[job.workers(right)[0]], top, (1 - top) / 2)
    job.holds(job.table(job.workers(*rights), predictions=predictions))


def test_predictions_with_swapped_columns_get_a_warning_and_no_weight(job):
    truth, columns = job.of(), job.workers(0.8, 0.8)
    table = job.table(columns, predictions=np.where(np.eye(2)[truth], 0.05, 0.95))
    result, without = aggregate(table), aggregate(job.table(columns))
    assert result.probabilities == pytest.approx(without.probabilities, abs=0.05)
    assert any("get no weight" in warning for warning in result.warnings)


def test_many_rare_classes(job):
    shares = 1 / np.arange(1, 61)
    job.of(60, shares / shares.sum())
    asked = job.rng.random((12, N)).argsort(axis=0) < 3
    job.holds(job.table(list(np.where(asked, job.workers(*np.linspace(0.6, 0.9, 12)), -1))))


def test_workers_who_always_give_one_class_earn_no_trust(job):
    truth = job.of(2, [0.7, 0.3])
    table = job.table([*job.workers(0.9, 0.9), *[0 * truth] * 3])
    assert job.right(table) > 0.91
    rated = crowd_lab.rate_workers
    with pytest.warns(UserWarning):
        ratings = rated(table).sort_values("worker")
    assert ratings["likely_spammer"].tolist() == [False, False, True, True, True]
    assert ratings["quality"].tolist() == pytest.approx([0.9, 0.9, 0.7, 0.7, 0.7], abs=0.05)


@pytest.mark.parametrize("share", [0.5, 0.2])
def test_rules_that_give_one_class_or_abstain(job, share):
    truth = job.of(2, [1 - share, share])
    fires = [job.rng.random(N) < np.where(truth == n % 2, 0.55, 0.08) for n in range(8)]
    job.holds(job.table([np.where(on, n % 2, -1) for n, on in enumerate(fires)]))


def test_one_junk_answer_does_not_spread_and_an_idle_worker_changes_nothing(job):
    truth = job.of(3, [0.5, 0.5, 0])
    eager = np.where(job.rng.random(N) < 0.3, 1, truth)
    eager[0] = 2
    table = job.table([truth * 0 - 1, eager, truth], [MODEL] * 2)
    table.roster.group[1:] = 0
    result, alone = aggregate(table), aggregate(job.table([eager, truth], [MODEL] * 2))
    assert (result.labels == 2).sum() <= 1
    assert result.probabilities == pytest.approx(alone.probabilities)


def test_judges_own_confidence_orders_the_items_and_a_false_one_is_found_out(job):
    truth, sure = job.of(), job.rng.uniform(0.5, 1, N)
    column = np.where(job.rng.random(N) < sure, truth, 1 - truth)
    for table in (
        job.table([column], confidence=sure),
        job.table([column], confidence=1.5 - sure, gold=job.gold(range(300))),
    ):
        result = aggregate(table)
        surest = 300 + np.argsort(-result.confidence[300:])[:150]
        assert (result.labels == truth)[surest].mean() > 0.85 > 0.8 > (column == truth).mean()


def test_a_loss_moves_the_labels_to_the_costly_class():
    rows = pd.DataFrame({"item": [0, 0, 0, 1, 1, 1], "worker": [*"abcabc"], "label": [*"nnynnn"]})
    assert aggregate(rows, "majority").labels.tolist() == ["n", "n"]
    result = aggregate(rows, "majority", loss=[[0, 1], [10, 0]])
    assert result.to_frame(probabilities=True).round(2).values.tolist() == [
        [0, "y", 0.33, 3, 0.67, 0.33],
        [1, "n", 1.0, 3, 1.0, 0.0],
    ]


def test_rounds_of_next_get_past_labels_of_one_class_that_they_bought_themselves():
    """Two lenient judges outvote a good one, so all the doubtful items are of one class."""
    job = Job(0)
    quality, job.size = job.rng.normal(0.15, 1, N), 2
    job.truth, checked = 1 * (quality > 0), np.full(N, -1)
    judges = [1 * (quality + job.rng.normal(*own, N) > 0) for own in [(0.8, 0.5)] * 2 + [(0, 0.3)]]
    for _ in range(5):
        table = job.table([*judges, checked], [MODEL] * 3 + [EXPERT])
        with warnings.catch_warnings(action="ignore"):
            asked = crowd_lab.next_batch(table, 20)["item"]
        checked[asked] = job.truth[asked]
    table = job.table([*judges, checked], [MODEL] * 3 + [EXPERT])
    assert job.right(table) > 0.9 > 0.83 > job.right(job.table(judges))
