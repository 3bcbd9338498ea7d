"""Which actions are open. A requester knows it, so environments and policies each keep a copy."""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, natural, record, shares, subroutine

MASK = record(narrowed="?", reopened="?")


class Capacity(NamedTuple):
    """The actions that are open at the start, in rising order, and how often each can be taken."""

    actions: np.ndarray
    counts: np.ndarray


@compiled
@shares("starts", "actions", "capacity")
class Availability(NamedTuple):
    """A slot is an action that was ever open. Without limits, slots and actions are the same."""

    n_items: int
    width: int
    """Actions per item: the number of workers where one is chosen, else 1."""
    limited: bool
    starts: np.ndarray
    actions: np.ndarray
    capacity: np.ndarray
    left: np.ndarray
    """Sub-environment by slot."""
    barred: np.ndarray
    """In a policy's copy: the slots that have answers left, but that the mask closes for now."""
    mask: np.ndarray
    """Whether anything was barred in this episode, and whether a bar has just been lifted."""

    @subroutine
    def reset(self, env_index: int) -> None:
        for slot in range(len(self.capacity)):
            self.left[env_index, slot] = self.capacity[slot]
        if self.is_narrowed():
            self.barred[:] = False
        self.mask[0].narrowed = self.mask[0].reopened = False

    def split(self, action: int) -> tuple[int, int]:
        """The item and the worker of an action."""
        item, worker = (action, 0) if self.width == 1 else divmod(action, self.width)
        return natural(item), natural(worker)

    def join(self, item: int, worker: int) -> int:
        """The action that asks `worker` about `item`, or that asks whoever comes."""
        return item if self.width == 1 else item * self.width + worker

    def stop_action(self) -> int:
        """The action past all requests, which ends an episode that has prices."""
        return self.n_items * self.width

    def first_slot(self, item: int) -> int:
        """An item's slots run from here to the next item's first."""
        return self.starts[item] if self.limited else item * self.width

    def slots_of(self, item: int) -> range:
        return range(self.first_slot(item), self.first_slot(item + 1))

    def n_slots(self) -> int:
        return self.first_slot(self.n_items)

    def action_of(self, slot: int) -> int:
        return np.int64(self.actions[slot]) if self.limited else slot  # type: ignore[return-value]

    def slot_of(self, item: int, worker: int) -> int:
        """The pair's slot, or -1 if it was never open."""
        action = self.join(item, worker)
        if not self.limited or len(self.actions) == self.stop_action():
            return action
        low, high = self.starts[item], self.starts[item + 1]
        while low < high:
            middle = (low + high) // 2
            if self.actions[middle] == action:
                return middle
            low, high = (middle + 1, high) if self.actions[middle] < action else (low, middle)
        return -1

    def worker_of(self, slot: int) -> int:
        return self.split(self.action_of(slot))[1]

    def has_left(self, env_index: int, slot: int) -> bool:
        """Whether the slot is open, or may open again."""
        return not self.limited or (slot >= 0 and self.left[env_index, slot] > 0)

    def is_narrowed(self) -> bool:
        return self.mask[0].narrowed

    def is_open(self, env_index: int, slot: int) -> bool:
        return self.has_left(env_index, slot) and not (self.is_narrowed() and self.barred[slot])

    @subroutine
    def may_reopen(self, item: int) -> bool:
        """Whether an action of the item is closed only for now."""
        for slot in range(self.first_slot(item), self.first_slot(item + self.is_narrowed())):
            if self.has_left(0, slot) and not self.is_open(0, slot):
                return True
        return False

    def has_reopened(self) -> bool:
        """Whether an action has opened since the policy's last decision."""
        return self.mask[0].reopened

    def bar(self, slot: int, closed: bool) -> None:
        self.mask[0].narrowed |= closed
        self.mask[0].reopened |= self.barred[slot] and not closed
        self.barred[slot] = closed

    def note_request(self, item: int, worker: int) -> None:
        """Keep a policy's own copy up to date."""
        slot = self.slot_of(item, worker)
        if self.limited and self.has_left(0, slot):
            self.left[0, slot] -= 1


def make_availability(
    n_items: int, width: int, capacity: Capacity | None, num_envs: int = 1
) -> Availability:
    """The open actions of `num_envs` episodes. With no `capacity`, every action stays open."""
    kind = np.int32 if n_items * width < 2**31 else np.int64
    actions, counts = (np.array(part, kind) for part in capacity or ((), ()))
    starts = np.searchsorted(actions, np.arange(n_items + 1 if capacity else 0) * width)
    n_slots = len(actions) if capacity else n_items * width
    mask = np.zeros(n_slots, bool), np.zeros(1, MASK)
    left = np.tile(counts, (num_envs, 1))
    return Availability(n_items, width, capacity is not None, starts, actions, counts, left, *mask)
