"""An environment is a belief plus a crowd.

`Crowd` and `Belief` are what a user writes, for one episode at a time. The engine calls the
compiled forms: `@compiled` NamedTuples of arrays, whose first axis is the sub-environment.
Where both have `prefetch`, a hint at what an answer will touch, vector steps take a faster path.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

EFFECTS = np.dtype((np.record, [("right", "f8"), ("refit", "f8")]))
"""Of an answer: the rise in expected right labels, and the gain that came from other items."""


@runtime_checkable
class Crowd(Protocol):
    """Who answers. An environment's `crowd` is a factory `f(problem)` of one, such as its class.

    A crowd may also have `hidden`, a dict that joins the environment's. Where items have features
    and none were given, it may have `features`, the episode's matrix.
    """

    def reset(self, rng: np.random.Generator) -> ArrayLike:
        """Begin an episode, on which alone `rng` depends. Returns each item's true class."""

    def answer(self, item: int, worker: int, rng: np.random.Generator) -> int | None:
        """The label, or in a market None to decline. `worker` is 0 where the action names none.

        `rng` depends on the episode, the item, the worker, and how often that pair was asked.
        """


@runtime_checkable
class Belief(Protocol):
    """What answers say. An environment's `belief` is a factory `f(problem)` of one.

    The observation is `probabilities()`, unless the belief has `observation()`, which returns a
    dict of arrays with fixed shapes. `reward="expected"` pays `expected_gain(item, worker)` if the
    belief has that, and otherwise the gain that the answer brought.
    """

    def reset(self) -> None:
        """Forget all answers. Where items have features, it gets their matrix as an argument."""

    def update(self, item: int, worker: int, label: int) -> None:
        """Take in an answer. `worker` is 0 where nobody knows who gave it."""

    def probabilities(self) -> ArrayLike:
        """Items by classes, with rows that sum to 1. A label is the class of least loss."""


class CompiledCrowd(Protocol):
    """It may also have the tables `prices` and `supply` of a `Market`, which `reset` fills in."""

    @property
    def truth(self) -> np.ndarray:
        """Sub-environment by item: the right class, or -1."""

    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        """Draw the episode's hidden values, and write any public ones into `obs`."""

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        """Who answered (-1 if nobody knows), and the label (-1 if they decline)."""

    def hidden(self, env_index: int) -> dict[str, Any]:
        """The drawn values. Only Python calls this."""


class CompiledBelief(Protocol):
    """A gain is a fall in the expected loss, and an item's label is the class of least such loss.

    A belief that takes other losses than 0-1, or reads old answers again, also has `effects`: a
    record of `EFFECTS` for each sub-environment, which `update` fills in.
    """

    def reset(self, env_index: int, obs: np.ndarray) -> float:
        """Go back to the prior. Returns the expected number of right labels, the paper's G0."""

    def expected_gain(self, env_index: int, item: int, worker: int) -> float:
        """The expected gain from one more answer, the paper's R."""

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        """Take in an answer. Returns the gain that it brought."""

    def affected_items(self, item: int) -> tuple[int, int]:
        """The range of items whose label an answer about `item` can change."""

    def credit(self, env_index: int, item: int, truth: int) -> float:
        """1 if the item's label is `truth`, 1/n in a tie of n classes that has it, else 0."""

    def write_observation(self, env_index: int, item: int, worker: int, obs: np.ndarray) -> None:
        """Write what an answer changed."""

    def write_all(self, env_index: int, obs: np.ndarray) -> None:
        """Write the whole belief."""
