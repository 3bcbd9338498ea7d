"""A policy's kernel, and the checks that stand between it and what a caller reports."""

from typing import NamedTuple, Protocol

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import CHOICE, SEED_MODULUS, address
from crowd_env.errors import InputError
from crowd_env.jit import compiled, record

SEEN = record(seed="i8", remaining="i8", item_index="i8", worker="i8", label="i8")
UNSTARTED = -2  # for `SEEN.remaining`

MISSED_STEP = (
    "This policy keeps its own belief, so act() must see every step of one episode, from the reset "
    "on, with unscaled observations. For a vector environment, give it the whole batch."
)
OTHER_PROBLEM = (
    "This policy was built for other sizes or other open actions than info reports. Make one for "
    "this environment."
)


class Kernel(Protocol):
    """A `@compiled` NamedTuple that plays one episode. It may trust its arguments.

    For a vector environment it is copied, but for the fields that it `@shares`.
    """

    @property
    def availability(self) -> Availability:
        """The open actions. Whoever plays the kernel keeps them up to date."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        """A new episode starts with this observation."""

    def choose(self, remaining: int) -> int:
        """The next action, with so many ticks left. Under prices it may be `stop_action()`, and
        must be if nothing is open and affordable; otherwise something is."""

    def note_request(self, item: int, worker: int) -> None:
        """An answer was paid for. It comes at once, or at the end of the round."""

    def learn(self, item: int, worker: int, label: int) -> None:
        """An answer came. `worker` is -1 where nobody knows who gave it."""


@compiled
class Player(NamedTuple):
    kernel: Kernel
    n_workers: int
    n_classes: int
    picks_workers: bool
    seen: np.ndarray
    """The last step, and the seed of the next episode."""

    def begin(self, obs: np.ndarray) -> None:
        seen = self.seen[0]
        self.kernel.availability.reset(0)
        self.kernel.begin(obs, seen.seed)
        seen.seed = address(seen.seed, CHOICE, 1) % SEED_MODULUS
        seen.remaining, seen.item_index = int(obs[-1]), -1

    def hear(self, item: int, worker: int, label: int, remaining: int) -> None:
        """Take in a step, unless it is the last one again."""
        seen, availability = self.seen[0], self.kernel.availability
        if remaining == seen.remaining:
            if item != seen.item_index or worker != seen.worker or label != seen.label:
                raise InputError(MISSED_STEP)
            return
        if remaining != seen.remaining - 1:
            raise InputError(MISSED_STEP)
        if item >= availability.n_items or worker >= self.n_workers or label >= self.n_classes:
            raise InputError(OTHER_PROBLEM)
        if label >= 0:
            slot = -1 if self.picks_workers and worker < 0 else availability.slot_of(item, worker)
            if slot < 0 or not availability.is_open(0, slot):
                raise InputError(OTHER_PROBLEM)
            availability.consume(0, slot)
            self.kernel.note_request(item, worker)
            self.kernel.learn(item, max(worker, -1), label)
        seen.remaining, seen.item_index, seen.worker, seen.label = remaining, item, worker, label

    def act(self, obs: np.ndarray, report: np.ndarray) -> int:
        """The action after (item, worker, label), whose item is -1 at a reset. At the end, 0."""
        item, worker, label, remaining = report[0], report[1], report[2], obs[-1]
        if not 0 <= remaining <= 2**24 or remaining != int(remaining):
            raise InputError(MISSED_STEP)
        if item < 0:
            if remaining == 0:
                raise InputError(MISSED_STEP)
            self.begin(obs)
        else:
            self.hear(item, worker, label, int(remaining))
        if remaining == 0 or self.kernel.availability.exhausted(0):
            return 0
        return self.kernel.choose(int(remaining))


def unstarted() -> np.ndarray:
    seen = np.zeros(1, SEEN)
    seen["remaining"] = UNSTARTED
    return seen


def make_player(problem: Problem, kernel: Kernel) -> Player:
    seen = unstarted()
    return Player(kernel, problem.n_workers, problem.n_classes, problem.picks_workers, seen)
