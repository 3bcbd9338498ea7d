"""An environment's checked arguments, from which engines are built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from crowd_env.checks import MAX_COUNT
from crowd_env.core.actions import Discrete
from crowd_env.core.engine import EPISODE, REWARDS, Engine
from crowd_env.core.market import make_market
from crowd_env.core.pending import make_queue
from crowd_env.core.presence import make_presence
from crowd_env.core.problem import Problem, availability_of
from crowd_env.core.protocols import EFFECTS, CompiledBelief, CompiledCrowd
from crowd_env.core.scoring import make_scorer
from crowd_env.errors import InputError, unknown

SMALL = 5_000  # numbers in an episode's state, up to which it may start uncompiled


class Panel(NamedTuple):
    """One bar per item or worker, stacked from the named columns."""

    rows: str
    meaning: str
    columns: dict[str, np.ndarray]


@dataclass(frozen=True)
class Spec:
    """A belief plus a crowd. `belief` and `crowd` take the number of sub-environments."""

    problem: Problem
    belief: Callable[[int], CompiledBelief]
    crowd: Callable[[int], CompiledCrowd]
    reward: str
    panels: Callable[[Any], list[Panel]]
    """What to draw, given the parts of an observation."""
    table: Any = None
    """The `LabelTable` that every episode replays, if there is one."""
    exact_belief: bool = False
    """Whether the belief is the true posterior: the hidden values really follow its prior."""
    features: np.ndarray | None = None
    """The end of every observation, before `remaining`."""
    bounds: tuple[float, float] = (0, MAX_COUNT)
    aggregator: str | None = None
    """Where the belief only counts: what concludes from the whole log, at the end."""
    in_python: bool = False
    """Whether the belief or the crowd is a user's, and so is slow."""

    def __post_init__(self) -> None:
        if self.reward not in REWARDS:
            raise unknown("reward", self.reward, REWARDS)
        if self.reward == "true" and not self.has_truth:
            raise InputError("reward='true' needs gold labels, and this data set has none.")

    @property
    def has_truth(self) -> bool:
        if self.table is None:
            return True
        return self.table.truth is not None and bool((self.table.truth >= 0).any())

    def observation_space(self) -> spaces.Box:
        return spaces.Box(*self.bounds, (self.problem.observation_size,), np.float32)

    def action_space(self) -> spaces.Space:
        if self.problem.picks_batches:
            return spaces.Box(-1, 1, (self.problem.n_items,), np.float32)
        return Discrete(self.problem.n_actions)

    def engine(self, num_envs: int, whole_log: bool = False) -> Engine:
        """Without `whole_log`, the log holds only what one step can deliver."""
        problem = self.problem
        obs = np.zeros((num_envs, problem.observation_size), np.float32)
        if self.features is not None:
            obs[:, -1 - self.features.size : -1] = self.features.ravel()
        belief, crowd, by_belief = self.belief(num_envs), self.crowd(num_envs), not self.aggregator
        return Engine(
            belief,
            crowd,
            availability_of(problem, num_envs),
            make_market(problem, num_envs, crowd),
            make_queue(problem, num_envs, whole_log or not by_belief),
            make_presence(problem, num_envs),
            make_scorer(problem, crowd.truth),
            problem.ticks(problem.min_budget),
            problem.ticks(problem.budget),
            problem.n_workers * problem.priced,
            self.reward == "expected" and by_belief,
            self.reward == "true" and by_belief,
            np.zeros(num_envs, EPISODE),
            getattr(belief, "effects", np.zeros(0, EFFECTS)),
            obs,
        )


def is_small(problem: Problem, num_envs: int = 1) -> bool:
    """Whether a reset or a step is quick as plain Python."""
    recorded = int(problem.capacity.counts.sum()) if problem.capacity else 0
    return num_envs * (problem.observation_size + problem.n_actions + recorded) <= SMALL


def bytes_of(state: Any) -> int:
    """The memory in a NamedTuple of arrays, with an array that it holds twice counted once."""
    sizes, waiting = {}, [state]
    while waiting:
        part = waiting.pop()
        if isinstance(part, np.ndarray):
            sizes[id(part)] = part.nbytes
        elif isinstance(part, tuple | list):
            waiting += part
    return sum(sizes.values())
