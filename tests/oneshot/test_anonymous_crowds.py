import numpy as np
import pytest
from scipy import stats

from crowd_env import InputError
from crowd_env.models.anonymous.crowd import (
    CROWDS,
    GaussianNoiseCrowd,
    anonymous_crowd,
    answer_batches,
    oracle_belief,
    true_classes,
)
from crowd_lab.oneshot import SimulatedCrowd, assign


def right_answers(model, n_workers=3000, n_items=400):
    everything = np.tile(np.arange(n_items, dtype=np.int32), (n_workers, 1))
    return answer_batches(model, 5, 0, everything) == true_classes(5, n_items)


def test_a_hammer_is_always_right_and_a_spammer_half_the_time():
    shares = right_answers(anonymous_crowd("spammer-hammer", 0.3)).mean(axis=1)
    assert (shares == 1).mean() == pytest.approx(0.3, abs=0.025)
    spammers = shares[shares < 1]
    assert (spammers.mean(), spammers.std()) == pytest.approx((0.5, 0.025), abs=0.002)


@pytest.mark.parametrize("q", [1e-320, 0.1, 0.3, 0.8, 1])
def test_the_beta_crowd_has_the_moments_of_spammers_and_hammers(q):
    skill = 2 * right_answers(anonymous_crowd("beta", q)).mean(axis=1) - 1
    assert (skill.mean(), (skill**2).mean()) == pytest.approx((q, q), abs=0.025)


def test_the_gaussian_crowd_is_right_as_often_as_quadrature_says():
    hammer = stats.expon(scale=0.5).expect(lambda hard: stats.norm.cdf((0.25 + hard) ** -0.5))
    right = right_answers(anonymous_crowd("gaussian", 0.6), n_items=1000)
    assert right.mean() == pytest.approx(0.6 * hammer + 0.2, abs=0.012)


def test_gaussian_items_differ_in_difficulty_and_workers_in_bias():
    right, truth = right_answers(anonymous_crowd("gaussian", 1)), true_classes(5, 400)
    assert right.mean(axis=0).std() > 0.04
    by_class = [right[:, truth == side].mean(axis=1) for side in (0, 1)]
    assert np.corrcoef(*by_class)[0, 1] < -0.3


def test_without_bias_and_difficulty_the_gaussian_crowd_is_spammer_hammer():
    plain = right_answers(anonymous_crowd("spammer-hammer", 0.3), 200)
    assert (right_answers(GaussianNoiseCrowd(0.3, 0.0, 0.0), 200) == plain).all()


@pytest.mark.parametrize("name", CROWDS)
def test_an_answer_does_not_depend_on_what_else_was_asked(name):
    batches = assign(30, 4, 7)
    at_once = SimulatedCrowd(30, 0.3, name)(batches)
    platform = SimulatedCrowd(30, 0.3, name)
    one_by_one = [platform([row[::-1]])[0, ::-1] for row in batches]
    assert (at_once == one_by_one).all()
    assert ((at_once == -1) == (batches == -1)).all()


def test_the_simulated_oracle_matches_the_formula():
    model, batches = anonymous_crowd("spammer-hammer", 0.3), assign(50_000, 4, 4)
    belief = oracle_belief(model, 1, 50_000, batches, answer_batches(model, 1, 0, batches))
    assert (belief == 0.5).mean() == pytest.approx(0.7**4, abs=0.008)
    assert (belief != 1 - true_classes(1, 50_000)).all()


@pytest.mark.parametrize("batches", [[[0, 5]], [0, 1], [[0.5]]])
def test_batches_outside_the_items_are_refused(batches):
    with pytest.raises(InputError, match="up to 4"):
        SimulatedCrowd(5, 0.3)(batches)
