"""A policy's kernel, and the checks that stand between it and what a caller reports."""

from typing import NamedTuple, Protocol

import numpy as np

from crowd_env.checks import MAX_COUNT
from crowd_env.core.availability import Availability
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import CHOICE, SEED_MODULUS, address
from crowd_env.errors import InputError
from crowd_env.jit import compiled, inline, record, subroutine
from crowd_policies.runtime.prices import Prices, prices_of

SEEN = record(seed="i8", step="i8", item_index="i8", worker="i8", label="i8", pending="i8")
UNSTARTED = -(2**62)  # for `SEEN.step`
ITEM, WORKER, STEP, REMAINING, ANSWERS = range(5)
"""The columns of a report. From `ANSWERS` on come (item, worker, label) of each that came.
Without prices, a report is one such answer."""
BLOCK = 256  # actions, which are compared with the last mask at once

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
        """The open actions. Whoever plays the kernel keeps them up to date, mask included."""

    def begin(self, obs: np.ndarray, seed: int) -> None:
        """A new episode starts with this observation."""

    def choose(self, remaining: int) -> int:
        """An open action that so many ticks can pay for, or `stop_action()` if there is none.

        Under prices it may stop sooner. Actions close unannounced, and where they open again
        `availability.has_reopened()` says so.
        """

    def note_request(self, item: int, worker: int) -> None:
        """An answer was paid for."""

    def learn(self, item: int, worker: int, label: int) -> None:
        """An answer came, at once or late. `worker` is -1 where nobody knows who gave it."""


@inline
def decide(kernel: Kernel, remaining: int) -> int:
    action = kernel.choose(remaining)
    kernel.availability.mask[0].reopened = False
    return action


@compiled
class Player(NamedTuple):
    kernel: Kernel
    prices: Prices
    n_classes: int
    names_workers: bool
    """Whether every answer tells who gave it."""
    priced: bool
    seen: np.ndarray
    """The last step, and the seed of the next episode."""
    closed: np.ndarray
    """The opposite of the last mask."""

    def check(self, item: int, worker: int, label: int) -> None:
        known = 0 <= item < self.kernel.availability.n_items and worker < len(self.prices.ticks)
        if not known or label >= self.n_classes or (self.names_workers and worker < 0):
            raise InputError(OTHER_PROBLEM)

    def hear(self, report: np.ndarray, step: int) -> None:
        """Take in a step, unless it is the last one again."""
        seen, availability = self.seen[0], self.kernel.availability
        item, worker, label = report[ITEM], report[WORKER], report[-1]
        if step != seen.step + 1:
            same = item == seen.item_index and worker == seen.worker and label == seen.label
            if step != seen.step or not same:
                raise InputError(MISSED_STEP)
            return
        if worker >= 0 if self.priced else label >= 0:
            self.check(item, worker, 0)
            if not availability.has_left(0, availability.slot_of(item, worker)):
                raise InputError(OTHER_PROBLEM)
            availability.note_request(item, worker)
            self.kernel.note_request(item, max(worker, -1))
            seen.pending += 1
        seen.step, seen.item_index, seen.worker, seen.label = step, item, worker, label
        for first in range(ANSWERS * self.priced, len(report), 3):
            item, worker, label = report[first], report[first + 1], report[first + 2]
            if label >= 0:
                self.check(item, worker, label)
                if seen.pending == 0:
                    raise InputError(OTHER_PROBLEM)
                seen.pending -= 1
                self.kernel.learn(item, max(worker, -1), label)

    @subroutine
    def read_block(self, mask: np.ndarray, first: int, remaining: int) -> None:
        """What is used up or unaffordable is closed for good, and needs no bar."""
        availability = self.kernel.availability
        for action in range(first, min(first + BLOCK, availability.stop_action())):
            if mask[action] == self.closed[action]:
                self.closed[action] = not mask[action]
                item, worker = availability.split(action)
                slot = availability.slot_of(item, worker)
                if availability.has_left(0, slot) and self.prices.ticks[worker] <= remaining:
                    availability.bar(slot, self.closed[action])

    def read_mask(self, mask: np.ndarray, remaining: int) -> None:
        for first in range(0, len(mask), BLOCK):
            now, closed, changes = mask[first : first + BLOCK], self.closed[first:], 0
            for n in range(len(now)):
                changes |= now[n] == closed[n]
            if changes:
                self.read_block(mask, first, remaining)

    def within_mask(self, action: int, mask: np.ndarray) -> int:
        """The first open action stands in for a stop that is closed, or that the id lacks."""
        stop = self.kernel.availability.stop_action()
        if action < stop + self.priced and (not len(mask) or mask[action]):
            return action
        for other in range(len(mask)):
            if mask[other]:
                return other
        return stop if self.priced else 0

    def act(self, obs: np.ndarray, report: np.ndarray, mask: np.ndarray) -> int:
        """`mask` is empty if there is none. Without prices, the labels left count the steps."""
        seen, shown = self.seen[0], obs[-1]
        if self.priced:
            begins, step, remaining = report[STEP] == 0, report[STEP], report[REMAINING]
        elif (report[ITEM] < 0) <= shown <= MAX_COUNT and shown == int(shown):
            begins, step, remaining = report[ITEM] < 0, -int(shown), int(shown)
        else:
            begins, step, remaining = False, 0, -1
        if remaining < 0:
            raise InputError(MISSED_STEP)
        if begins:
            self.kernel.availability.reset(0)
            self.prices.begin(obs)
            self.closed[: len(mask)] = False
        else:
            self.hear(report, step)
        self.read_mask(mask, remaining)
        if begins:
            self.kernel.begin(obs, seen.seed)
            seen.seed = address(seen.seed, CHOICE, 1) % SEED_MODULUS
            seen.step, seen.item_index, seen.pending = step, -1, 0
        if not (remaining or self.priced):
            return 0
        return self.within_mask(decide(self.kernel, remaining), mask)


def make_player(problem: Problem, kernel: Kernel) -> Player:
    seen, prices = np.zeros(1, SEEN), prices_of(problem)
    seen["step"] = UNSTARTED
    facts = problem.n_classes, problem.picks_workers, problem.priced
    return Player(kernel, prices, *facts, seen, np.zeros(problem.n_actions, bool))
