"""`KCoin-v0` at K=50 against CartPole, and `okg` against its textbook form."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from crowd_lab.benchmark.speed import Measurement, race
from crowd_lab.benchmark.speed._workloads import decisions, steps, vector_steps


def _textbook_okg(episodes: int = 10, n_items: int = 50, budget: int = 500) -> int:
    rng = np.random.default_rng(0)
    for _ in range(episodes):
        theta, a, b = rng.random(n_items), np.ones(n_items), np.ones(n_items)
        for draw in rng.random(budget):
            now, up, down = (
                abs(betainc(p, q, 0.5) - 0.5) for p, q in ((a, b), (a + 1, b), (a, b + 1))
            )
            item = np.argmax(np.maximum(up, down) - now)
            (a if draw < theta[item] else b)[item] += 1
    return episodes * budget


def measure() -> Iterator[Measurement]:
    yield race("KCoin-v0", "steps", steps("KCoin-v0"), "CartPole-v1", steps("CartPole-v1"))
    # Programs find a row by its name, so "lanes" stays for sub-environments.
    ours, theirs = vector_steps("KCoin-v0"), vector_steps("CartPole-v1")
    yield race("KCoin-v0, 1,024 lanes", "steps", ours, "CartPole-v1, 1,024 lanes", theirs)
    ours = vector_steps("KCoin-v0", copy=False)
    yield race("The same with copy=False", "steps", ours, "CartPole-v1, 1,024 lanes", theirs)
    ours = decisions("okg", "KCoin-v0", 4000, budget=500)
    yield race("okg, T=500", "decisions", ours, "SciPy betainc and argmax", _textbook_okg)
