"""What an answer teaches of its worker, which the value of an answer to its item leaves out."""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.jit import compiled, exp, record, subroutine
from crowd_policies.runtime.prices import Prices
from crowd_policies.voi.value import PRIOR_ANSWERS, AnswerValue

WORKER = record(left="f8", skill="f8", known="f8", share="f8", worth="f8")
GAP = 5.0  # n answers rule out a worker whose skill is g under the best by exp(-GAP n g^2)


@compiled
class WorkerTests(NamedTuple):
    """A test is worth most of a stranger who may be the best, and has many answers to give."""

    testing: float
    workers: np.ndarray
    """`left` is how many more answers each can give. `worth` is that of a test on a sure item, in
    units of the loss that an item has left."""

    @subroutine
    def count_left(self, availability: Availability) -> None:
        for worker in range(len(self.workers)):
            self.workers[worker].left = 0
        for slot in range(availability.n_slots()):
            if not (availability.is_narrowed() and availability.barred[slot]):
                left = availability.left[0, slot] if availability.limited else math.inf
                self.workers[availability.worker_of(slot)].left += left

    @subroutine
    def weigh(
        self, value: AnswerValue, availability: Availability, prices: Prices, remaining: int
    ) -> None:
        """Share the `remaining` money among the workers, by their chance of being the best."""
        size, top, total = value.matrices.shape[1], 0.0, 1e-100
        for worker in range(availability.width):
            own = self.workers[worker]
            own.share = own.worth = 0.0
            alone = value.group_of(worker) < 0 and not value.is_expert(worker)
            if alone and own.left > 0:
                own.share = own.left if own.left < availability.n_items else availability.n_items
                own.skill = (value.online.accuracy(worker) * size - 1) / (size - 1)
                own.known = value.online.overlaps[worker] + value.pending[worker] + PRIOR_ANSWERS
                top = own.skill if own.skill > top else top
        for worker in range(availability.width):
            own = self.workers[worker]
            if own.share > 0:
                own.share *= exp(-GAP * own.known * (top - own.skill) * (top - own.skill))
                total += own.share
        for worker in range(availability.width):
            own, price = self.workers[worker], prices.ticks[worker]
            if own.share > 0:
                later = own.share / total * remaining / (price if price > 1 else 1)
                later = later if later < own.left else own.left
                own.worth = self.testing * later / (own.known * own.known)
