"""`CrowdMarket-v0` at its defaults, and `voi`."""

from collections.abc import Iterator

from crowd_lab.benchmark.speed import Measurement, race
from crowd_lab.benchmark.speed._workloads import decisions, steps

MARKET = "CrowdMarket-v0"


def measure() -> Iterator[Measurement]:
    cart_pole = steps("CartPole-v1")
    yield race(MARKET, "steps", steps(MARKET, 10_000), "CartPole-v1", cart_pole)
    yield race("voi", "decisions", decisions("voi", MARKET, 16), "CartPole-v1's steps", cart_pole)
    few, many = (
        decisions("voi", "WorkerReliability-v0", episodes, n_workers=n_workers)
        for episodes, n_workers in [(8, 100), (1, 10_000)]
    )
    yield race("voi, 10,000 workers", "decisions", many, "voi, 100 workers", few, rounds=2)
