"""The layout of the graph network's inputs, and what a posterior must tell to fill them.

An action's inputs are its item's, its worker's and its pair's. None depends on the order or the
number of items, workers or classes, or on the currency.
"""

from typing import Protocol

import numpy as np

OWN_ITEM, OWN_WORKER, PAIR_WIDTH = 6, 3, 8  # the inputs that a `Reader` writes, first in each part
ITEM_WIDTH, WORKER_WIDTH = OWN_ITEM + 9, OWN_WORKER + 10
FIRST_PAIR = ITEM_WIDTH + WORKER_WIDTH
WIDTH = FIRST_PAIR + PAIR_WIDTH
Pair = tuple[float, float, float, float, float, float, float, float]
TIE = 1e-9
"""Skills or chances this close are equal. Their last bits differ from processor to processor."""


class Reader(Protocol):
    """A `@compiled` NamedTuple that passes messages between items and workers along the answers."""

    def reset(self) -> None:
        """Forget every answer."""

    def note_request(self, item: int, worker: int) -> None:
        """Its answer may come later."""

    def learn(self, item: int, worker: int, label: int) -> bool:
        """Take in an answer. Returns whether it is time to score all items again."""

    def error(self, item: int) -> float:
        """The expected loss of the item's label, as a share of the mean cost of an error."""

    def leader(self, item: int) -> int:
        """The item's label."""

    def role(self, worker: int) -> int:
        """Workers are compared with others of their role."""

    def skill(self, worker: int) -> tuple[float, float]:
        """The posterior mean and standard deviation of a skill: 0 is guessing, 1 is perfect."""

    def describe_worker(self, worker: int, out: np.ndarray) -> None:
        """Write `OWN_WORKER` inputs."""

    def describe_item(self, item: int, discount: float, out: np.ndarray) -> None:
        """Write `OWN_ITEM` inputs. Pending requests should leave `discount` of its error."""

    def describe_pair(self, item: int, worker: int, promise: float) -> Pair:
        """The inputs of a pair of the item last described. `promise` is the worker's input that
        tells how likely they are to turn out the best."""
