"""Precision, recall, means, groups and their differences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crowd_lab
from crowd_env import InputError, aggregate, load_dataset
from crowd_lab.jobs.audit.figures import Figures
from crowd_lab.jobs.audit.intervals import difference

pytestmark = pytest.mark.filterwarnings("ignore:(All labels are from|No item has two)")


def ends(found):
    return [found[key] for key in ("estimate", "low", "high")]


def audited(said, truth, count, **options):
    labels = pd.DataFrame({"item": range(len(said)), "worker": "judge", "label": said})
    sample = crowd_lab.audit_sample(labels, count, gold=options.get("gold"))
    sample["truth"] = np.array(truth)[sample["item"]]
    return crowd_lab.audit(labels, sample, "majority", **options)


def test_checking_everything_gives_the_figures_by_hand():
    items = pd.DataFrame({"item": range(6), "System": list("aaabbb")})
    gold = pd.DataFrame({"item": [5], "truth": [5]})
    found = audited([1, 1, 2, 2, 2, 5], [1, 2, 2, 2, 5, 5], 5, gold=gold, items=items, by="system")
    expected = [
        (found["precision"]["1"], 1 / 2),
        (found["precision"]["2"], 2 / 3),
        (found["recall"]["1"], 1),
        (found["recall"]["2"], 2 / 3),
        (found["recall"]["5"], 0),
        (found["mean"], 17 / 6),
        (found["groups"]["a"]["mean"], 5 / 3),
        (found["groups"]["b"]["accuracy"], 1 / 2),
        (found["differences"][0], 5 / 3 - 4),
    ]
    for figure, value in expected:
        assert ends(figure) == pytest.approx([value] * 3)
    assert ends(found["precision"]["5"]) == [None] * 3


def test_two_classes_are_compared_by_their_shares():
    items, said = pd.DataFrame({"item": range(4), "system": list("aabb")}), ["no", "yes"] * 2
    (pair,) = audited(said, ["yes", "yes", "no", "yes"], 4, items=items, by="system")["differences"]
    assert (pair["first"], pair["of"], ends(pair)) == ("a", "share of yes", [0.5] * 3)
    with pytest.raises(InputError, match="'model' is not among the items' columns"):
        audited(said, said, 4, items=items, by="model")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 4), st.integers(1, 12), st.integers(0, 1000))
def test_every_interval_holds_its_estimate_even_with_no_checks(n_classes, n_items, seed):
    rng = np.random.default_rng(seed)
    label, truth = rng.integers(n_classes, size=(2, n_items))
    role, chances = rng.integers(3, size=n_items), rng.dirichlet(np.ones(n_classes), n_items)
    known = (np.where(role == own, truth, -1) for own in (0, 1))
    found = Figures(list("1248")[:n_classes], chances, label, *known).summary()
    shares = [own for key in ("shares", "precision", "recall") for own in found[key].values()]
    for figure, low, high in [(found["mean"], 1, 8), *((own, 0, 1) for own in shares)]:
        if figure["estimate"] is not None:
            assert (
                np.diff([low, figure["low"], figure["estimate"], figure["high"], high]) > -1e-9
            ).all()


def samples(whole, truth, size, repeats):
    rng = np.random.default_rng(0)
    for _ in range(repeats):
        checked = np.where(rng.permutation(len(truth)) < size, truth, -1)
        yield Figures(whole.classes, whole.probabilities, whole.label, whole.gold, checked)


def test_precision_and_recall_of_a_rare_class_are_covered():
    rng = np.random.default_rng(1)
    truth = (rng.random(3000) < 0.1).astype(int)
    label = (rng.random(3000) < np.where(truth, 0.55, 0.02)).astype(int)
    whole = Figures(["a", "b"], 0.02 + 0.96 * np.eye(2)[label], label, np.full(3000, -1), truth)
    found = [own.summary() for own in samples(whole, truth, 200, 100)]
    for key, value in ("precision", truth[label == 1].mean()), ("recall", label[truth == 1].mean()):
        estimate, low, high = np.transpose([ends(own[key]["b"]) for own in found])
        assert np.mean((low <= value) & (value <= high)) >= 0.93
        assert estimate.mean() == pytest.approx(value, abs=0.04)
        assert np.mean(high - low) < 0.5


def test_the_systems_of_summeval(real_data):
    table = load_dataset(real_data / "summeval")
    items = pd.read_csv(real_data / "summeval/items.csv", dtype=str).set_index("item")
    system = pd.factorize(items["system"][table.item_ids.astype(str)])[0]
    chances, ratings = aggregate(table).probabilities, table.classes.astype(float)[table.truth]
    whole = Figures(list(table.classes), chances, chances.argmax(1), 0 * system - 1, table.truth)
    real, covered, pairs, widths = pd.Series(ratings).groupby(system).mean(), [], [], []
    for sample in samples(whole, table.truth, 640, 60):
        found = [sample.of(system == k).mean for k in real.index]
        covered += [own.low <= real[k] <= own.high for k, own in enumerate(found)]
        gaps = ((difference(found[k], found[k - 1]), real[k] - real[k - 1]) for k in range(1, 16))
        pairs += [gap.low <= value <= gap.high for gap, value in gaps]
        alone = 2 * 1.96 * pd.Series(ratings).where(sample.truth >= 0).groupby(system).sem()
        widths += [(own.high - own.low) / alone[k] for k, own in enumerate(found)]
    assert min(np.mean(covered), np.mean(pairs)) >= 0.93
    assert np.mean(widths) < 1
