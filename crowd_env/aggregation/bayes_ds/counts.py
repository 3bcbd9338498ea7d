"""Workers' expected counts in `bayes-ds`, and the posterior predictive of their next answer."""

from typing import NamedTuple

import numpy as np

from crowd_env.aggregation.bayes_ds.priors import (
    ACCURACY_ODDS,
    ACCURACY_STRENGTH,
    CONFUSION_STRENGTH,
    Gradients,
    Priors,
    add_gradient,
    odds_to_probability,
)
from crowd_env.jit import inline

MAX_MATRIX_CELLS = 2**24  # of all workers' own confusion counts: 128 MB


class WorkerCounts(NamedTuple):
    """The sufficient statistics: expected counts of answers about easy items."""

    matrix_index: np.ndarray
    """Each worker's index in `confusion` and `totals`. Matrix 0 stays zero, for those with none."""
    confusion: np.ndarray
    """Matrix by answer by true class."""
    totals: np.ndarray
    """Matrix by true class."""
    right: np.ndarray
    wrong: np.ndarray


def allocate_counts(workload: np.ndarray, n_classes: int) -> WorkerCounts:
    """Zero counts. Past `MAX_MATRIX_CELLS`, the workers with the most `workload` get matrices."""
    n_workers = len(workload)
    n_matrices = min(n_workers, MAX_MATRIX_CELLS // n_classes**2)
    busiest = np.sort(np.argsort(-workload, kind="stable")[:n_matrices])
    matrix_index = np.zeros(n_workers, np.uint32)
    matrix_index[busiest] = np.arange(1, n_matrices + 1)
    confusion = np.zeros((n_matrices + 1, n_classes, n_classes))
    totals = np.zeros((n_matrices + 1, n_classes))
    return WorkerCounts(matrix_index, confusion, totals, np.zeros(n_workers), np.zeros(n_workers))


@inline
def clear_counts(counts: WorkerCounts) -> None:
    counts.confusion[:] = counts.totals[:] = counts.right[:] = counts.wrong[:] = 0.0


@inline
def add_answer(
    counts: WorkerCounts, worker: int, label: int, posterior: np.ndarray, weight: float
) -> None:
    """Count an answer about an item with this class `posterior`. A negative weight removes it."""
    matrix, total = counts.matrix_index[worker], 0.0
    matrix_weight = weight if matrix > 0 else 0.0
    for k in range(len(posterior)):
        counts.confusion[matrix, label, k] += matrix_weight * posterior[k]
        counts.totals[matrix, k] += matrix_weight * posterior[k]
        total += posterior[k]
    counts.right[worker] += weight * posterior[label]
    counts.wrong[worker] += weight * (total - posterior[label])


@inline
def _accuracy_posterior(counts: WorkerCounts, priors: Priors, worker: int) -> tuple[float, float]:
    """The parameters of the Beta posterior on a worker's accuracy."""
    strength = priors.hyperparameters[ACCURACY_STRENGTH]
    mean = odds_to_probability(priors.hyperparameters[ACCURACY_ODDS])
    return counts.right[worker] + strength * mean, counts.wrong[worker] + strength * (1 - mean)


@inline
def _prior_mean(priors: Priors, odds_ratio: float, label: int, k: int) -> tuple[float, float]:
    """The population's P(label | class k), with the odds of a right answer times `odds_ratio`.

    It is returned as a numerator and a denominator, which saves the caller a division.
    """
    numerator = priors.population_confusion[label, k] * (odds_ratio if k == label else 1.0)
    return numerator, 1 + priors.population_confusion[k, k] * (odds_ratio - 1)


@inline
def answer_likelihood(
    counts: WorkerCounts, priors: Priors, worker: int, label: int, out: np.ndarray
) -> float:
    """Fill `out[k]` with P(label | class k, easy item), and return its mean under the class prior.

    This is the Dirichlet-multinomial predictive (count + s * prior mean) / (total + s), on
    expected counts as in CVB0 (Asuncion, Welling, Smyth and Teh 2009).
    """
    right, wrong = _accuracy_posterior(counts, priors, worker)
    odds_ratio = right / (wrong * priors.population_odds[0])
    matrix, strength = counts.matrix_index[worker], priors.hyperparameters[CONFUSION_STRENGTH]
    marginal = 0.0
    for k in range(len(out)):
        mean, scale = _prior_mean(priors, odds_ratio, label, k)
        count = max(counts.confusion[matrix, label, k], 0.0)  # removals can round below zero
        total = counts.totals[matrix, k]
        out[k] = (count * scale + strength * mean) / ((total + strength) * scale)
        marginal += priors.class_prior[k] * out[k]
    return marginal


@inline
def with_noise(likelihood: float, marginal: float, noise: float) -> float:
    """An answer's likelihood if, with probability `noise`, the worker perceives a random class."""
    return likelihood + noise * (marginal - likelihood)


@inline
def add_population_counts(
    counts: WorkerCounts,
    priors: Priors,
    worker: int,
    label: int,
    posterior: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the share of an answer that is due to the prior, not the worker's own counts.

    These are the expected table counts of a hierarchical Dirichlet model (Teh, Jordan, Beal and
    Blei 2006). They grow slowly with a worker's answers, so one busy worker cannot dominate.
    """
    right, wrong = _accuracy_posterior(counts, priors, worker)
    odds_ratio = right / (wrong * priors.population_odds[0])
    matrix, strength = counts.matrix_index[worker], priors.hyperparameters[CONFUSION_STRENGTH]
    for k in range(len(posterior)):
        mean, scale = _prior_mean(priors, odds_ratio, label, k)
        count = max(counts.confusion[matrix, label, k], 0.0)
        out[label, k] += posterior[k] * strength * mean / (count * scale + strength * mean)


@inline
def add_answer_gradients(
    counts: WorkerCounts,
    priors: Priors,
    worker: int,
    label: int,
    posterior: np.ndarray,
    gradients: Gradients,
) -> None:
    """Add the gradients of log `answer_likelihood`, averaged over the item's class `posterior`."""
    right, wrong = _accuracy_posterior(counts, priors, worker)
    odds_ratio = right / (wrong * priors.population_odds[0])
    matrix, strength = counts.matrix_index[worker], priors.hyperparameters[CONFUSION_STRENGTH]
    by_strength = by_odds = 0.0
    for k in range(len(posterior)):
        mean, scale = _prior_mean(priors, odds_ratio, label, k)
        count, total = counts.confusion[matrix, label, k], counts.totals[matrix, k]
        prior_share = strength * mean / (count * scale + strength * mean)
        by_strength += posterior[k] * (prior_share - strength / (total + strength))
        prior_accuracy = priors.population_confusion[k, k] * odds_ratio / scale
        by_odds += posterior[k] * prior_share * ((k == label) - prior_accuracy)
    accuracy = odds_to_probability(priors.hyperparameters[ACCURACY_ODDS])
    by_odds *= priors.hyperparameters[ACCURACY_STRENGTH]
    by_accuracy = by_odds * accuracy * (1 - accuracy) * (1 / right + 1 / wrong)
    by_accuracy_strength = by_odds * (accuracy / right - (1 - accuracy) / wrong)
    add_gradient(gradients, CONFUSION_STRENGTH, by_strength)
    add_gradient(gradients, ACCURACY_STRENGTH, by_accuracy_strength)
    add_gradient(gradients, ACCURACY_ODDS, by_accuracy)
