import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from crowd_env import aggregate, load_dataset
from crowd_lab.jobs.audit.calibration import recalibrate
from crowd_lab.jobs.audit.intervals import SampledMean, checks_to_halve, urn_quantile


def intervals(predictions, outcomes, size, repeats):
    """Estimate, low and high from each of many random samples."""
    generator = np.random.default_rng(0)
    samples = (generator.choice(len(outcomes), size, replace=False) for _ in range(repeats))
    return np.array([SampledMean(predictions, s, outcomes[s]).estimate() for s in samples]).T


def calibration_error(confidence, right):
    bins = np.minimum((10 * confidence).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


@pytest.mark.parametrize(("found", "size"), [(0, 50), (1, 50), (3, 50), (40, 100), (297, 300)])
def test_without_predictions_it_is_clopper_and_pearsons(found, size):
    mean = SampledMean(np.zeros(1_000_000), np.arange(size), np.arange(size) < found)
    exact = stats.binomtest(found, size).proportion_ci(method="exact")
    assert mean.estimate() == pytest.approx((found / size, *exact), abs=1e-3)


@pytest.mark.parametrize("probability", [0.025, 0.975])
def test_the_urns_quantile_matches_simulation(probability):
    generator = np.random.default_rng(0)
    values, weights = np.array([-0.9, -0.05, 0.1, 1]), np.array([2, 30, 20, 4])
    sums = generator.multinomial(60, generator.dirichlet(weights, 100_000)) @ values
    expected = np.quantile(sums, probability)
    assert urn_quantile(values, weights, 60, probability) == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize(
    ("share", "hits", "false_alarms", "size"),
    [(0.06, 0.8, 0.01, 50), (0.01, 0.0, 0.0, 100), (0.06, 0.9, 0.25, 50), (0.5, 0.1, 0.9, 300)],
)
def test_it_covers_rare_classes_and_confidently_wrong_predictions(share, hits, false_alarms, size):
    generator = np.random.default_rng(1)
    outcomes = generator.random(3000) < share
    predicted = generator.random(3000) < np.where(outcomes, hits, false_alarms)
    estimate, low, high = intervals(0.001 + 0.99 * predicted, outcomes, size, 300)
    assert np.mean((low <= outcomes.mean()) & (outcomes.mean() <= high)) >= 0.93
    assert estimate.mean() == pytest.approx(outcomes.mean(), abs=0.01)
    _, alone_low, alone_high = intervals(np.zeros(3000), outcomes, size, 100)
    assert np.mean(high - low) < 1.2 * np.mean(alone_high - alone_low)


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=30), st.data())
def test_an_interval_holds_its_estimate_and_only_possible_values(items, data):
    predictions, outcomes = map(np.array, zip(*items))
    size = data.draw(st.integers(1, len(items)))
    mean = SampledMean(predictions, np.arange(size), outcomes[:size])
    (estimate, low, high), found, n = mean.estimate(), outcomes[:size].sum(), len(items)
    assert found / n <= low <= estimate + 1e-6 <= high + 2e-6 <= (found + n - size) / n + 2e-6
    assert 0 <= checks_to_halve([mean]) <= n - size


@pytest.mark.parametrize("n_items", [400, 100_000])
def test_the_advised_checks_halve_the_interval(n_items):
    generator = np.random.default_rng(2)
    predictions = generator.random(n_items)
    outcomes = generator.random(n_items) < predictions
    more = checks_to_halve([SampledMean(predictions, np.arange(100), outcomes[:100])])
    before, after = (intervals(predictions, outcomes, n, 30) for n in (100, 100 + more))
    assert np.mean(after[2] - after[1]) / np.mean(before[2] - before[1]) == pytest.approx(0.5, 0.1)


def test_recalibration_undoes_overconfidence():
    generator = np.random.default_rng(3)
    true = generator.uniform(0.4, 0.95, 20_000)
    right, claimed = generator.random(20_000) < true, expit(2 * logit(true) + 1.5)
    assert recalibrate(claimed, np.arange(10_000), right[:10_000]) == pytest.approx(true, abs=0.03)


def test_a_sample_without_errors_does_not_make_confidence_certain():
    found = recalibrate(np.linspace(0.6, 0.9, 100), np.arange(20), np.ones(20, bool))
    assert 0.85 < found.min() < found.max() < 0.999


@pytest.mark.parametrize("name", ["rte", "dog", "fact_eval"])
def test_on_real_labels(real_data, name):
    table = load_dataset(real_data / name)
    result, known = aggregate(table), table.truth >= 0
    truth, probabilities = table.truth[known], result.probabilities[known]
    right, confidence = result.labels[known] == table.classes[truth], result.confidence[known]
    rarest = np.bincount(truth).argmin()
    for predictions, outcomes in (confidence, right), (probabilities[:, rarest], truth == rarest):
        _, low, high = intervals(predictions, outcomes, 50, 300)
        assert np.mean((low <= outcomes.mean()) & (outcomes.mean() <= high)) >= 0.93
    samples = np.random.default_rng(0).random((40, len(truth))).argsort()[:, :100]
    errors = [calibration_error(recalibrate(confidence, s, right[s]), right) for s in samples]
    assert np.mean(errors) < 0.07
    if name == "rte":
        _, low, high = intervals(probabilities[:, 1], truth == 1, 300, 50)
        assert np.mean(high - low) < 0.7 * 2 * 1.96 * np.sqrt(0.25 / 300 * (1 - 300 / 800))
