"""A coin's bias as Beta(a, b): the formulas of Chen, Lin and Zhou (2013, section 3)."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.randomness import fingerprint
from crowd_env.jit import (
    compiled,
    exp,
    inline,
    jit,
    lgamma,
    log,
    natural,
    prefetch,
    record,
    row_of,
    shares,
    subroutine,
)


@inline
def lead(a: float, b: float) -> float:
    """a - b, made whole where only rounding keeps it from being so, as in 2.3 - 1.3."""
    nearest = np.rint(a - b)
    return nearest if abs(a - b - nearest) <= 1e-15 * (a + b) else a - b


@subroutine
def log_g(a: float, b: float) -> float:
    """The log of g = 0.5^(a+b) / B(a, b). A positive label adds g/a to I; a negative takes g/b."""
    return lgamma(a + b) - (lgamma(a) + lgamma(b)) - (a + b) * log(2)


@subroutine
def error_probability(a: float, b: float) -> float:
    """1 - h(I(a, b)), the chance that the likelier label is wrong (DLMF 8.17.22 at x = 1/2)."""
    if lead(a, b) == 0:
        return 0.5
    a, b = max(a, b), min(a, b)
    fraction = (a + 1) / (1 + (a - b) / 2)
    top = bottom = fraction
    for m in range(1, 100_000):
        even = m * (b - m) / (2 * (a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) / (2 * (a + 2 * m) * (a + 2 * m + 1))
        top, bottom = fraction + even * top, 1 + even * bottom
        scale = 1 / (bottom + odd)
        previous, fraction = fraction, (top + odd * fraction) * scale
        top, bottom = top * scale, bottom * scale
        if abs(fraction - previous) < 1e-14 * fraction:
            break
    return min(exp(log_g(a, b)) / a * fraction, 0.5)


@subroutine
def chance_positive(a: float, b: float) -> float:
    """I(a, b), the chance that the bias is at least 1/2."""
    return 1 - error_probability(a, b) if a > b else error_probability(a, b)


@subroutine
def gain_if_positive(a: float, b: float) -> float:
    """R1 = h(I(a+1, b)) - h(I(a, b)). R2 is R1 with a and b swapped."""
    step = exp(log_g(a, b)) / a
    if lead(a, b) >= 0:
        return step
    return -step if lead(a, b) <= -1 else step - (1 - 2 * error_probability(a, b))


@subroutine
def expected_gain(a: float, b: float) -> float:
    """R = (a R1 + b R2) / (a + b): exactly zero where one label cannot change the leader."""
    if abs(lead(a, b)) >= 1:
        return 0.0
    return max(2 * exp(log_g(a, b)) - min(a, b) * (1 - 2 * error_probability(a, b)), 0.0) / (a + b)


@inline
def side_credit(margin: float, truth: int) -> float:
    """What the sign of `margin` earns as a label, where `truth` is 0 or 1."""
    return 0.5 if margin == 0 else 1.0 * ((margin > 0) == (truth == 1))


CACHED = 2**15
GAINS = record(tag="i8", expected="f8", negative="f8", positive="f8")
PRIOR_STATE = record(tag="i8", error="f8")


@subroutine
def _gains(a: float, b: float) -> tuple[float, float, float]:
    return expected_gain(a, b), gain_if_positive(b, a), gain_if_positive(a, b)


@compiled
@shares("prior", "prior_states", "cache")
class BetaBelief(NamedTuple):
    """Independent coins. A state's R, R2 and R1 are computed once, and then looked up."""

    prior: np.ndarray
    """(a, b) for each item, or one row for all."""
    prior_states: np.ndarray
    """For each row of the prior: its hash, and 1 - h(I)."""
    votes: np.ndarray
    """By sub-environment: the negative and positive labels of item 0, then of item 1, ..."""
    cache: np.ndarray

    def parameters(self, env_index: int, item: int) -> tuple[float, float]:
        row, votes = row_of(self.prior, item), self.votes[env_index]
        ones, zeros = votes[natural(2 * item + 1)], votes[natural(2 * item)]
        return self.prior[row, 0] + ones, self.prior[row, 1] + zeros

    def gains(self, env_index: int, item: int) -> Any:
        zeros = np.int64(self.votes[env_index, natural(2 * item)])
        ones = np.int64(self.votes[env_index, natural(2 * item + 1)])
        tag = self.prior_states[row_of(self.prior_states, item)].tag + (2**24 + 131) * ones + zeros
        found = self.cache[tag & (CACHED - 1)]
        if found.tag != tag:
            a, b = self.parameters(env_index, item)
            found.expected, found.negative, found.positive = _gains(a, b)
            found.tag = tag
        return found

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        self.votes[env_index] = 0
        expected = 0.0
        for row in range(len(self.prior_states)):
            expected += 1 - self.prior_states[row].error
        return expected * (self.votes.shape[1] // 2 // len(self.prior_states))

    def prefetch(self, env_index: int, item: int, obs: np.ndarray) -> None:
        prefetch(self.votes, env_index, 2 * item)
        prefetch(obs, env_index, item)
        prefetch(obs, env_index, self.votes.shape[1] // 2 + item)

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        return self.gains(env_index, item).expected

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        gains = self.gains(env_index, item)
        self.votes[env_index, natural(2 * item + label)] += 1
        return label * gains.positive + (1 - label) * gains.negative

    def affected_items(self, item: int) -> tuple[int, int]:
        return item, item + 1

    def credit(self, env_index: int, item: int, truth: int) -> float:
        a, b = self.parameters(env_index, item)
        return side_credit(lead(a, b), truth)

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        obs[item], obs[natural(self.votes.shape[1] // 2 + item)] = self.parameters(env_index, item)

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        for item in range(self.votes.shape[1] // 2):
            self.write_observation(env_index, item, -1, obs)


@jit
def _fill_prior_states(prior: np.ndarray, prior_states: np.ndarray) -> None:
    for row in range(len(prior)):
        a, b = prior[row, 0], prior[row, 1]
        prior_states[row].tag = fingerprint(fingerprint(0, a), b)
        prior_states[row].error = error_probability(a, b)


def states_of(prior: np.ndarray) -> np.ndarray:
    """A record of `PRIOR_STATE` for each row (a, b)."""
    states = np.zeros(len(prior), PRIOR_STATE)
    _fill_prior_states.bind(small=len(prior) <= 10_000).call(prior.copy(), states)
    return states


def beta_belief(prior: np.ndarray, n_items: int, num_envs: int = 1) -> BetaBelief:
    """The belief about `n_items` coins in each of `num_envs` episodes."""
    votes = np.zeros((num_envs, 2 * n_items), np.int32)
    return BetaBelief(prior.copy(), states_of(prior), votes, np.zeros(CACHED, GAINS))
