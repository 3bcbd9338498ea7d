"""The annotator model against enumeration, its own samples, and its second implementation."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env.aggregation.base import Answers
from crowd_env.core.roster import EXPERT, MODEL, PERSON, POOL, people
from crowd_env.jit import inline, jit
from crowd_env.models.annotators.fitting import fit_model
from crowd_env.models.annotators.inference import read_item
from crowd_env.models.annotators.model import blank_model
from crowd_env.models.annotators.parameters import CrowdParameters, parameters_of

KIND = np.array([MODEL, MODEL, MODEL, PERSON, PERSON, POOL, EXPERT])
ROSTER = people(7)._replace(kind=KIND, group=np.array([0, 0, 0, -1, -1, -1, -1]))


def coins(right, size=3):
    right = np.asarray(right)[:, None, None]
    return np.where(np.eye(size), right, (1 - right) / (size - 1))


CROWD = CrowdParameters(
    shares=np.array([0.5, 0.3, 0.2]),
    hard=0.2,
    hard_noise=0.7,
    truth=coins([0.9, 0.7]),
    kind=KIND,
    group=ROSTER.group,
    group_confusion=coins([0.75]),
    confusion=coins([0.9, 0.85, 0.8, 0.85, 0.7, 0.8, 0.999]),
)


def enumerated(crowd, said):
    """The joint chance of each true class and the (worker, label) pairs `said`, by brute force."""
    joint = np.zeros(3)
    for hard, apparent, truth, view in itertools.product(range(2), *[range(3)] * 3):
        noise = hard * crowd.hard_noise
        perceived = (1 - noise) * np.eye(3)[apparent] + noise * crowd.shares
        chance = crowd.shares[apparent] * (crowd.hard if hard else 1 - crowd.hard)
        chance *= crowd.truth[hard, apparent, truth] * perceived @ crowd.group_confusion[0, :, view]
        for worker, label in said:
            column = crowd.confusion[worker, :, label]
            by_kind = {MODEL: column[view], EXPERT: column[truth]}
            chance *= by_kind.get(KIND[worker], perceived @ column)
        joint[truth] += chance
    return joint


def model_of(crowd, said):
    """A model with these parameters, held so firmly that one item cannot move them."""
    model = blank_model(1, 3, ROSTER, 40)
    state, rows = model.state, np.vstack([crowd.confusion, crowd.group_confusion])
    state.shares[:], state.truth[:] = crowd.shares, crowd.truth.reshape(6, 3)
    state.confusion[:, :3], state.confusion[:, 3] = 1e12 * rows.mT, 1e12
    state.scalars["hard"] = crowd.hard
    read_item(state, 0)
    for worker, label in said:
        model.update(0, worker, label)
    return model


@given(
    said=st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), max_size=30),
    worker=st.integers(0, 6),
    seed=st.integers(0, 99),
)
def test_posterior_likelihood_and_prediction_are_those_of_enumeration(said, worker, seed):
    rows = np.random.default_rng(seed).dirichlet(np.full(3, 2.0), (9, 3))
    confusion = np.vstack([rows[:6], CROWD.confusion[6:]])
    crowd = CROWD._replace(confusion=confusion, group_confusion=rows[6:7], truth=rows[7:])
    model, joint, out = model_of(crowd, said), enumerated(crowd, said), np.empty(3)
    model.probabilities(0, out)
    assert out == pytest.approx(joint / joint.sum())
    after = np.array([enumerated(crowd, [*said, (worker, label)]) for label in range(3)])
    for label in range(3):
        model.likelihood(0, worker, label, out)
        assert out == pytest.approx(after[label] / joint)
    model.predict(0, worker, out)
    assert out == pytest.approx(after.sum(axis=1) / joint.sum())


def test_samples_follow_the_enumerated_chances():
    rng, n, workers = np.random.default_rng(0), 100_000, [0, 1, 3, 6]
    items = CROWD.sample_items(n, rng)
    labels = [CROWD.sample(items, np.arange(n), np.full(n, worker), rng) for worker in workers]
    found = np.bincount(np.ravel_multi_index([*labels, items.truth], [3] * 5), minlength=3**5)
    patterns = itertools.product(range(3), repeat=4)
    expected = n * np.ravel([enumerated(CROWD, list(zip(workers, p))) for p in patterns])
    assert (np.abs(found - expected) < 4 * np.sqrt(expected) + 2).all()


def simulated(n_items, share=1.0, seed=0):
    rng = np.random.default_rng(seed)
    items = CROWD.sample_items(n_items, rng)
    item, worker = np.nonzero(rng.random((n_items, 7)) < share)
    columns = item, worker, CROWD.sample(items, item, worker, rng)
    return Answers(*columns, n_items, 7, 3, np.full(n_items, -1), ROSTER), items.truth


def test_a_fit_with_the_truth_recovers_the_crowd():
    answers, truth = simulated(6000)
    found = parameters_of(fit_model(answers._replace(gold=truth), iterations=200, tolerance=1e-5))
    for name in ("shares", "hard", "confusion", "group_confusion"):
        assert getattr(found, name) == pytest.approx(getattr(CROWD, name), abs=0.06), name
    assert found.truth[0] == pytest.approx(CROWD.truth[0], abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_numpy_and_the_kernel_give_one_fit(seed):
    answers, truth = simulated(80, 0.4, seed)
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(answers.item), size=300)  # with repeats
    predictions = rng.dirichlet(np.ones(3), 80) + np.eye(3)[truth]
    predictions[::3] = np.nan
    answers = answers._replace(
        **{name: getattr(answers, name)[rows] for name in ("item", "worker", "label")},
        gold=np.where(np.arange(80) % 10 == 0, truth, -1),
        roster=ROSTER if seed % 2 else None,
        predictions=predictions if seed > 1 else None,
    )
    kernel, numpy = (fit_model(answers._replace(one_off=flag)) for flag in (False, True))
    for name in ("shares", "truth", "confusion", "posterior", "evidence", "views", "checked"):
        assert np.allclose(getattr(kernel.model.state, name), getattr(numpy.model.state, name))
    out = np.empty(3)
    for item in range(80):
        kernel.model.probabilities(item, out)
        assert out == pytest.approx(numpy.probabilities[item])


@inline
def _play(model, item, worker, label, out):
    model.reset()
    for n in range(len(item)):
        model.update(item[n], worker[n], label[n])
        if n % 50 == 49:
            model.refit(1, 0.0)
    model.refit(300, 1e-9)
    for i in range(len(out)):
        model.probabilities(i, out[i])
    return model.likelihood(0, 1, 2, model.state.truth_counts[0])


@jit
def play(model, item, worker, label, out):
    return _play(model, item, worker, label, out)


def test_compiled_updates_and_refits_end_at_the_batch_fit():
    answers, _ = simulated(100, 0.6)
    order = np.random.default_rng(1).permutation(len(answers.item))
    columns, out = [column[order] for column in answers[:3]], np.empty((100, 3))
    batch = fit_model(answers, 300, 1e-9)
    model = blank_model(100, 3, ROSTER, len(order))
    model.state.scalars["dependence"] = batch.model.state.scalars["dependence"]
    for _ in range(2):  # the second episode starts afresh
        chance = play(model, *columns, out)
        assert out == pytest.approx(batch.probabilities, abs=1e-5)
    assert chance == pytest.approx(batch.model.likelihood(0, 1, 2, np.empty(3)), abs=1e-5)
    assert model.state.scalars["n_answers"] == [len(order)]


def test_with_no_data_kinds_count_as_their_priors_say():
    def confidence(*workers):
        model, out = blank_model(1, 3, ROSTER, len(workers)), np.empty(3)
        for worker in workers:
            model.update(0, worker, 0)
        model.probabilities(0, out)
        return out[0]

    assert confidence() == pytest.approx(1 / 3)
    assert 0.5 < confidence(0) < confidence(3) < confidence(0, 1, 2) < 0.8 < confidence(3, 4)
    assert confidence(5, 5) == pytest.approx(confidence(3, 4), abs=0.01)
    assert confidence(3, 4, 5) < 0.97 < 0.998 < confidence(6)


def test_a_full_log_is_refused():
    model = blank_model(1, 3, ROSTER, 1)
    model.update(0, 0, 0)
    with pytest.raises(IndexError, match="full"):
        model.update(0, 1, 0)
