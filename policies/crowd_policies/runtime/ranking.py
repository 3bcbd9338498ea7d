"""The best of n scores, kept up to date in O(log n) a change: a tournament tree.

A score and its index share one integer, the score in the high bits, so a match is one `max`.
Scores that agree to about nine digits tie, and rounding noise does not pick the winner.
"""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.jit import compiled, natural, subroutine
from crowd_policies.runtime.generator import Generator, make_generator

CLOSED = -(2**63)


@compiled
class Ranking(NamedTuple):
    size: int
    index_mask: int
    keys: np.ndarray
    """Node i holds the winner of nodes 2i and 2i + 1. The leaves begin at `size`."""
    ties: np.ndarray
    """How many leaves below a node tie with its winner. Empty if the lowest index wins a tie."""
    generator: Generator
    held: np.ndarray
    """The key of each index that was dropped for now, or 0, which is no key."""
    dropped: np.ndarray
    """The number of those, and then their indices."""

    def begin(self, seed: int) -> None:
        self.generator.seed(seed)
        while self.dropped[0]:
            self.held[self.dropped[self.dropped[0]]] = 0
            self.dropped[0] -= 1

    def key(self, index: int, score: float, is_open: bool) -> int:
        bits = np.float64(score).view(np.int64)
        ordered = bits ^ ((bits >> 63) & (2**63 - 1))
        rounded = (ordered + self.index_mask // 2) | self.index_mask
        return rounded - index if is_open else CLOSED  # type: ignore[return-value]

    def tied_below(self, child: int) -> int:
        same = (self.keys[child] ^ self.keys[child // 2]) & ~self.index_mask == 0
        return self.ties[child] * same

    @subroutine
    def count_ties(self, node: int) -> None:
        self.ties[node] = self.tied_below(2 * node) + self.tied_below(2 * node + 1)

    def put(self, index: int, score: float, is_open: bool) -> None:
        """Change a score, and leave the tree to `rebuild`."""
        self.keys[self.size + index] = self.key(index, score, is_open)

    @subroutine
    def rebuild(self) -> None:
        for node in range(self.size - 1, 0, -1):
            self.keys[node] = max(self.keys[2 * node], self.keys[2 * node + 1])
            if len(self.ties):
                self.count_ties(node)

    def change(self, index: int, score: float, is_open: bool) -> None:
        self.replace(index, self.key(index, score, is_open))

    @subroutine
    def drop(self, index: int, for_now: bool) -> None:
        """Close an index. If that is only `for_now`, `restore` brings it back with its score."""
        if for_now:
            if self.held[index] == 0:
                self.dropped[0] += 1
                self.dropped[self.dropped[0]] = index
            self.held[index] = self.keys[self.size + index]
        self.replace(index, CLOSED)

    def restore(self, availability: Availability) -> None:
        """Call it before each choice."""
        if availability.has_reopened():
            self.restore_all()

    @subroutine
    def restore_all(self) -> None:
        while self.dropped[0]:
            index = natural(self.dropped[self.dropped[0]])
            if self.keys[self.size + index] == CLOSED:
                self.replace(index, self.held[index])
            self.held[index] = 0
            self.dropped[0] -= 1

    def replace(self, index: int, winner: int) -> None:
        # Unsigned, so that no lookup pays for the test of a negative index.
        node, one = np.uint64(self.size + index), np.uint64(1)
        while node > one:
            self.keys[node] = winner
            winner = max(winner, self.keys[node ^ one])
            node >>= one
        self.keys[1] = winner
        if len(self.ties):
            parent = (self.size + index) // 2
            while parent:
                self.count_ties(parent)
                parent //= 2

    def all_closed(self) -> bool:
        return self.keys[1] == CLOSED

    def best(self) -> int:
        if not len(self.ties):
            return 0 if self.all_closed() else ~self.keys[1] & self.index_mask
        node, pick = 1, self.generator.integer(self.ties[1])
        while node < self.size:
            left = self.tied_below(2 * node)
            node, pick = (2 * node, pick) if pick < left else (2 * node + 1, pick - left)
        return node - self.size

    @subroutine
    def first_action(self, policy: Any, remaining: int) -> int:
        """`policy.action_for(item, remaining)` of the best item for which that is not -1."""
        self.restore(policy.availability)
        while not self.all_closed():
            item = self.best()
            action = policy.action_for(item, remaining)
            if action >= 0:
                return action
            self.drop(item, policy.availability.may_reopen(item))
        return policy.availability.stop_action()


def make_ranking(size: int, random_ties: bool = False) -> Ranking:
    index_mask = 2 ** max(20, size.bit_length()) - 1
    ties = np.ones(2 * size if random_ties else 0, np.int32)
    keys, held = np.zeros(2 * size, np.int64), np.zeros(size, np.int64)
    dropped = np.zeros(size + 1, np.int32)
    return Ranking(size, index_mask, keys, ties, make_generator(), held, dropped)
