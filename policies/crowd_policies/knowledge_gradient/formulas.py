"""The paper's I, R1, R2 and R, for numbers, for arrays, and inside an index function."""

import numpy as np

from crowd_env.jit import ufunc
from crowd_env.models.coins.belief import chance_positive, expected_gain, gain_if_positive


@ufunc
def I(a: float, b: float) -> float:  # noqa: E743
    """The chance that a Beta(a, b) bias is at least 1/2."""
    return chance_positive(np.float64(a), np.float64(b))


@ufunc
def R1(a: float, b: float) -> float:
    """How much a positive label raises the chance that the item's label is right."""
    return gain_if_positive(np.float64(a), np.float64(b))


@ufunc
def R2(a: float, b: float) -> float:
    """How much a negative label raises the chance that the item's label is right."""
    return gain_if_positive(np.float64(b), np.float64(a))


@ufunc
def R(a: float, b: float) -> float:
    """The expected rise, (a R1 + b R2) / (a + b)."""
    return expected_gain(np.float64(a), np.float64(b))
