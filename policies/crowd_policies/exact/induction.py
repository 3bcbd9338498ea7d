"""Backward induction over coins (Chen, Lin and Zhou 2013), memoised in a hash table.

A state is the budget and a multiset of coins. Equal coins are interchangeable, (a, b) mirrors
(b, a), and a coin that the budget cannot bring within 1 of a tie is settled and dropped. A state's
value is the expected sum of the rewards R still to come. States are known by a 64-bit hash.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.randomness import fingerprint
from crowd_env.jit import compiled, inline, record, subroutine
from crowd_env.models.coins.belief import expected_gain, lead

ENTRY = record(tag="i8", value="f8")
KIND = record(a="f8", b="f8", copies="i8")
FRAME = record(kinds="i8", tag="i8", next_tag="i8", at="i8", best="f8")


@inline
def unsettled(a: float, b: float, remaining: int) -> bool:
    return abs(lead(a, b)) < remaining


@inline
def _coin_tag(a: float, b: float, remaining: int) -> int:
    """What a coin adds to the tag of a state."""
    return fingerprint(fingerprint(1, max(a, b)), min(a, b)) if unsettled(a, b, remaining) else 0


@compiled
class Induction(NamedTuple):
    """A search without recursion: frame r holds the state being valued with r labels remaining."""

    table: np.ndarray
    free: np.ndarray
    """How many more states the table takes."""
    frames: np.ndarray
    kinds: np.ndarray

    def clear(self, remaining: int) -> None:
        frame = self.frames[remaining]
        frame.kinds, frame.at, frame.best = 0, 0, 0.0
        frame.tag, frame.next_tag = fingerprint(2, remaining), fingerprint(2, remaining - 1)

    @subroutine
    def add(self, remaining: int, a: float, b: float, copies: int) -> None:
        """Put coins into the state of a frame."""
        if not (copies and unsettled(a, b, remaining)):
            return
        frame, a, b = self.frames[remaining], max(a, b), min(a, b)
        frame.tag += copies * _coin_tag(a, b, remaining)
        frame.next_tag += copies * _coin_tag(a, b, remaining - 1)
        for place in range(frame.kinds):
            kind = self.kinds[remaining, place]
            if kind.a == a and kind.b == b:
                kind.copies += copies
                return
        kind = self.kinds[remaining, frame.kinds]
        kind.a, kind.b, kind.copies = a, b, copies
        frame.kinds += 1

    def place_of(self, tag: int) -> int:
        place = tag & (len(self.table) - 1)
        while self.table[place].tag != tag and self.table[place].tag != 0:
            place = (place + 1) & (len(self.table) - 1)
        return place

    @subroutine
    def after(self, remaining: int, a: float, b: float, label: int) -> float:
        """The value after a toss of (a, b). If it is not known, that state becomes the next frame
        and the result is -1."""
        if remaining == 1:
            return 0.0
        tag = self.frames[remaining].next_tag - _coin_tag(a, b, remaining - 1)
        tag += _coin_tag(a + label, b + (1 - label), remaining - 1)
        entry = self.table[self.place_of(tag)]
        if entry.tag:
            return entry.value
        self.clear(remaining - 1)
        for place in range(self.frames[remaining].kinds):
            kind = self.kinds[remaining, place]
            tossed = kind.a == max(a, b) and kind.b == min(a, b)
            self.add(remaining - 1, kind.a, kind.b, kind.copies - tossed)
        self.add(remaining - 1, a + label, b + (1 - label), 1)
        return -1.0

    @subroutine
    def try_toss(self, remaining: int, a: float, b: float) -> float:
        """The value of tossing (a, b), or -1 if the next frame must be valued first."""
        down = self.after(remaining, a, b, 0)
        up = self.after(remaining, a, b, 1) if down >= 0 else -1.0
        return expected_gain(a, b) + (a * up + b * down) / (a + b) if up >= 0 else -1.0

    @subroutine
    def search(self, top: int) -> bool:
        """Value the state in frame `top`. False if the table fills up."""
        remaining = top
        while remaining <= top:
            frame = self.frames[remaining]
            if frame.at < frame.kinds:
                kind = self.kinds[remaining, frame.at]
                value = self.try_toss(remaining, kind.a, kind.b)
                if value < 0:
                    remaining -= 1
                else:
                    frame.best, frame.at = max(frame.best, value), frame.at + 1
                continue
            if self.free[0] == 0:
                return False
            entry = self.table[self.place_of(frame.tag)]
            entry.value, entry.tag = frame.best, frame.tag
            self.free[0] -= 1
            remaining += 1
        return True

    @subroutine
    def toss_value(self, remaining: int, a: float, b: float) -> float:
        """The value of tossing (a, b) in the frame's state. NaN if the table fills up."""
        while True:
            value = self.try_toss(remaining, a, b)
            if value >= 0:
                return value
            if not self.search(remaining - 1):
                return np.nan

    @subroutine
    def load(self, coins: np.ndarray, remaining: int) -> None:
        """Make the rows (a, b) of `coins` the state of frame `remaining`."""
        self.clear(remaining)
        for item in range(len(coins)):
            self.add(remaining, coins[item, 0], coins[item, 1], 1)


def make_induction(table: np.ndarray, free: np.ndarray, budget: int, kinds: int) -> Induction:
    """A search with its own frames, for states of up to `kinds` distinct coins."""
    return Induction(table, free, np.zeros(budget + 1, FRAME), np.zeros((budget + 1, kinds), KIND))
