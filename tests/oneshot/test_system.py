import numpy as np
import pytest

from crowd_env import InputError
from crowd_lab.oneshot import SimulatedCrowd, budget_optimal, compare, design, doubling, laws
from crowd_lab.oneshot.system import agreement_needed, majority_of


class Billed:
    """A crowd that records what it was asked."""

    def __init__(self, n_items, q, seed=0):
        self.crowd, self.calls = SimulatedCrowd(n_items, q, seed=seed), []

    def __call__(self, batches):
        self.calls.append(batches)
        return self.crowd(batches)


def test_the_system_asks_once_with_independent_graphs():
    platform = Billed(200, 0.5)
    outcome = budget_optimal(platform, 200, degree=8, groups=3)
    [batches] = platform.calls
    assert batches.shape == (600, 8)
    assert len(np.unique(batches, axis=0)) == 600
    assert (np.bincount(batches.ravel()) == outcome.labels_per_task).all()
    assert (outcome.labels == platform.crowd.truth).mean() > 0.99


def test_groups_err_independently():
    result = compare(1000, 8, 0.3, groups=3, aggregators=[], trials=30)
    expected = laws.vote_error(3, laws.low_rank_error(8, 0.3))
    assert result["rows"][0]["error"] == pytest.approx(expected, rel=0.12)
    assert result["oracle_bound"] == pytest.approx(0.7**24 / 2)


def test_groups_vote_and_confidence_only_breaks_ties():
    assert majority_of(np.array([[0.1], [0.1], [-1]])).tolist() == [1]
    assert majority_of(np.array([[0.1, 0.9], [-0.9, -0.1]])).tolist() == [0, 1]


@pytest.mark.parametrize("q", [0.1, 0.17, 0.26, 0.45, 0.6])
@pytest.mark.parametrize(("n_items", "target"), [(150, 0.3), (600, 0.05), (1000, 0.005)])
def test_doubling_meets_the_target_at_a_constant_multiple_of_the_cost(n_items, q, target):
    errors = []
    for seed in range(3):
        platform = Billed(n_items, q, seed)
        outcome = doubling(platform, n_items, target, seed=seed)
        assert not outcome.capped
        assert outcome.labels_per_task * n_items == sum(call.size for call in platform.calls)
        assert outcome.labels_per_task <= 10 * design(q, target, n_items).labels_per_task + 10
        errors.append((outcome.labels != platform.crowd.truth).mean())
    assert np.mean(errors) <= target


@pytest.mark.parametrize("target", [0.01, 0.3, 0.49])
def test_spammers_alone_run_into_the_cap(target):
    outcome = doubling(SimulatedCrowd(100, 1e-12), 100, target, max_cost=300)
    assert outcome.capped
    assert 0 < outcome.labels_per_task <= 300


def test_the_agreement_is_the_papers_for_small_errors_and_beyond_luck_otherwise():
    assert agreement_needed(1000, 0.001) == 999
    assert agreement_needed(1000, 0.45) == 564
    assert agreement_needed(5, 0.2) == 5


def test_a_cap_below_the_first_round_buys_nothing():
    platform = Billed(100, 0.3)
    with pytest.raises(InputError, match="past the cap of 5"):
        doubling(platform, 100, 0.01, max_cost=5)
    assert platform.calls == []


@pytest.mark.parametrize("ask", [lambda batches: batches % 3, lambda batches: batches[:1] % 2])
def test_answers_of_the_wrong_kind_are_refused(ask):
    with pytest.raises(InputError, match="two classes"):
        budget_optimal(ask, 10, 3, 1)
