"""A counter-based generator: each random draw is a hash of the episode key and the draw's purpose.

`address(key, WHAT, i)` names a draw, and `uniform`, `normal` or `beta` turn the name into a value.
Nothing is consumed, so a draw does not depend on which others were made (Salmon et al. 2011).
Changing anything here changes the episodes of every id, and so needs new `-vN` ids.
"""

import math

import numpy as np

from crowd_env.jit import exp, inline, jit, log, multiply_add, subroutine

# What a draw is for.
BUDGET, ITEM, WORKER, ANSWER, SLIP, ORDER, FEATURE, WEIGHT, CHOICE, GRAPH, CROWD, PRICE = range(12)
DELAY, PRESENCE, PRESET = range(12, 15)

# Streams of episode keys. `reset(seed=...)`, and so all training, uses PLAY.
PLAY, VALIDATION, EVALUATION = range(3)

_STREAM_SHIFT = 51  # keys stay below 2^53, so JSON and float64 hold them exactly
MAX_KEY = 2**53 - 1
SEED_MODULUS = 2**63 - 25  # a prime, so that the high bits of a longer seed count too
ONWARD = 0x9E3779B97F4A7C15 - 2**64  # draw n at `place + ONWARD` is draw n + 1 at `place`
_FIRST, _SECOND = 0xBF58476D1CE4E5B9 - 2**64, 0x94D049BB133111EB - 2**64


@inline
def _xor_shift(z: int, bits: int) -> int:
    return z ^ ((z >> bits) & ((1 << (64 - bits)) - 1))


@inline
def _mix(state: int, word: int) -> int:
    """Fold `word` into `state` with the SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    z = multiply_add(word, ONWARD, multiply_add(1, ONWARD, state))
    z = multiply_add(_xor_shift(z, 30), _FIRST, 0)
    z = multiply_add(_xor_shift(z, 27), _SECOND, 0)
    return np.int64(_xor_shift(z, 31))  # type: ignore[return-value]


@inline
def address(key: int, what: int, index: int) -> int:
    """The name of a family of draws, such as the answers about one item."""
    return _mix(_mix(key, what), index)


@inline
def fingerprint(state: int, value: float) -> int:
    """`state` with the bits of `value` folded in, for hash tables."""
    return _mix(state, int(np.float64(value).view(np.int64)))


@inline
def uniform(place: int, n: int) -> float:
    """The n-th uniform draw at `place`, strictly between 0 and 1."""
    return ((_mix(place, n) & (2**52 - 1)) + 0.5) * 2.0**-52


@inline
def below(place: int, n: int, count: int) -> int:
    """The n-th draw at `place` from 0, ..., count - 1."""
    return int(uniform(place, n) * count)


@subroutine
def normal(place: int, n: int) -> float:
    """The n-th standard normal draw at `place` (Box and Muller 1958)."""
    own = _mix(place, n)
    return math.sqrt(-2 * log(uniform(own, 0))) * math.cos(2 * math.pi * uniform(own, 1))


@subroutine
def log_gamma_draw(place: int, n: int, shape: float) -> float:
    """The log of the n-th Gamma(shape) draw (Marsaglia and Tsang 2000). Tiny shapes need it."""
    own = _mix(place, n)
    boost = log(uniform(own, 0)) / shape if shape < 1 else 0.0
    d = (shape + 1 if shape < 1 else shape) - 1 / 3
    attempt = 1
    while True:
        x = normal(own, attempt)
        root = 1 + x / math.sqrt(9 * d)
        v = root * (root * root)
        if v > 0 and log(uniform(own, attempt + 1)) < x * x / 2 + d * (1 - v + log(v)):
            return log(d * v) + boost
        attempt += 2


@subroutine
def beta(place: int, a: float, b: float) -> float:
    """The Beta(a, b) draw at `place`."""
    if b == 1:
        return uniform(place, 0) if a == 1 else uniform(place, 0) ** (1 / a)
    return 1 / (1 + exp(log_gamma_draw(place, 1, b) - log_gamma_draw(place, 0, a)))


@inline
def episode_key(stream: int, seed: int, index: int) -> int:
    """The key of a seed's `index`-th episode. Its top bits are the stream, so none is shared."""
    return (stream << _STREAM_SHIFT) | (address(seed, stream, index) & (2**_STREAM_SHIFT - 1))


@jit
def _episode_keys(stream: int, seed: int, count: int) -> np.ndarray:
    keys = np.empty(count, np.int64)
    for index in range(count):
        keys[index] = episode_key(stream, seed, index)
    return keys


def fold_seed(seed: int | np.integer) -> int:
    """A seed of any size as one that kernels take."""
    return int(seed) % SEED_MODULUS


def episode_keys(stream: int, seed: int, count: int) -> np.ndarray:
    """The keys of a seed's first `count` episodes."""
    return _episode_keys.bind(small=count <= 100_000).call(stream, fold_seed(seed), count)
