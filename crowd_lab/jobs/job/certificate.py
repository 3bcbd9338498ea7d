"""The test behind a certificate. docs/certificate.md has its proof."""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from scipy.special import pdtr
from scipy.stats import hypergeom

RISK = 0.05  # that the guarantee fails
DESIGNS, POINTS = 40, 200  # samples that are compared, and the places at which each is weighed


def most_errors(max_error: float, n_items: int) -> int:
    return math.floor(Decimal(str(max_error)) * n_items)


def _is_safe(found: np.ndarray, n_items: int, errors: int, draws: np.ndarray | int) -> np.ndarray:
    """Whether, of the first errors that are too many, at most `found` are rarely drawn."""
    return hypergeom.cdf(found, n_items, errors + 1 + found, draws) <= RISK


def allowed_finds(n_items: int, errors: int, draws: int) -> int:
    """How many errors a sample of `draws` may find among the accepted items, so that at most
    `errors` others remain there. It is -1 where the sample is too small to accept any."""
    if n_items - draws <= errors:
        return draws
    # More than the sample's share of the errors is never safe.
    found = np.arange(min(draws, (errors + 1) * draws // (n_items - draws) + 1))
    return int(found[_is_safe(found, n_items, errors, draws)].max(initial=-1))


def least_draws(found: np.ndarray, n_items: int, errors: int) -> np.ndarray:
    """The smallest sample that allows each number of finds."""
    low, high = np.zeros_like(found), np.full_like(found, max(n_items - errors, 0))
    while (low < high).any():
        middle = (low + high) // 2
        safe = _is_safe(found, n_items, errors, middle) | (low == high)
        low, high = np.where(safe, low, middle + 1), np.where(safe, middle, high)
    return high


def best_sample(doubt: np.ndarray, errors: int) -> tuple[int, float]:
    """The sample's size that spares the expert most items, and about how many that is.

    `doubt` is each item's chance of a wrong label, surest first. It may be well off, so the
    choice also weighs a model that is too sure, and one that is too unsure.
    """
    n_items = len(doubt)
    if n_items <= errors:
        return 0, n_items
    found = np.unique(np.geomspace(1, errors + 1, DESIGNS).astype(int)) - 1
    draws = least_draws(found, n_items, errors)
    places = ((np.arange(POINTS) + 0.5) * n_items / POINTS).astype(int)
    doubts = np.array([doubt, doubt, doubt / 2, doubt + errors / n_items / 2])
    wrong, share = doubts.cumsum(axis=1)[:, places].ravel(), draws / n_items
    spared = (n_items - draws) * pdtr(found[:, None], share[:, None] * wrong).mean(axis=1)
    return int(draws[spared.argmax()]), float(spared.max())


class Certificate(NamedTuple):
    """The items that the expert had not seen, frozen with their labels, surest first."""

    item: np.ndarray
    label: np.ndarray
    drawn: np.ndarray
    allowed: np.ndarray
    """The number from `allowed_finds`."""

    def errors(self, trusted: np.ndarray) -> np.ndarray:
        """The places of the errors that the sample has found so far."""
        seen = trusted[self.item]
        return np.flatnonzero(self.drawn & (seen >= 0) & (seen != self.label))

    def accepted(self, trusted: np.ndarray) -> np.ndarray:
        """The items that keep their label unseen, unless the sample finds more errors."""
        ends = np.concatenate([[0], self.errors(trusted), [len(self.item)]])
        end = ends[min(int(self.allowed) + 1, len(ends) - 1)]
        return self.item[:end][~self.drawn[:end]]

    def waiting(self, trusted: np.ndarray) -> np.ndarray:
        """The items that the expert has yet to label. With none, the job is certified."""
        return np.setdiff1d(np.flatnonzero(trusted < 0), self.accepted(trusted))


def freeze(
    item: np.ndarray, label: np.ndarray, doubt: np.ndarray, errors: int, rng: np.random.Generator
) -> Certificate:
    """Put the items in order, with ties at random, and draw the sample."""
    order = np.lexsort((rng.random(len(item)), doubt))
    draws, _ = best_sample(doubt[order], errors)
    allowed = np.array(allowed_finds(len(item), errors, draws))
    return Certificate(item[order], label[order], rng.permutation(len(item)) < draws, allowed)
