"""Which of several Gamma variables is the largest: the integrals behind a Dirichlet belief.

With f and F the density and distribution of each class's Gamma, P the product of all F, and
w = x f / F, integration over log x gives

    I_c  = integral of P w_c        the chance that class c is the largest,
    S_ck = integral of P w_c w_k    a label for class k takes S_ck / alpha_k from I_c.

The integrands are smooth and fall off fast, so the trapezoid rule is exact to rounding. Sums are
kept relative to the integrand's peak, so that nothing underflows however far the leader is ahead.
"""

import math

import numpy as np

from crowd_env.jit import exp, inline, lgamma, log, subroutine

# Rows of the table that `integrate` fills. Columns are the classes, largest alpha first.
ALPHA, LOG_GAMMA, LOG_W, CHANCE, WITH_LEADER, WITH_ALL = range(6)
ROWS = 6


@subroutine
def _log_cdf(alpha: float, x: float, log_xf: float) -> float:
    """log F(x) of Gamma(alpha), given log(x f(x)): DLMF 8.7.1 below the mean, 8.9.2 above it."""
    if x < alpha + 10:
        term = total = 1 / alpha
        while term > 1e-17 * total:
            alpha += 1
            term *= x / alpha
            total += term
        return log_xf + log(total)
    base = x + 1 - alpha
    upper, lower, fraction = 1e300, 1 / base, 1 / base
    for n in range(1, 100_000):
        base += 2
        lower = 1 / (base - n * (n - alpha) * lower)
        upper = base - n * (n - alpha) / upper
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return math.log1p(-exp(log_xf) * fraction)


@subroutine
def _node(table: np.ndarray, log_x: float) -> float:
    """Fill in log w at one point. Returns log(P w) of the runner-up."""
    x, log_p, log_cdf, log_xf = exp(log_x), 0.0, 0.0, 0.0
    for c in range(table.shape[1]):
        alpha = table[ALPHA, c]
        if c == 0 or alpha != table[ALPHA, c - 1]:
            log_xf = alpha * log_x - x - table[LOG_GAMMA, c]
            log_cdf = _log_cdf(alpha, x, log_xf)
        table[LOG_W, c] = log_xf - log_cdf
        log_p += log_cdf
    return log_p + table[LOG_W, 1]


@inline
def _add(table: np.ndarray, weight: float) -> None:
    """Add the node that `_node` filled in to the sums. `weight` is P w of the runner-up."""
    leader, runner_up, rest = exp(table[LOG_W, 0]), table[LOG_W, 1], 0.0
    for c in range(1, table.shape[1]):
        table[LOG_W, c] = exp(table[LOG_W, c] - runner_up)
        rest += table[LOG_W, c]
    scale = exp(runner_up)
    for c in range(1, table.shape[1]):
        own = table[LOG_W, c]
        table[CHANCE, c] += weight * own
        table[WITH_LEADER, c] += weight * own * leader
        table[WITH_ALL, c] += weight * own * (leader + scale * (rest - own))


@subroutine
def integrate(table: np.ndarray) -> float:
    """Given `table[ALPHA]` in falling order, fill in I_c, S_c0 and the sum of S_ck over k != c.

    They are filled in for every class but the leader. Returns the log of their common factor.
    """
    n_classes, total = table.shape[1], 0.0
    for c in range(n_classes):
        total += table[ALPHA, c]
        table[LOG_GAMMA, c] = lgamma(table[ALPHA, c])
        table[CHANCE, c] = table[WITH_LEADER, c] = table[WITH_ALL, c] = 0.0
    pair = table[ALPHA, 0] + table[ALPHA, 1]
    crowding = log(n_classes / 2)
    step = 0.6 / math.sqrt((pair + 6) * (1 + crowding * crowding / 2))
    centre = log(max(pair / 2, 1e-3))
    peak, higher = _node(table, centre), _node(table, centre + step)
    while higher > peak:
        centre, peak = centre + step, higher
        higher = _node(table, centre + step)
    for direction in (1, -1):
        log_x = centre if direction == 1 else centre - step
        height = _node(table, log_x) - peak
        while height > -38:
            if log_x < -38:  # from here on, the integrand is a power of x: a geometric series
                _add(table, exp(height) / -math.expm1(-total * step))
                break
            _add(table, exp(height))
            log_x += direction * step
            height = _node(table, log_x) - peak
    return peak + log(step)
