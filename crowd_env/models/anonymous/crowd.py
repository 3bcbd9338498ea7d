"""The crowds of an open platform, where every batch goes to a new worker.

They are those of Karger, Oh and Shah (2011).

Each has `worker(key, j)`, the hidden traits of the j-th worker, and `chance(key, traits, item,
truth)`, the probability that this worker answers positive about an item of class `truth`.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import number
from crowd_env.core.randomness import ANSWER, FEATURE, ITEM, WORKER, address, beta, normal, uniform
from crowd_env.errors import unknown
from crowd_env.jit import compiled, exp, inline, jit, log, record

Traits = tuple[float, float]
"""Of one worker. `trait_names` names those that a crowd uses."""


@compiled
class OneCoinCrowd(NamedTuple):
    """A worker is always right with probability q, and otherwise tosses a coin.

    If `graded`, their chance of being right is drawn from the Beta of that mean and variance.
    """

    q: float
    graded: bool = False

    def trait_names(self) -> tuple[str, ...]:
        return ("reliability",)

    def worker(self, key: int, j: int) -> Traits:
        if self.q == 1 or not self.graded:
            return 1.0 if uniform(address(key, WORKER, j), 0) < self.q else 0.5, 0.0
        middle = 0.5 / max(self.q, 1e-12)  # past this the draw is 1/2 anyway, and could overflow
        return beta(address(key, WORKER, j), middle + 0.5, middle - 0.5), 0.0

    def chance(self, key: int, traits: Traits, item: int, truth: int) -> float:
        return traits[0] if truth else 1 - traits[0]


@compiled
class GaussianNoiseCrowd(NamedTuple):
    """The answer is the sign of N(truth + bias, difficulty + noise), with a truth of +1 or -1.

    Noise is zero with probability q and otherwise infinite. Biases are normal and difficulties
    exponential; without them this is the spammer-hammer crowd.
    """

    q: float
    bias_sd: float = 0.5
    mean_difficulty: float = 0.5

    def trait_names(self) -> tuple[str, ...]:
        return ("bias", "noise")

    def worker(self, key: int, j: int) -> Traits:
        place = address(key, WORKER, j)
        return self.bias_sd * normal(place, 1), 0.0 if uniform(place, 0) < self.q else math.inf

    def chance(self, key: int, traits: Traits, item: int, truth: int) -> float:
        bias, noise = traits
        difficulty = self.mean_difficulty * abs(log(uniform(address(key, FEATURE, item), 0)))
        return math.erfc(-(2 * truth - 1 + bias) / np.sqrt(2 * (difficulty + noise))) / 2


AnonymousCrowd = OneCoinCrowd | GaussianNoiseCrowd
CROWDS: dict[str, Any] = {
    "spammer-hammer": OneCoinCrowd,
    "beta": partial(OneCoinCrowd, graded=True),
    "gaussian": GaussianNoiseCrowd,
}


def anonymous_crowd(name: str, q: float) -> AnonymousCrowd:
    """The crowd called `name`, of quality `q`."""
    if not isinstance(name, str) or name not in CROWDS:
        raise unknown("crowd", name, CROWDS)
    return CROWDS[name](number("q", q, 0, 1, "(]"))


@inline
def true_class(key: int, item: int) -> int:
    """An item's class, 0 or 1, by a fair coin."""
    return int(uniform(address(key, ITEM, item), 0) < 0.5)


@jit
def true_classes(key: int, n_items: int) -> np.ndarray:
    """Every item's class."""
    truth = np.empty(n_items, np.int32)
    for item in range(n_items):
        truth[item] = true_class(key, item)
    return truth


@inline
def _label(crowd: Any, key: int, j: int, traits: Traits, item: int) -> int:
    chance = crowd.chance(key, traits, item, true_class(key, item))
    return int(uniform(address(key, ANSWER, item), j) < chance)


@jit
def answer_batches(crowd: Any, key: int, first_worker: int, batches: np.ndarray) -> np.ndarray:
    """The answers to each row of `batches`, from consecutive workers. Padding, -1, gets -1."""
    labels = np.empty(batches.shape, np.int32)
    for row in range(len(batches)):
        j = first_worker + row
        traits = crowd.worker(key, j)
        for n in range(batches.shape[1]):
            item = batches[row, n]
            labels[row, n] = -1 if item < 0 else _label(crowd, key, j, traits, item)
    return labels


@jit
def oracle_belief(
    crowd: Any, key: int, n_items: int, batches: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Each item's chance of being positive, to one who knows every worker and difficulty."""
    log_odds = np.zeros(n_items)
    for j in range(len(batches)):
        traits = crowd.worker(key, j)
        for n in range(batches.shape[1]):
            item, label = batches[j, n], labels[j, n]
            if item >= 0:
                yes, no = crowd.chance(key, traits, item, 1), crowd.chance(key, traits, item, 0)
                yes, no = (yes, no) if label else (1 - yes, 1 - no)
                log_odds[item] += log(np.float64(yes) / no)
    for item in range(n_items):
        log_odds[item] = 1 / (1 + exp(-log_odds[item]))
    return log_odds


LATEST = record(key="i8", worker="i8", first="f8", second="f8")


@compiled
class Platform(NamedTuple):
    """One of these crowds behind an environment."""

    workers: Any
    n_workers: int
    latest: np.ndarray
    """For each sub-environment: its key, and the worker who answered last, with their traits."""
    truth: np.ndarray

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.latest[env_index].key, self.latest[env_index].worker = key, -1
        for item in range(self.truth.shape[1]):
            self.truth[env_index, item] = true_class(key, item)

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        latest = self.latest[env_index]
        if latest.worker != worker:
            latest.first, latest.second = self.workers.worker(latest.key, worker)
            latest.worker = worker
        return worker, _label(self.workers, latest.key, worker, (latest.first, latest.second), item)

    def hidden(self, env_index: int) -> dict[str, Any]:
        key = self.latest[env_index].key
        traits = np.array([self.workers.worker(key, j) for j in range(self.n_workers)])
        return dict(zip(self.workers.trait_names(), traits.T))

    def oracle(self, env_index: int, batches: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`oracle_belief` in a sub-environment's episode."""
        key, n_items = int(self.latest[env_index].key), self.truth.shape[1]
        believe = oracle_belief.bind(self.workers, small=batches.size + n_items <= 10_000)
        return believe.call(key, n_items, batches, labels)


def platform(workers: AnonymousCrowd, n_items: int, n_workers: int, num_envs: int) -> Platform:
    truth = np.zeros((num_envs, n_items), np.int32)
    return Platform(workers, n_workers, np.zeros(num_envs, LATEST), truth)
