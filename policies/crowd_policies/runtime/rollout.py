"""Whole episodes of a kernel against the engine, without leaving compiled code."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.engine import Engine
from crowd_env.core.problem import Problem
from crowd_env.core.spec import is_small
from crowd_env.interface.base import OWN_BUDGET
from crowd_env.jit import inline, jit, subroutine
from crowd_policies.runtime.player import Kernel, decide

SMALL_STEPS = 2_000  # in all episodes, up to which they start uncompiled


class Episodes(NamedTuple):
    """What some episodes came to."""

    accuracy: np.ndarray
    expected_accuracy: np.ndarray
    labels: np.ndarray
    spent: np.ndarray
    returns: np.ndarray
    """The sum of the rewards, where an environment was stepped."""
    history: np.ndarray
    """Episode by (item, worker, label) by answer. It has no columns unless it was asked for."""
    truth: np.ndarray
    """Episode by item, kept with the history or the verdicts."""
    verdicts: np.ndarray
    """Episode by item by class, if asked for: 1 for the belief's label, and 1/n in a tie of n."""

    def answers(self) -> list[np.ndarray]:
        """Each episode's history, without its padding."""
        return [history[:, :count] for history, count in zip(self.history, self.labels)]


def blank_episodes(count: int, n_items: int, history_length: int, n_classes: int = 0) -> Episodes:
    """Without `n_classes`, they keep no verdicts."""
    return Episodes(
        np.zeros(count),
        np.zeros(count),
        np.zeros(count, np.int64),
        np.zeros(count),
        np.zeros(count),
        np.zeros((count, 3, history_length), np.int32),
        np.zeros((count, n_items if history_length or n_classes else 0), np.int32),
        np.zeros((count, n_items if n_classes else 0, n_classes)),
    )


def policy_seeds(keys: np.ndarray) -> np.ndarray:
    """The seeds of a policy's own randomness: too few of a key's bits to give the episode away."""
    return keys % 2**32


@subroutine
def _see(engine: Engine, own: Availability, slot: int) -> None:
    """Bar the slot as the mask would: if its worker is away, has declined, or has no more."""
    if own.has_left(0, slot):
        worker, is_left = own.worker_of(slot), engine.availability.has_left(0, slot)
        if engine.market.price(0, worker) <= engine.episodes[0].remaining:
            own.bar(slot, engine.presence.is_away(0, worker) or not is_left)


@subroutine
def _see_who_moved(engine: Engine, own: Availability) -> None:
    for worker in range(len(engine.presence.is_person)):
        spell = engine.presence.spells[0, worker]
        if spell.seen_away != spell.away:
            spell.seen_away = spell.away
            for item in range(own.n_items):
                _see(engine, own, own.slot_of(item, worker))


@inline
def _play(engine: Engine, kernel: Kernel, key: int, seed: int, budget: int) -> None:
    """The kernel's availability goes through the states that the mask of `info` would give it."""
    own, some_leave = kernel.availability, engine.presence.share < 1
    engine.reset(0, key, budget)
    own.reset(0)
    for slot in range(own.n_slots() if some_leave or len(engine.market.supply) else 0):
        _see(engine, own, slot)
    _see_who_moved(engine, own)
    kernel.begin(engine.obs[0], seed)
    while not engine.is_over(0):
        action = decide(kernel, engine.episodes[0].remaining)
        item, worker, label = engine.act(0, action)
        if label >= 0:
            own.note_request(item, worker)
            kernel.note_request(item, worker)
        for _ in range(engine.due(0)):
            answer = engine.next_answer(0)
            engine.update(0, answer[0], answer[1], answer[2])
            kernel.learn(answer[0], answer[1], answer[2])
        if own.limited and item >= 0:
            _see(engine, own, own.slot_of(item, own.split(action)[1]))
        if some_leave:
            _see_who_moved(engine, own)


@jit
def _roll_out(
    engine: Engine, kernel: Kernel, keys: np.ndarray, seeds: np.ndarray, budget: int, out: Episodes
) -> None:
    for n in range(len(keys)):
        _play(engine, kernel, keys[n], seeds[n], budget)
        out.labels[n], out.spent[n] = engine.episodes[0].answers, engine.spent(0)
        out.accuracy[n], out.expected_accuracy[n] = engine.accuracy(0), engine.expected_accuracy(0)
        for answer in range(min(out.labels[n], out.history.shape[2])):
            for column in range(3):
                out.history[n, column, answer] = engine.queue.log[0, answer, column]
        for item in range(out.truth.shape[1]):
            out.truth[n, item] = engine.crowd.truth[0, item]
        engine.write_verdicts(0, out.verdicts[n])


class Rollout:
    """Call it with episode keys, and it fills in what they came to.

    To fill in their history, the engine must keep its whole log.
    """

    def __init__(
        self, problem: Problem, engine: Engine, kernel: Kernel, episodes: int | None = None
    ) -> None:
        """`episodes` is how many will be played in all, if they may be played uncompiled."""
        steps = None if episodes is None else episodes * max(problem.most_labels, problem.n_items)
        self._small = steps is not None and steps <= SMALL_STEPS and is_small(problem)
        self._kernel = _roll_out.bind(engine, kernel, small=self._small)

    def __call__(self, keys: np.ndarray, out: Episodes, budget: int = OWN_BUDGET) -> None:
        size = 1 if self._small else max(len(keys), 1)
        for start in range(0, len(keys), size):
            part = slice(start, start + size)
            own = np.array(keys[part], np.int64)
            self._kernel.call(own, policy_seeds(own), budget, Episodes(*(f[part] for f in out)))
