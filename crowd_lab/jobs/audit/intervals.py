"""The mean of an outcome over all items, from a prediction for each and a random sample.

The estimate is prediction-powered (Angelopoulos et al. 2023): the predictions, corrected by their
mean residual on the sample. Its usual normal interval covers too rarely when the residuals are
mostly near zero, as for a rare class. So for a share each end comes from a Pólya urn (Ghosh and
Meeden 1997) that holds the sample's residuals and one more, the most extreme that an unchecked item
could have (as in Gaffke 2005). Without predictions and with many items, that is Clopper and
Pearson's interval.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm, pearson3, t

TAIL = 0.025  # on either side of an interval
TRUST_IN_PREDICTIONS = 10  # the prior of the slope, which is 1, counts as this many checked items


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * value for value in self))


def urn_quantile(values: np.ndarray, weights: np.ndarray, draws: int, probability: float) -> float:
    """A quantile of the sum of `draws` from a Pólya urn that holds `weights` of each of `values`.

    The counts are Dirichlet-multinomial, which gives the sum's first three moments exactly. The
    quantile is that of the Pearson type III distribution with those moments.
    """
    strength, mean = weights.sum(), np.average(values, weights=weights)
    second, third = (np.average((values - mean) ** power, weights=weights) for power in (2, 3))
    growth = draws * (draws + strength) / (1 + strength)
    sd = np.sqrt(second * growth)
    if sd < 1e-9:
        return float(draws * mean)
    skewness = third * growth * (2 * draws + strength) / (2 + strength) / sd**3
    return float(pearson3.ppf(probability, skewness, draws * mean, sd))


def regression_slope(
    predictions: np.ndarray, sampled: np.ndarray, outcomes: np.ndarray, most: float = 1
) -> float:
    """The weight of the predictions that gives the least variance, shrunk towards 1.

    This is the power tuning of PPI++ (Angelopoulos, Duchi and Zrnic 2023). It is near 0 for useless
    predictions, which then cost little against the sample alone.
    """
    centred = predictions[sampled] - predictions[sampled].mean()
    prior = TRUST_IN_PREDICTIONS * predictions.var() + 1e-12
    return float(np.clip((centred @ outcomes + prior) / (centred @ centred + prior), 0, most))


class SampledMean:
    """`outcomes` are those of the items at the positions `sampled` of `predictions`."""

    def __init__(self, predictions: np.ndarray, sampled: np.ndarray, outcomes: np.ndarray) -> None:
        fitted = regression_slope(predictions, sampled, outcomes) * predictions
        self.n_items, self.n_checked = len(predictions), len(sampled)
        self._found = int(outcomes.sum())
        self._residuals = outcomes - fitted[sampled]
        self._unchecked_total = fitted.sum() - fitted[sampled].sum()
        self._extremes = -fitted.max(), 1 - fitted.min()

    def _residual_bounds(self, n_checked: int) -> tuple[float, float]:
        """On the sum over the unchecked items, from `n_checked` residuals like the sample's."""
        weights = np.append(np.full(self.n_checked, n_checked / self.n_checked), 1)
        low, high = (
            urn_quantile(np.append(self._residuals, extreme), weights, self.n_items - n_checked, q)
            for extreme, q in zip(self._extremes, (TAIL, 1 - TAIL))
        )
        return low, high

    def estimate(self) -> Estimate:
        """The checked items count as they were found, so the interval closes as all are checked."""
        n_unchecked = self.n_items - self.n_checked
        low, high = self._unchecked_total + np.array(self._residual_bounds(self.n_checked))
        middle = self._unchecked_total + n_unchecked * self._residuals.mean()
        counts = middle, np.floor(min(low, middle) + 1e-6), np.ceil(max(high, middle) - 1e-6)
        shares = (self._found + np.clip(counts, 0, n_unchecked)) / self.n_items
        return Estimate(*shares.tolist())

    def width(self, n_checked: int) -> float:
        """The interval's width with `n_checked` items checked, if their residuals are alike."""
        low, high = self._residual_bounds(n_checked)
        return (high - low) / self.n_items


def checks_to_halve(means: Sequence[SampledMean]) -> int:
    """How many more items to check for every interval to be about half as wide."""
    needed = n_checked = means[0].n_checked
    for mean in means:
        target, sizes = mean.width(n_checked) / 2, range(mean.n_items)
        if mean.width(needed) > target:
            needed = bisect.bisect_left(sizes, True, needed, key=lambda n: mean.width(n) <= target)
    return needed - n_checked


def sampled_share(predictions: np.ndarray, sampled: np.ndarray, outcomes: np.ndarray) -> Estimate:
    """As `SampledMean`, for items of which none may have been checked."""
    if len(sampled):
        return SampledMean(predictions, sampled, outcomes).estimate()
    return Estimate(float(predictions.mean()) if len(predictions) else 0.0, 0.0, 1.0)


def sampled_rating(
    predictions: np.ndarray, sampled: np.ndarray, ratings: np.ndarray, scale: np.ndarray
) -> Estimate:
    """The mean rating, where the sample's `ratings` are among the values of `scale`.

    The urn's extreme residual would span the scale, and make a small group's interval wider than
    its sample's own. So this is Student's interval, with one more residual of the scale's
    variance, and shifted for skewness.
    """
    n_items, n_checked, ends = len(predictions), len(sampled), (scale.min(), scale.max())
    found = np.array([np.delete(predictions, sampled).sum(), -np.inf, np.inf])
    if n_checked > 1:
        fitted = regression_slope(predictions, sampled, ratings, np.inf) * predictions
        residuals = ratings - fitted[sampled]
        centred = residuals - residuals.mean()
        squares = centred @ centred + scale.var()
        error = np.sqrt(squares / (n_checked - 1) * n_items * (n_items - n_checked) / n_checked)
        shift = (centred**3).sum() / squares**1.5 * (2 * norm.ppf(TAIL) ** 2 + 1) / 6
        reach = t.ppf(1 - TAIL, n_checked - 1)
        middle = (n_items - n_checked) * residuals.mean() + np.delete(fitted, sampled).sum()
        found = middle + error * np.array([0, shift - reach, shift + reach])
    unchecked = np.clip(found, *np.multiply(ends, n_items - n_checked))
    return Estimate(*((ratings.sum() + unchecked) / n_items).tolist())


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates, from the two sides of their intervals."""
    gap = first.estimate - second.estimate
    below = math.hypot(first.estimate - first.low, second.high - second.estimate)
    above = math.hypot(first.high - first.estimate, second.estimate - second.low)
    return Estimate(gap, gap - below, gap + above)


def share_of_sum(part: Estimate, rest: Estimate) -> Estimate | None:
    """`part / (part + rest)` for independent counts, or None if both are 0. Its interval has the
    shares r at which `(1 - r) part - r rest` may be 0, as in Fieller's method."""
    if part.estimate + rest.estimate == 0:
        return None
    middle = part.estimate / (part.estimate + rest.estimate)

    def gap(share: float) -> Estimate:
        return difference(part.times(1 - share), rest.times(share))

    def end(side: Callable[[float], float], farthest: float) -> float:
        crosses = side(farthest) * side(middle) < 0
        return brentq(side, farthest, middle) if crosses else middle

    low = end(lambda share: gap(share).low, 0) if part.low else 0.0
    high = end(lambda share: gap(share).high, 1) if rest.low else 1.0
    return Estimate(middle, low, high)
