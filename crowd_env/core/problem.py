"""What a requester knows before the first answer."""

import functools
import math
import sys
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from crowd_env.core.availability import Availability, Capacity, make_availability
from crowd_env.core.loss import ACCURACY, Loss
from crowd_env.core.money import ticks_per_unit, to_ticks
from crowd_env.core.roster import Roster
from crowd_env.errors import InputError


@functools.cache
def _parts_type(names: tuple[str, ...]) -> Any:
    fields: Any = namedtuple("Parts", names)  # type: ignore[misc]

    class Parts(fields):
        def __getitem__(self, key: Any) -> Any:
            return getattr(self, key) if isinstance(key, str) else tuple.__getitem__(self, key)

        def __reduce__(self) -> Any:
            return _parts, (names, tuple(self))

    return Parts


def _parts(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _parts_type(names)(*values)


@dataclass(frozen=True, eq=False)
class Problem:
    """Sizes, priors and budget of an environment. It holds no truth and no answer."""

    env_id: str
    n_items: int
    budget: int
    """The largest budget of an episode. `remaining` tells that of the one being played."""
    min_budget: int
    _layout: tuple[tuple[str, tuple[int, ...]], ...]
    n_classes: int = 2
    n_workers: int = 1
    """How many workers can be told apart."""
    picks_workers: bool = False
    """Whether an action is `item * n_workers + worker` rather than an item."""
    n_features: int = 0
    batch: int = 1
    """How many labels a step buys."""
    replay: bool = False
    _prior: np.ndarray | None = None
    _worker_prior: np.ndarray | None = None
    _capacity: Capacity | None = None
    prior_family: str = ""
    """What `prior` holds: "beta" or "dirichlet". Empty where items have no prior."""
    picks_batches: bool = False
    """Whether an action scores the items, of which the highest `batch` go to a new worker."""
    priced: bool = False
    """Whether budgets are money, each worker has a price, and the last action stops."""
    roster: Roster | None = None
    """Each worker's kind, group and price. A price is NaN if each episode draws its own."""
    predictions: np.ndarray | None = None
    """A classifier's probabilities, items by classes, with NaN for an item that has none."""
    cost_weight: float = 0.0
    """The reward that a unit of money is worth."""
    round_size: int = 1
    """Answers come back after this many requests."""
    loss: Loss = ACCURACY
    delay: np.ndarray | None = None
    """Each worker's mean number of steps until an answer comes back, unless all are 0."""
    presence: float = 1.0
    """The share of the time for which a person can be asked."""

    @property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The name and the shape of each part of an observation, but `remaining`."""
        return dict(self._layout)

    @property
    def capacity(self) -> Capacity | None:
        """How often each action can be taken, where that is limited."""
        return self._capacity

    @property
    def has_worker_prior(self) -> bool:
        return self._worker_prior is not None

    @property
    def prior(self) -> np.ndarray:
        """One read-only row per item: (a, b), or one alpha per class."""
        return _each(self._prior, self.n_items, f"{self.env_id} has no prior per item")

    @property
    def worker_prior(self) -> np.ndarray:
        """One read-only row (c, d) per worker."""
        return _each(self._worker_prior, self.n_workers, f"{self.env_id} has no worker prior")

    @property
    def n_actions(self) -> int:
        return self.n_items * (self.n_workers if self.picks_workers else 1) + self.priced

    @functools.cached_property
    def ticks_per_unit(self) -> int:
        """The engine counts money in whole ticks. Without prices, a tick is a label."""
        return ticks_per_unit(self.budget) if self.priced else 1

    def ticks(self, money: float) -> int:
        return int(to_ticks(money, self.ticks_per_unit))

    @functools.cached_property
    def most_labels(self) -> int:
        """How many labels an episode can buy."""
        if self.capacity is None:
            return self.budget
        if self.roster is None or not self.priced:
            return min(self.budget, int(self.capacity.counts.sum()))
        actions, counts = self.capacity
        each = np.bincount(actions % self.n_workers, counts, self.n_workers)
        left, bought = self.ticks(self.budget), 0
        prices = to_ticks(self.roster.price, self.ticks_per_unit).tolist()
        for price, count in sorted(zip(prices, each)):
            count = int(min(count, left // price) if price > 0 else count)
            left, bought = left - count * max(price, 0), bought + count
        return max(bought, 1)

    @functools.cached_property
    def most_pending(self) -> int:
        """How many answers one step can deliver. With 1, each comes in the step that asks."""
        late = 0 if self.delay is None else math.ceil(2 * self.delay.max())
        return max(self.batch, min(self.round_size + late, self.most_labels))

    @property
    def actions_close(self) -> bool:
        """Whether an action can be closed, so that `info` has `action_mask`."""
        return self._capacity is not None

    @functools.cached_property
    def observation_size(self) -> int:
        return sum(math.prod(shape) for _, shape in self._layout) + 1

    def unpack(self, obs: Any) -> Any:
        """The parts of an observation, or of a batch of arrays or tensors, as a named tuple."""
        if obs.shape[-1] != self.observation_size:
            raise InputError(
                f"An observation of this {self.env_id} has {self.observation_size} numbers, "
                f"not {obs.shape[-1]}."
            )
        parts, start = [], 0
        for _, shape in self._layout:
            size = math.prod(shape)
            parts.append(obs[..., start : start + size].reshape(*obs.shape[:-1], *shape))
            start += size
        names = (*(name for name, _ in self._layout), "remaining")
        return _parts(names, (*parts, obs[-1] if obs.ndim == 1 else obs[..., -1]))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The migration of version 0.1's problem, which Stable-Baselines3 saves with a model."""
        vars(self).update(state)
        if "_stock" in state:
            first = self._layout[0][0]
            vars(self).update(
                _capacity=vars(self).pop("_stock"),
                prior_family={"a": "beta", "alpha": "dirichlet"}.get(first, ""),
                picks_batches=first == "positive",
            )

    def __repr__(self) -> str:
        return f"Problem({self.env_id}, n_items={self.n_items}, budget={self.budget})"


# The rest of that migration: the modules that such a model names.
_MODULES_OF_0_1: dict[str, Any] = {
    "crowd_env.problem": SimpleNamespace(Problem=Problem),
    "crowd_env.offers": SimpleNamespace(Stock=Capacity),
}
sys.modules.update(_MODULES_OF_0_1)


def _each(rows: np.ndarray | None, count: int, missing: str) -> np.ndarray:
    if rows is None:
        raise AttributeError(missing)
    return np.broadcast_to(rows, (count, rows.shape[1]))


def compact(prior: np.ndarray) -> np.ndarray:
    """A problem's prior as kernels take it: writable, and a single row if all share it."""
    return np.array(prior[:1] if prior.strides[0] == 0 else prior, order="C")


def availability_of(problem: Problem, num_envs: int = 1) -> Availability:
    """A fresh record of which of the problem's actions are open."""
    width = problem.n_workers if problem.picks_workers else 1
    return make_availability(problem.n_items, width, problem.capacity, num_envs)


def problem_of(env: Any) -> Problem:
    """The problem of an environment, wrapped or not, single or vector. A problem is its own."""
    inner = getattr(env, "unwrapped", env)
    if not hasattr(inner, "problem") and hasattr(inner, "num_envs") and hasattr(inner, "get_attr"):
        inner = inner.get_attr("problem")[0]  # Gymnasium's own vector environments
    problem = getattr(inner, "problem", inner)
    if not isinstance(problem, Problem):
        raise InputError(f"Expected an environment of crowd-env or its problem, not {env!r}.")
    return problem
