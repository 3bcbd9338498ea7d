"""The formulas, against published values, SciPy, quadrature and sampling."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

from crowd_env.models.classes import largest_gamma
from crowd_env.models.classes.belief import summarise
from crowd_env.models.coins.belief import error_probability
from crowd_env.models.features.belief import laplace_step
from crowd_env.models.workers.belief import after_agreement
from crowd_policies import R1, R2, I, R

shapes = st.floats(0.05, 300)


@pytest.mark.parametrize(
    ("a", "b", "values"),
    [
        (1, 1, (0.5, 0.25, 0.25, 0.25)),
        (2, 1, (0.75, 0.125, -0.25, 0)),
        (2, 2, (0.5, 0.1875, 0.1875, 0.1875)),
        (5, 3, (0.7734375, 0.08203125, -0.13671875, 0)),
        (2.5, 2, (0.6022524356, 0.1546796084, -0.0111553607, 0.0809751777)),
        (0.5, 0.5, (0.5, 0.3183098862, 0.3183098862, 0.3183098862)),
        (40, 30, (0.8857998873, 0.0200920112, -0.0267893482, 0)),
    ],
)
def test_the_coin_table(a, b, values):
    assert_allclose([f(float(a), float(b)) for f in (I, R1, R2, R)], values, atol=1e-10)


@given(shapes, shapes)
def test_the_coin_formulas_agree_with_scipy(a, b):
    def h(a, b):
        return max(special.betainc(a, b, 0.5), special.betainc(b, a, 0.5))

    r1, r2 = h(a + 1, b) - h(a, b), h(a, b + 1) - h(a, b)
    expected = special.betainc(b, a, 0.5), r1, r2, (a * r1 + b * r2) / (a + b)
    assert_allclose([f(a, b) for f in (I, R1, R2, R)], expected, atol=1e-11)


@pytest.mark.parametrize(("a", "b"), [(900.0, 3.0), (1e6 + 2000, 1e6), (1e-6, 2e-6), (8e6, 7.99e6)])
def test_doubt_keeps_its_relative_precision(a, b):
    assert error_probability(a, b) == pytest.approx(
        special.betainc(max(a, b), min(a, b), 0.5), rel=1e-6
    )


def test_the_expected_gain_is_exactly_zero_from_a_lead_of_one():
    assert not R(np.array([2.3, 7, 1e6 + 1]), np.array([1.3, 3, 1e6])).any()


def test_a_long_run_comes_back_from_underflow():
    table = np.repeat([1, 0], 1500)

    env = gym.make("KCoin-v0", theta=[1], budget=len(table)).unwrapped
    env.reset(seed=0)
    for label in table:
        env._engine.crowd.tosses.coins["theta"] = label
        info = env.step(0)[4]
    assert info["expected_accuracy"] == pytest.approx(0.5, abs=1e-9)


def update(a, b, c, d, label):
    if label:
        return *after_agreement(a, b, c, d), *after_agreement(c, d, a, b)
    return *after_agreement(a, b, d, c), *after_agreement(c, d, b, a)


@pytest.mark.parametrize(
    ("before", "label", "after"),
    [
        ((1, 1, 4, 1), 1, (1.36363636, 0.90909091, 4, 1)),
        ((3, 1, 4, 1), 1, (3.55813953, 0.97674419, 4.49586777, 0.98347107)),
        ((3, 1, 4, 1), 0, (2.66666667, 1.22222222, 3.59183673, 1.12244898)),
        ((2, 5, 6, 3), 1, (2.09523810, 4.76190476, 5.75486381, 3.17509728)),
    ],
)
def test_the_worker_table(before, label, after):
    a, b, c, d = before
    env = gym.make(
        "WorkerReliability-v0", prior=(a, b), worker_prior=(c, d), theta=[label], rho=[1]
    )
    env.reset(seed=0)
    assert_allclose(env.step(0)[0][:4], after, rtol=1e-6)


@given(shapes, shapes, shapes, shapes, st.booleans())
def test_the_worker_update_has_the_moments_of_quadrature(a, b, c, d, label):
    def rule(p, q):
        nodes, weights = special.roots_jacobi(3, q - 1, p - 1)
        return (nodes + 1) / 2, weights

    (theta, across), (rho, down) = rule(a, b), rule(c, d)
    positive = np.outer(theta, rho) + np.outer(1 - theta, 1 - rho)
    joint = np.outer(across / across.sum(), down / down.sum()) * (
        positive if label else 1 - positive
    )
    after = update(a, b, c, d, label)
    for nodes, mass, shape in [(theta, joint.sum(1), after[:2]), (rho, joint.sum(0), after[2:])]:
        mean = np.average(nodes, weights=mass)
        variance = np.average((nodes - mean) ** 2, weights=mass)
        assert_allclose(stats.beta.stats(*shape), (mean, variance), rtol=1e-6)


def integrals(alpha):
    """I of every class, and what a label for each class takes from the first."""
    table = np.zeros((largest_gamma.ROWS, len(alpha)))
    table[largest_gamma.ALPHA] = alpha
    scale = np.exp(largest_gamma.integrate(table))
    others = scale * table[largest_gamma.CHANCE, 1:]
    return [1 - others.sum(), *others], scale * table[largest_gamma.WITH_LEADER] / alpha


def summary(alpha):
    table = np.zeros((largest_gamma.ROWS, len(alpha)))
    table[largest_gamma.ALPHA] = alpha
    return summarise(table)


@pytest.mark.parametrize(
    ("alpha", "chances"),
    [
        ((2, 1, 1), (0.61111111, 0.19444444, 0.19444444)),
        ((3, 2, 1), (0.63657407, 0.28472222, 0.07870370)),
        ((4, 2, 2, 1), (0.67621394, 0.14435308, 0.14435308, 0.03507989)),
    ],
)
def test_the_dirichlet_table(alpha, chances):
    assert_allclose(integrals(alpha)[0], chances, atol=1e-8)
    winners = np.random.default_rng(0).dirichlet(alpha, 200_000).argmax(axis=1)
    assert_allclose(np.bincount(winners) / len(winners), integrals(alpha)[0], atol=0.004)


def test_what_a_label_takes_from_the_leader():
    assert integrals((3, 2, 1))[1][1] == pytest.approx(0.16280864, abs=1e-8)


@pytest.mark.parametrize("alpha", [0.001, 0.3, 1, 50, 1e5])
@pytest.mark.parametrize("n_classes", [2, 3, 30, 1000])
def test_equal_classes_share_the_chance(alpha, n_classes):
    assert summary([alpha] * n_classes)[0] == pytest.approx(1 - 1 / n_classes, rel=1e-8)


@given(shapes, shapes)
def test_two_classes_have_the_scores_of_a_coin(a, b):
    unsure, expected, log_best = summary([a, b])
    assert unsure == pytest.approx(error_probability(a, b), rel=1e-9)
    assert expected == pytest.approx(R(a, b), abs=1e-10)
    assert log_best == pytest.approx(np.log(max(R1(a, b), R2(a, b))), abs=1e-8)


def test_a_lead_past_underflow_still_has_a_score():
    expected = -5001 * np.log(2) - special.betaln(5000, 1) - np.log(5000)
    assert summary([1, 5000])[2] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("alpha", [(2, 2, 1), (1.2, 3.0, 2.6, 0.4), (7, 1, 3)])
def test_dirichlet_gains_agree_with_quadrature(alpha):
    def h(alpha):
        top, *rest = sorted(alpha, reverse=True)
        return integrate.quad(
            lambda x: stats.gamma.pdf(x, top) * special.gammainc(rest, x).prod(), 0, np.inf
        )[0]

    gains = np.array([h(alpha + label) - h(alpha) for label in np.eye(len(alpha))])
    expected = 1 - h(alpha), np.average(gains, weights=alpha), np.log(gains.max())
    assert_allclose(summary(alpha), expected, atol=1e-7)


@given(st.floats(-50, 50), st.floats(-8, 12), st.booleans())
def test_the_laplace_step_solves_its_equation(mean, log_variance, label):
    variance = 10**log_variance
    t, _ = laplace_step(mean, variance, int(label))
    sign = 2 * label - 1
    assert sign * t == pytest.approx(special.expit(-sign * (mean + t * variance)), rel=1e-8)


def test_the_gaussian_belief_agrees_with_a_general_optimiser():
    env = gym.make("ContextualCoin-v0", n_items=6, n_features=3, budget=20)
    unpack = env.unwrapped.problem.unpack
    x = unpack(env.reset(seed=2)[0]).features.astype(float)
    mu, precision = np.zeros(3), np.eye(3)
    for step in range(20):
        obs, _, _, _, info = env.step(step % 6)
        row, sign = x[step % 6], 2 * info["label"] - 1

        def loss(w, mu=mu, precision=precision, row=row, sign=sign):
            return (w - mu) @ precision @ (w - mu) / 2 - special.log_expit(sign * row @ w)

        mu = optimize.minimize(loss, mu, tol=1e-10).x
        s = special.expit(row @ mu)
        precision = precision + s * (1 - s) * np.outer(row, row)
        variance = np.einsum("id,de,ie->i", x, np.linalg.inv(precision), x)
        assert_allclose([unpack(obs).mean, unpack(obs).variance], [x @ mu, variance], atol=1e-5)
        sure = special.ndtr(np.abs(x @ mu) / np.sqrt(variance))
        assert info["expected_accuracy"] == pytest.approx(sure.mean(), abs=1e-5)


def test_the_covariance_stays_positive_definite():
    features = np.vstack([np.eye(3), [[30, 30, 0], [30, 30.001, 0], [0.1, -2, 5]]])
    env = gym.make("ContextualCoin-v0", features=features, budget=100_000).unwrapped
    env.reset(seed=0)
    precision, root = np.eye(3), env._engine.belief.roots[0][:, :3]
    for item in np.random.default_rng(0).integers(3, 6, 100_000):
        env.step(item)
        s, x = (
            special.expit(env._engine.belief.mean[0, item]),
            features[item].astype("f4").astype(float),
        )
        precision += s * (1 - s) * np.outer(x, x)
    assert np.linalg.eigvalsh(root.T @ root).min() > 0
    assert_allclose(root.T @ root @ precision, np.eye(3), atol=1e-6)
