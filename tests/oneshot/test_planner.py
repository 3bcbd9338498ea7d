import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import InputError
from crowd_lab.oneshot import compare, design, laws, plan


@pytest.mark.parametrize("degree", range(1, 8))
def test_the_majority_law_is_a_sum_over_all_answers(degree):
    expected = 0
    for answers in itertools.product([0.65, 0.35], repeat=degree):
        wrong = answers.count(0.35)
        expected += math.prod(answers) * (0.5 if 2 * wrong == degree else 2 * wrong > degree)
    assert laws.majority_error(degree, 0.3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n_items", "degree", "q"), [(800, 20, 0.15), (300, 8, 0.35), (800, 4, 0.7)]
)
def test_the_laws_predict_simulations(n_items, degree, q):
    result = compare(n_items, degree, q, aggregators=["low-rank", "one-coin"], trials=60)
    spectral, one_coin = (row["error"] for row in result["rows"])
    assert spectral == pytest.approx(laws.low_rank_error(degree, q, n_items), rel=0.1)
    assert one_coin == pytest.approx(laws.one_coin_error(degree, q, n_items), rel=0.25)


@given(st.floats(0.01, 1), st.floats(1e-9, 0.499), st.none() | st.integers(1, 10_000))
def test_a_plan_is_the_least_that_reaches_the_target(q, target, n_items):
    planned = plan(q, target, n_items)
    assert all(cost is None or cost >= planned["oracle"] for cost in planned.values())
    assert planned["budget-optimal"] <= planned["majority"]
    votes = planned["majority"]
    assert laws.majority_error(votes, q) <= target
    assert votes == 1 or laws.majority_error(votes - 1, q) > target
    degree, groups = design(q, target, n_items)
    assert groups % 2 == 1
    assert degree <= min(n_items or math.inf, math.ceil(8 / q))


def test_costs_follow_the_two_scaling_laws():
    base, weaker, surer = plan(0.04, 1e-12), plan(0.01, 1e-12), plan(0.04, 1e-24)
    for method, power in [("majority", 2), ("budget-optimal", 1), ("low-rank", 1), ("oracle", 1)]:
        assert weaker[method] / base[method] == pytest.approx(4**power, rel=0.05)
        assert surer[method] / base[method] == pytest.approx(2, rel=0.1)


def test_the_extremes_of_q():
    assert set(plan(1, 1e-6).values()) == {1}
    assert set(plan(1e-300, 0.01, 100).values()) == {None}
    far = plan(0.001, 1e-300)
    assert far["low-rank"] >= far["oracle"]
    assert plan(0.1, 0.001, n_items=20)["low-rank"] is None


@pytest.mark.parametrize(
    ("q", "target"), [(0, 0.1), (1.1, 0.1), (math.nan, 0.1), (0.3, 0), (0.3, 0.5), (0.3, "small")]
)
def test_values_out_of_range_are_refused(q, target):
    with pytest.raises(InputError, match=r"must be a number in \(0, "):
        plan(q, target)
