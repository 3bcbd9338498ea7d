"""The guarantee is exact, and a job gets to it."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, hypergeom

import crowd_lab
from crowd_env import InputError
from crowd_lab.jobs.job.certificate import (
    Certificate,
    allowed_finds,
    freeze,
    least_draws,
    most_errors,
)


def errors_left(frozen, wrong):
    """Once the expert has seen what the certificate asks for. Every frozen label is 0."""
    trusted = np.full(len(wrong), -1)
    while len(waiting := frozen.waiting(trusted)):
        trusted[waiting] = wrong[waiting]
    return wrong[trusted < 0].sum()


@pytest.mark.parametrize(
    ("sizes", "allowed"),
    [((1000, 50, 200), 6), ((2299, 114, 400), 15), ((10000, 100, 1000), 5), ((400, 20, 40), -1)],
)
def test_the_allowed_finds(sizes, allowed):
    assert allowed_finds(*sizes) == allowed


def test_the_most_errors_are_exact():
    assert (most_errors(0.29, 100), most_errors(0.05, 419)) == (29, 20)  # 0.29 * 100 is under 29


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(2, 300), st.floats(0, 0.5), st.integers(0, 5))
def test_the_least_draws_allow_their_finds_and_one_fewer_does_not(n_items, share, found):
    errors = int(share * n_items)
    (draws,) = least_draws(np.array([found]), n_items, errors)
    assert allowed_finds(n_items, errors, draws) >= found or draws == n_items - errors
    assert not hypergeom.cdf(found, n_items, errors + 1 + found, draws - 1) <= 0.05


def test_every_sample_of_every_order_of_errors_on_a_tiny_case():
    n_items, errors, draws = 9, 3, 5
    allowed = allowed_finds(n_items, errors, draws)
    assert allowed == 1
    samples = [np.isin(range(9), own) for own in itertools.combinations(range(9), draws)]
    worst = 0
    for pattern in itertools.product([0, 1], repeat=n_items):
        if (wrong := np.array(pattern)).sum() > errors:
            frozen = (Certificate(np.arange(9), np.zeros(9), own, allowed) for own in samples)
            left = (wrong[own.accepted(np.where(own.drawn, wrong, -1))].sum() for own in frozen)
            worst = max(worst, sum(count > errors for count in left))
    assert worst == 5  # of 126 samples: the four right items, and one of the five errors


@pytest.mark.parametrize("confidence", ["honest", "useless", "lying"])
def test_it_fails_in_at_most_one_run_of_twenty(confidence):
    rng = np.random.default_rng(0)
    chance = rng.beta(0.5, 2, 600)
    wrong = (rng.random(600) < chance).astype(int)
    doubt = {"honest": chance, "useless": 0 * chance + 0.01, "lying": 0.1 * (1 - chance)}[
        confidence
    ]
    frozen = freeze(np.arange(600), np.zeros(600, int), doubt, 30, rng)
    runs = (frozen._replace(drawn=rng.permutation(frozen.drawn)) for _ in range(1000))
    failures = sum(errors_left(run, wrong) > 30 for run in runs)
    assert 0 < failures <= binom.ppf(0.99, 1000, 0.05)


@pytest.fixture
def judged(make_world):
    """A judge that is right on 93% of 500 items, and an expert."""
    world = make_world(500, accuracy=(0.93,))
    world.roster = world.roster.iloc[[0, 3]]
    return world


@pytest.mark.filterwarnings("ignore:Not asked")
def test_rounds_of_asking_end_in_a_certificate_whose_labels_stay(judged, crowd):
    job = judged.job(max_error=0.05)
    batch = job.ask()
    assert set(batch.worker) == {"gpt"}
    assert "needs the pending answers" in job.ask().attrs["notes"][0]
    while len(batch):
        assert not job.status()["certified"]
        job.tell(judged.answers(batch))
        batch = job.ask(count=70)
    found, labels = job.status(), job.labels().label
    assert found["certified"]
    assert 0 < (labels != judged.truth).sum() <= 25
    assert found["spending"]["lee"] == found["certificate"]["seen"] < 450
    sentence = "With 95% confidence, at most 5% of the 500 labels differ from the expert's."
    assert sentence in crowd("status", "job").out
    late = [judged.all_of("gpt").assign(worker=name, label="no") for name in "abc"]
    job.tell(
        late,
        roster=pd.DataFrame({"worker": ["a", "b", "c", "gpt", "lee"]}).merge(judged.roster, "left"),
    )
    assert job.labels().label.equals(labels)
    with pytest.raises(InputError, match="certificate fixes its labels"):
        crowd_lab.aggregate(job, "majority")


def test_a_budget_that_cannot_pay_says_what_would(judged):
    def advised(error):
        return float(re.search(r"A budget of ([\d.]+) is sure", str(error.value))[1])

    with pytest.raises(InputError, match="cannot pay for the certificate") as at_once:
        judged.job(max_error=0.01, budget=20)
    functions = judged.functions("gpt", "lee")
    assert judged.job("sure", max_error=0.01, budget=advised(at_once)).run(functions)["certified"]
    job = judged.job(max_error=0.01, budget=220)
    with pytest.raises(InputError, match="cannot pay for the certificate") as later:
        job.run(functions)
    assert job.status()["remaining"] >= 0
    job.tell(budget=advised(later))
    assert job.run(functions)["certified"]


def test_an_item_on_which_the_expert_gave_no_class_holds_the_certificate_back(judged):
    job, functions = judged.job(max_error=0.05), judged.functions("gpt", "lee")
    judged.said = {"gpt": judged.said["gpt"].copy(), "lee": judged.truth.copy()}
    judged.said["gpt"][7] = judged.said["lee"][7] = "?"
    with pytest.warns(UserWarning, match=r"lacks the expert's label for 1 item \('7'\)"):
        assert not job.run(functions)["certified"]
    job.tell(gold=pd.DataFrame({"item": [7], "truth": "yes"}))
    assert job.status()["certified"]


def test_a_batch_too_small_for_the_expert_skips_no_step(judged):
    job = judged.job(max_error=0.05)
    job.tell(judged.all_of("gpt"))
    assert "buys no label" in job.ask(budget=0.5).attrs["notes"][0]
    assert job.status()["certificate"] is None


def test_without_prices_the_experts_labels_are_what_counts(judged):
    job = judged.job(max_error=0.1, roster=judged.roster.drop(columns="price"))
    found = job.run(judged.functions("gpt", "lee"))
    assert found["spent"] == found["certificate"]["seen"] < 400


def test_a_classifier_and_an_expert_are_enough(judged):
    yes = np.where(judged.said["gpt"] == "yes", 0.9, 0.1)
    predictions = judged.items[["item"]].assign(yes=yes, no=1 - yes)
    job = judged.job(max_error=0.1, roster=judged.roster[1:], predictions=predictions)
    assert list(job.labels().label) == list(judged.said["gpt"])
    found = job.run(judged.functions("lee"))
    assert (found["certified"], found["spent"] < 500) == (True, True)


def test_people_are_asked_where_they_spare_the_expert(make_world):
    world = make_world(400, accuracy=(0.7, 0.95, 0.95))
    world.roster["price"] = [0.001, 0.02, 0.02, 1]
    alone = world.job("alone", max_error=0.05).run(world.functions("gpt", "lee"))
    helped = world.job(max_error=0.05).run(world.functions())
    assert helped["certified"]
    assert helped["spent"] < 0.8 * alone["spent"]
