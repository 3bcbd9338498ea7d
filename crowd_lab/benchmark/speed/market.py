"""`CrowdMarket-v0` at its defaults, and `voi`."""

from collections.abc import Iterator

from crowd_lab.benchmark.speed import Measurement, race
from crowd_lab.benchmark.speed._workloads import decisions, steps, vector_steps

MARKET = "CrowdMarket-v0"


def measure() -> Iterator[Measurement]:
    cart_pole = steps("CartPole-v1")
    yield race(MARKET, "steps", steps(MARKET, 10_000), "CartPole-v1", cart_pole)
    ours, theirs = vector_steps(MARKET, 256, 200), vector_steps("CartPole-v1", 256)
    yield race(f"{MARKET}, 256 lanes", "steps", ours, "CartPole-v1, 256 lanes", theirs, rounds=3)
    few, many = (steps(MARKET, 35_000, n_items=n_items) for n_items in (1000, 10_000))
    yield race(f"{MARKET}, 10,000 items", "steps", many, "1,000 items", few, rounds=2)
    yield race("voi", "decisions", decisions("voi", MARKET, 16), "CartPole-v1's steps", cart_pole)
    few, many = (
        decisions("voi", "WorkerReliability-v0", episodes, n_workers=n_workers)
        for episodes, n_workers in [(8, 100), (1, 10_000)]
    )
    yield race("voi, 10,000 workers", "decisions", many, "voi, 100 workers", few, rounds=2)
