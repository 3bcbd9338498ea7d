"""The checks on a caller's reports, where labels have prices and may come in rounds."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.randomness import CHOICE, SEED_MODULUS, address
from crowd_env.errors import InputError
from crowd_env.jit import compiled
from crowd_policies.runtime.player import MISSED_STEP, OTHER_PROBLEM, Kernel, unstarted

PRICED_KEYS = ("item", "worker", "step", "remaining")
"""What a report begins with, the last in ticks. (item, worker, label) of each answer follow."""


@compiled
class PricedPlayer(NamedTuple):
    kernel: Kernel
    n_classes: int
    seen: np.ndarray
    """Here `remaining` holds the last step's number, and `label` the answers that are pending."""

    def hear(self, report: np.ndarray) -> None:
        seen, availability = self.seen[0], self.kernel.availability
        item, worker, step = report[0], report[1], report[2]
        if step != seen.remaining + 1:
            if step != seen.remaining or item != seen.item_index or worker != seen.worker:
                raise InputError(MISSED_STEP)
            return
        if worker >= 0:
            known = 0 <= item < availability.n_items and worker < availability.width
            if not known or not availability.is_open(0, availability.slot_of(item, worker)):
                raise InputError(OTHER_PROBLEM)
            availability.note_request(item, worker)
            self.kernel.note_request(item, worker)
            seen.label += 1
        seen.remaining, seen.item_index, seen.worker = step, item, worker
        for first in range(len(PRICED_KEYS), len(report), 3):
            item, worker, label = report[first], report[first + 1], report[first + 2]
            if label >= 0:
                known = 0 <= item < availability.n_items and 0 <= worker < availability.width
                if not known or label >= self.n_classes or seen.label == 0:
                    raise InputError(OTHER_PROBLEM)
                seen.label -= 1
                self.kernel.learn(item, worker, label)

    def act(self, obs: np.ndarray, report: np.ndarray) -> int:
        seen = self.seen[0]
        if report[2] < 0 or report[3] < 0:
            raise InputError(MISSED_STEP)
        if report[2] == 0:
            self.kernel.availability.reset(0)
            self.kernel.begin(obs, seen.seed)
            seen.seed = address(seen.seed, CHOICE, 1) % SEED_MODULUS
            seen.remaining = seen.label = 0
        else:
            self.hear(report)
        return self.kernel.choose(report[3])


def priced_player(problem: Problem, kernel: Kernel) -> PricedPlayer:
    return PricedPlayer(kernel, problem.n_classes, unstarted())
