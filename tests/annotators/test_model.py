"""The annotator model against enumeration, its own samples, and its second implementation."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logit, softmax

from crowd_env.core.answers import Answers
from crowd_env.core.loss import make_loss
from crowd_env.core.roster import EXPERT, MODEL, PERSON, POOL, people
from crowd_env.models.annotators import correction
from crowd_env.models.annotators.fitting import fit_model
from crowd_env.models.annotators.inference import read_item
from crowd_env.models.annotators.learning import sweep
from crowd_env.models.annotators.model import allocate
from crowd_env.models.annotators.online import online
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


def blank(n_items, max_answers, predictions=None):
    model = allocate(n_items, 3, ROSTER, max_answers, predictions)
    model.reset()
    return model


def model_of(crowd, said):
    """A model with these parameters and no hedge, held so firmly that one item cannot move it."""
    model = blank(1, 40)
    state, rows = model.state, np.vstack([crowd.confusion, crowd.group_confusion])
    state.shares[:], state.scalars["hard"], state.scalars["vote"] = crowd.shares, crowd.hard, 0
    state.confusion[:, :3], state.confusion[:, 3] = 1e12 * rows.mT, 1e12
    read_item(state, 0)
    model.correct(0)
    for worker, label in said:
        model.update(0, worker, label)
    return model


@given(
    said=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), max_size=30),
    worker=st.integers(0, 5),
    seed=st.integers(0, 99),
)
def test_posterior_and_prediction_are_those_of_enumeration(said, worker, seed):
    rows = np.random.default_rng(seed).dirichlet(np.full(3, 2.0), (7, 3))
    confusion = np.vstack([rows[:6], CROWD.confusion[6:]])
    crowd = CROWD._replace(confusion=confusion, group_confusion=rows[6:], truth=coins([1, 1]))
    model, joint, source = model_of(crowd, said), enumerated(crowd, said), np.empty(3)
    assert model.probabilities[0] == pytest.approx(joint / joint.sum())
    for k, label in itertools.product(range(3), repeat=2):
        model.answers_from(0, worker, k, source)
        found = source @ [model.answer_chance(worker, label, seen) for seen in range(3)]
        assert found == pytest.approx(enumerated(crowd, [*said, (worker, label)])[k] / joint[k])


def test_the_hedge_gives_a_group_one_vote():
    said = [(0, 0), (1, 0), (2, 1), (3, 2)]
    model = model_of(CROWD, said)
    modelled, model.state.scalars["vote"] = model.probabilities[0].copy(), 0.25
    read_item(model.state, 0)
    voted = (np.array([2 / 3, 1 / 3, 1]) + 0.5 / 3) / 2.5
    assert model.state.hedged[0] == pytest.approx(0.75 * modelled + 0.25 * voted)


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
    answers, truth = simulated(3000)
    found = parameters_of(fit_model(answers._replace(gold=truth), 200, 1e-5, learns_hard=True))
    for name in ("shares", "confusion", "group_confusion"):
        assert getattr(found, name) == pytest.approx(getattr(CROWD, name), abs=0.08), name
    assert found.truth[0] == pytest.approx(CROWD.truth[0], abs=0.06)


@pytest.mark.parametrize("predicts", [False, True])
def test_answers_one_by_one_and_then_sweeps_end_at_the_fit_of_the_whole_table(predicts):
    (answers, truth), rng = simulated(60, 0.5), np.random.default_rng(1)
    predictions = rng.dirichlet(np.ones(3), 60) + np.eye(3)[truth]
    predictions[::3] = np.nan
    answers = answers._replace(predictions=predictions if predicts else None)
    batch, model = fit_model(answers, 300, 1e-9).model, blank(60, 400, answers.predictions)
    model.state.scalars["vote"] = batch.state.scalars["vote"]
    for n in rng.permutation(len(answers.item)):
        model.update(answers.item[n], answers.worker[n], answers.label[n])
    for _ in range(40):
        sweep(model.state, 60)
    for item in range(60):
        read_item(model.state, item)
    model.correct(40)
    for name in ("shares", "confusion", "posterior", "evidence", "views", "checked", "hedged"):
        assert np.allclose(getattr(model.state, name), getattr(batch.state, name), atol=1e-3), name
    assert model.probabilities == pytest.approx(batch.probabilities, abs=0.01)


def test_the_second_stage_is_the_optimum_that_scipy_finds():
    answers, truth = simulated(60, 0.6)
    crowd, rng = answers.worker < 6, np.random.default_rng(0)
    item, worker, label = (column[crowd] for column in answers[:3])
    sure, scores = rng.uniform(0.5, 1, len(item)), rng.dirichlet(np.ones(3), 60)
    gold = np.where(np.arange(60) < 30, truth, -1)
    model = fit_model(Answers(item, worker, label, 60, 7, 3, gold, ROSTER, scores, sure)).model
    scale = 1 / np.sqrt(np.bincount(item)[item])

    def probabilities(weights):
        (t, w), b = np.split(weights[:5], [2])
        (u, v), cells = weights[5:19].reshape(2, 7), weights[19:].reshape(7, 3, 3)
        logits = np.exp(correction.SLOPE_SD * t) * np.log(0.98 * model.state.hedged + 0.02 / 3)
        logits += correction.CLASS_SD * b + correction.PREDICTION_SD * w * model.state.predictions
        own = correction.WORKER_SD * u[worker] + correction.SURENESS_SD * v[worker] * logit(sure)
        terms = correction.CELL_SD * cells[worker, label] + own[:, None] * np.eye(3)[label]
        np.add.at(logits, item, scale[:, None] * terms)
        return softmax(logits, axis=1)

    def loss(weights):
        return weights @ weights / 2 - np.log(probabilities(weights)[range(30), truth[:30]]).sum()

    best = probabilities(minimize(loss, np.zeros(82), method="L-BFGS-B").x)
    assert model.probabilities[30:] == pytest.approx(best[30:], abs=0.01)
    assert np.array_equal(model.probabilities[:30], np.eye(3)[truth[:30]])


def test_an_experts_label_teaches_about_the_judges_at_once():
    belief = online(allocate(40, 3, ROSTER, 100))
    belief.reset()
    for item in range(40):
        belief.update(item, 0, 1)
    for item in range(6):
        before = belief.probabilities[39, 2]
        assert belief.update(item, 6, 2) and belief.probabilities[39, 2] > before


@given(
    seed=st.integers(0, 99), name=st.sampled_from(["accuracy", "absolute", "balanced", "matrix"])
)
def test_the_online_decision_is_that_of_least_expected_loss(seed, name):
    rng = np.random.default_rng(seed)
    loss = make_loss(rng.random((3, 3)) if name == "matrix" else name, [1, 2, 5])
    belief = online(allocate(5, 3, ROSTER, 1), loss)
    belief.probabilities[:] = rng.dirichlet(np.ones(3), 5)
    belief.plan()
    for item, risks in enumerate(loss.risks(belief.probabilities)):
        assert belief.decide(belief.probabilities[item]) == (
            risks.argmin(),
            pytest.approx(min(risks)),
        )
        assert [belief.credit(item, k) for k in range(3)] == list(risks == risks.min())


def test_with_no_data_kinds_count_as_their_priors_say():
    def confidence(*workers):
        model = blank(1, len(workers))
        for worker in workers:
            model.update(0, worker, 0)
        return model.probabilities[0, 0]

    assert confidence() == pytest.approx(1 / 3)
    assert 0.5 < confidence(0) < confidence(3) < confidence(0, 1, 2) < 0.8 < confidence(3, 4)
    assert confidence(5, 5) == pytest.approx(confidence(3, 4), abs=0.01)
    assert confidence(3, 4, 5) < 0.97 < 0.99 < confidence(6)


def test_a_full_log_is_refused():
    model = blank(1, 1)
    model.update(0, 0, 0)
    with pytest.raises(IndexError, match="full"):
        model.update(0, 1, 0)
