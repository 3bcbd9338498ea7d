"""One coin that may be tossed up to n times at a price each: behind `gittins` and the bound.

The paper's W(a, b, n) is h(I(a, b)) plus the gain that `best_stop` finds, less the price of its
tosses. Summing R, which is exactly zero in most states, avoids differences of nearly equal I.
"""

import math

import numpy as np

from crowd_env.jit import subroutine
from crowd_env.models.coins.belief import expected_gain

GAIN, TOSSES = range(2)  # the rows of a scratch array


@subroutine
def fill_rewards(a: float, b: float, rewards: np.ndarray) -> None:
    """R of the only two states after n tosses that can be within 1 of a tie, for each row n."""
    for n in range(len(rewards)):
        for side in range(2):
            ones = math.floor((n + b - a) / 2) + side
            rewards[n, side] = expected_gain(a + ones, b + n - ones) if 0 <= ones <= n else 0.0


@subroutine
def best_stop(
    a: float, b: float, price: float, rewards: np.ndarray, scratch: np.ndarray
) -> tuple[float, float]:
    """The expected gain and tosses of tossing once, and on for as long as that pays.

    `scratch[GAIN, k]` must hold what it is worth to end with k ones after all the tosses.
    """
    gains, tosses = scratch[GAIN], scratch[TOSSES]
    tosses[:] = 0.0
    for n in range(len(rewards) - 1, -1, -1):
        share, near = 1 / (a + b + n), math.floor((n + b - a) / 2)
        for ones in range(n + 1):
            up = (a + ones) * share
            gain = up * gains[ones + 1] + (1 - up) * gains[ones]
            gain += rewards[n, 0] * (ones == near) + rewards[n, 1] * (ones == near + 1)
            count = 1 + up * tosses[ones + 1] + (1 - up) * tosses[ones]
            pays = (gain > price * count) | (n == 0)
            gains[ones], tosses[ones] = gain * pays, count * pays
    return gains[0], tosses[0]
