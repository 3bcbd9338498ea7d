"""The priors of `bayes-ds`, which are learned from the answers (empirical Bayes)."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.jit import inline, jit

# Indices of the hyperparameters. A strength is a prior's sum of pseudo-counts, in answers.
CONFUSION_STRENGTH = 0  # of the Dirichlet prior on a confusion row; if huge, the one-coin model
ACCURACY_STRENGTH = 1  # of the Beta prior on a worker's accuracy
ACCURACY_ODDS = 2  # that a new worker is right about an easy item
HARD_ODDS = 3  # that an item is hard

# Each hyperparameter has a log-normal hyperprior, and bounds. For ACCURACY_ODDS the median and the
# lower bound are odds of knowing the class against guessing it; see `_for_classes`.
_MEDIAN = (20.0, 8.0, 1.5, 1 / 9)
_PRECISION = (1.0, 1.0, 2.0, 1.0)
_LOWEST = (0.5, 1.0, 0.05, 1e-3)
_HIGHEST = (1e4, 1e4, 1e4, 1.0)
_LARGEST_STEP = 0.5  # of Fisher scoring, in logs
_MIN_POPULATION_STRENGTH = 2.0  # answers per row of the population's confusion matrix
_MIN_CLASS_STRENGTH = 5.0  # items per class

HARD_ITEM_NOISE = 0.7  # the default of `Priors.hard_item_noise`


class Priors(NamedTuple):
    """The arrays are updated in place during a fit."""

    hyperparameters: np.ndarray
    population_confusion: np.ndarray
    """The confusion matrix of all workers together on easy items: answer by true class."""
    population_odds: np.ndarray
    """One number: the odds of a right answer under `population_confusion`."""
    class_prior: np.ndarray
    hard_item_noise: float
    """The probability that a worker perceives a hard item's class as a draw from `class_prior`."""


class Gradients(NamedTuple):
    """Derivatives of the log marginal likelihood with respect to each hyperparameter's log."""

    gradient: np.ndarray
    information: np.ndarray
    """The empirical Fisher information: the sum of each observation's squared gradient."""


@inline
def odds_to_probability(odds: float) -> float:
    return odds / (1 + odds)


@inline
def _for_classes(index: int, value: float, n_classes: int) -> float:
    """A constant above as a hyperparameter. A guess is right with probability 1 / `n_classes`."""
    return (value * n_classes + 1) / (n_classes - 1) if index == ACCURACY_ODDS else value


def allocate_priors(n_classes: int, hard_item_noise: float) -> Priors:
    """Uninitialised priors, for `reset_priors` to fill."""
    confusion = np.empty((n_classes, n_classes))
    return Priors(np.empty(4), confusion, np.empty(1), np.empty(n_classes), hard_item_noise)


@jit
def reset_priors(priors: Priors) -> None:
    """A uniform class prior, uniform errors, and the hyperpriors' medians."""
    n_classes = len(priors.class_prior)
    for index in range(len(priors.hyperparameters)):
        priors.hyperparameters[index] = _for_classes(index, _MEDIAN[index], n_classes)
    priors.class_prior[:] = 1 / n_classes
    update_population_confusion(priors, np.zeros((n_classes, n_classes)))


@inline
def add_gradient(gradients: Gradients, index: int, gradient: float) -> None:
    """Add one observation's gradient for the hyperparameter `index`."""
    gradients.gradient[index] += gradient
    gradients.information[index] += gradient * gradient


@jit
def fisher_scoring_step(priors: Priors, gradients: Gradients, index: int) -> float:
    """Move a hyperparameter's log by gradient / information, both with the hyperprior's part.

    The information is the outer product of gradients (Berndt, Hall, Hall and Hausman 1974).
    Clears the gradient, and returns the size of the step.
    """
    n_classes, old = len(priors.class_prior), priors.hyperparameters[index]
    penalty = _PRECISION[index] * math.log(old / _for_classes(index, _MEDIAN[index], n_classes))
    information = gradients.information[index] + _PRECISION[index]
    step = (gradients.gradient[index] - penalty) / information
    new = old * math.exp(min(max(step, -_LARGEST_STEP), _LARGEST_STEP))
    new = min(max(new, _for_classes(index, _LOWEST[index], n_classes)), _HIGHEST[index])
    priors.hyperparameters[index] = new
    gradients.gradient[index] = gradients.information[index] = 0.0
    return abs(math.log(new / old))


@inline
def _dirichlet_strength(chi_square: float, degrees_of_freedom: int, count: float) -> float:
    """The moment estimate of a Dirichlet-multinomial's strength s from `count` draws.

    Pearson's statistic has a mean of about (1 + count / s) per degree of freedom (Mosimann 1962).
    """
    return count / max(chi_square / degrees_of_freedom - 1, 1e-6)


@jit
def update_population_confusion(priors: Priors, counts: np.ndarray) -> None:
    """The posterior mean given `counts`, answer by class, shrunk towards uniform errors."""
    n_classes = len(priors.class_prior)
    totals, total, right = np.zeros(n_classes), 0.0, 0.0
    for label in range(n_classes):
        right += counts[label, label]
        for k in range(n_classes):
            totals[k] += counts[label, k]
            total += counts[label, k]
    prior_accuracy = odds_to_probability(priors.hyperparameters[ACCURACY_ODDS])
    right += _MIN_POPULATION_STRENGTH * prior_accuracy
    accuracy = right / (total + _MIN_POPULATION_STRENGTH)
    each_error, chi_square = (1 - accuracy) / (n_classes - 1), 0.0
    for label in range(n_classes):
        for k in range(n_classes):
            expected = totals[k] * (accuracy if k == label else each_error)
            chi_square += (counts[label, k] - expected) ** 2 / (expected + 1e-12)
    strength = _MIN_POPULATION_STRENGTH + _dirichlet_strength(
        chi_square, n_classes * (n_classes - 1) - 1, total / n_classes
    )
    for label in range(n_classes):
        for k in range(n_classes):
            smoothed = counts[label, k] + strength * (accuracy if k == label else each_error)
            priors.population_confusion[label, k] = smoothed / (totals[k] + strength)
    priors.population_odds[0] = accuracy / (1 - accuracy)


@jit
def update_class_prior(priors: Priors, class_counts: np.ndarray, label_shares: np.ndarray) -> None:
    """The posterior mean given the expected `class_counts`, shrunk towards the uniform.

    Workers name an item's class at least as often as a guess would, so a class's share is capped
    at `n_classes` times its share of the answers. Without the cap, a class that is hardly ever
    answered would absorb the contested items.
    """
    n_classes, n_items, total, chi_square = len(class_counts), 0.0, 1e-12, 0.0
    for k in range(n_classes):
        n_items += class_counts[k]
    for k in range(n_classes):
        class_counts[k] = min(class_counts[k], n_classes * label_shares[k] * n_items)
        total += class_counts[k]
    for k in range(n_classes):
        chi_square += (class_counts[k] - total / n_classes) ** 2 / (total / n_classes)
    strength = _dirichlet_strength(chi_square, n_classes - 1, total)
    pseudo_count = _MIN_CLASS_STRENGTH + strength / n_classes
    for k in range(n_classes):
        smoothed = class_counts[k] + pseudo_count
        priors.class_prior[k] = smoothed / (total + n_classes * pseudo_count)
