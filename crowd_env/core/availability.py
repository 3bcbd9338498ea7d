"""Which actions are open. A requester knows it, so environments and policies each keep a copy."""

from typing import NamedTuple

import numpy as np

from crowd_env.jit import compiled, natural, shares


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
    total_left: np.ndarray

    def reset(self, env_index: int) -> None:
        self.total_left[env_index] = 0
        for slot in range(len(self.capacity)):
            self.left[env_index, slot] = self.capacity[slot]
            self.total_left[env_index] += self.capacity[slot]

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

    def n_slots(self) -> int:
        return self.first_slot(self.n_items)

    def action_of(self, slot: int) -> int:
        return np.int64(self.actions[slot]) if self.limited else slot  # type: ignore[return-value]

    def slot_of(self, item: int, worker: int) -> int:
        """The pair's slot, or -1 if it was never open."""
        action = self.join(item, worker)
        if not self.limited:
            return action
        low, high = self.starts[item], self.starts[item + 1]
        while low < high:
            middle = (low + high) // 2
            if self.actions[middle] == action:
                return middle
            low, high = (middle + 1, high) if self.actions[middle] < action else (low, middle)
        return -1

    def is_open(self, env_index: int, slot: int) -> bool:
        return not self.limited or (slot >= 0 and self.left[env_index, slot] > 0)

    def has_left(self, env_index: int, slot: int) -> bool:
        return self.is_open(env_index, slot)

    def has_reopened(self) -> bool:
        return False

    def worker_of(self, slot: int) -> int:
        return self.split(self.action_of(slot))[1]

    def open_slots(self, env_index: int, item: int) -> int:
        """How many of the item's actions are open."""
        if not self.limited:
            return self.width
        count = 0
        for slot in range(self.starts[item], self.starts[item + 1]):
            count += self.left[env_index, slot] > 0
        return count

    def consume(self, env_index: int, slot: int) -> None:
        if self.limited:
            self.left[env_index, slot] -= 1
            self.total_left[env_index] -= 1

    def note_request(self, item: int, worker: int) -> None:
        """Keep a policy's own copy up to date. A closed action changes nothing."""
        slot = self.slot_of(item, worker)
        if self.is_open(0, slot):
            self.consume(0, slot)

    def exhausted(self, env_index: int) -> bool:
        return self.limited and self.total_left[env_index] == 0


def make_availability(
    n_items: int, width: int, capacity: Capacity | None, num_envs: int = 1
) -> Availability:
    """The open actions of `num_envs` episodes. With no `capacity`, every action stays open."""
    kind = np.int32 if n_items * width < 2**31 else np.int64
    actions, counts = (np.array(part, kind) for part in capacity or ((), ()))
    starts = np.searchsorted(actions, np.arange(n_items + 1 if capacity else 0) * width)
    left, total_left = np.tile(counts, (num_envs, 1)), np.full(num_envs, counts.sum())
    return Availability(
        n_items, width, capacity is not None, starts, actions, counts, left, total_left
    )
