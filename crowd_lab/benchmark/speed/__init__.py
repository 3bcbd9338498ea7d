"""`crowd speed`: pieces of work, each timed in turn with a baseline."""

import time
from collections.abc import Callable
from dataclasses import dataclass

GROUPS = "agents", "aggregation", "coins", "extensions", "market", "oneshot"
"""The functions of `groups.py`."""

Work = Callable[[], float]
"""Does a fraction of a second of work and returns how many units that was."""


@dataclass(frozen=True)
class Measurement:
    """Units per CPU second, beside a baseline from the same run."""

    name: str
    unit: str
    rate: float
    baseline: str
    baseline_rate: float | None
    """None where an optional baseline is not installed."""

    @property
    def ratio(self) -> float | None:
        return None if self.baseline_rate is None else self.rate / self.baseline_rate


def _rate(work: Work) -> float:
    start = time.process_time()
    return work() / (time.process_time() - start)


def race(
    name: str, unit: str, ours: Work, baseline: str, theirs: Work | None, rounds: int = 5
) -> Measurement:
    """Time both in turn and keep each one's best round. A first call of ours compiles it."""
    from crowd_env.jit import always_compiled  # loads numba

    with always_compiled():  # or with an empty cache, a small job would be timed as plain Python
        ours()
        rates = [(_rate(ours), _rate(theirs) if theirs else 0.0) for _ in range(rounds)]
    our_rate, their_rate = (max(side) for side in zip(*rates))
    return Measurement(name, unit, our_rate, baseline, their_rate if theirs else None)
