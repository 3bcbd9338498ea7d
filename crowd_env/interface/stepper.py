"""Stepping all sub-environments of a vector environment in one compiled call."""

from typing import NamedTuple

import numpy as np

from crowd_env.core.engine import Engine
from crowd_env.core.randomness import PLAY, episode_key
from crowd_env.interface.base import OWN_BUDGET
from crowd_env.jit import ahead_of, compiled, inline, jit, prefetch, record, subroutine

# Each sub-environment plays its seed's episodes `index`, `index + stride`, ...
SEQUENCE = record(seed="i8", index="i8", stride="i8", key="i8")
NEXT_KEY = -1
EXPECTED_ACCURACY, ACCURACY, REWARD = range(3)  # the rows of `Stepper.numbers`


@compiled
class Stepper(NamedTuple):
    """The sub-environments' episodes, and what their last step gave."""

    engine: Engine
    n_actions: int
    sequences: np.ndarray
    actions: np.ndarray
    answers: np.ndarray
    """Rows: item, worker, label, and the cost in ticks."""
    numbers: np.ndarray
    over: np.ndarray

    @subroutine
    def restart(self, env_index: int, key: int, budget: int) -> None:
        sequence = self.sequences[env_index]
        if key == NEXT_KEY:
            key = episode_key(PLAY, sequence.seed, sequence.index)
            sequence.index += sequence.stride
        sequence.key = key
        self.engine.reset(env_index, key, budget)
        for row in range(3):
            self.answers[row, env_index], self.numbers[row, env_index] = -1, 0.0
        self.numbers[EXPECTED_ACCURACY, env_index] = self.engine.expected_accuracy(env_index)
        self.over[env_index] = False

    @subroutine
    def autoreset(self) -> int:
        """Restart the episodes that had ended, and score and count those that end now."""
        ended = 0
        for env_index in range(len(self.over)):
            if self.over[env_index]:
                self.restart(env_index, NEXT_KEY, OWN_BUDGET)
            elif self.engine.is_over(env_index):
                self.over[env_index] = True
                self.numbers[ACCURACY, env_index] = self.engine.accuracy(env_index)
                ended += 1
        return ended


@inline
def _step_all(stepper: Stepper) -> int:
    """Each stage has a loop of its own, and asks early for the memory that it will need."""
    engine, actions, over = stepper.engine, stepper.actions, stepper.over
    answers, numbers = stepper.answers, stepper.numbers
    for env_index in range(len(actions)):
        later = ahead_of(env_index, len(actions))
        engine.crowd.prefetch(later, engine.availability.split(actions[later])[0])
        if not over[env_index]:
            before = engine.episodes[env_index].remaining
            item, worker, label = engine.act(env_index, actions[env_index])
            answers[0, env_index], answers[1, env_index] = item, worker
            answers[2, env_index] = label
            answers[3, env_index] = before - engine.episodes[env_index].remaining
    due = False
    for env_index in range(len(actions)):
        later = ahead_of(env_index, len(actions))
        engine.belief.prefetch(later, answers[0, later], engine.obs)
        prefetch(engine.obs, later, engine.obs.shape[1] - 1)
        numbers[REWARD, env_index] = engine.deliver(env_index, answers[3, env_index])
        numbers[EXPECTED_ACCURACY, env_index] = engine.expected_accuracy(env_index)
        due |= engine.is_over(env_index)
    return stepper.autoreset() if due else 0


@jit
def step(stepper: Stepper) -> int:
    """Step each episode, or restart it if it had ended. Returns how many end.

    If an action is out of range, nothing moves and the result is -1.
    """
    actions, over, valid = stepper.actions, stepper.over, True
    for env_index in range(len(actions)):
        action = actions[env_index]
        valid &= ((action >= 0) & (action < stepper.n_actions)) | over[env_index]
    return _step_all(stepper) if valid else -1


@jit
def restart(stepper: Stepper, chosen: np.ndarray, keys: np.ndarray, budgets: np.ndarray) -> None:
    for env_index in range(len(chosen)):
        if chosen[env_index]:
            stepper.restart(env_index, keys[env_index], budgets[env_index])


def make_stepper(engine: Engine, n_actions: int, actions: np.ndarray) -> Stepper:
    n = len(engine.obs)
    results = np.zeros((4, n), np.int64), np.zeros((3, n)), np.zeros(n, bool)
    return Stepper(engine, n_actions, np.zeros(n, SEQUENCE), actions, *results)
