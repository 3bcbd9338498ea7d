"""Stepping all sub-environments of a vector environment in one compiled call."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.engine import Engine
from crowd_env.core.randomness import PLAY, episode_key
from crowd_env.interface.base import OWN_BUDGET
from crowd_env.jit import ahead_of, compiled, jit, natural, record, subroutine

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
    """Rows: item, worker, label."""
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

    def takes_actions(self) -> bool:
        """Whether all are in range. That of an episode which has ended is not read."""
        valid = True
        for env_index in range(len(self.actions)):
            action = self.actions[env_index]
            valid &= ((action >= 0) & (action < self.n_actions)) | self.over[env_index]
        return valid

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


@jit
def step(stepper: Stepper) -> int:
    """Step each episode, or restart it if it had ended. Returns how many end.

    If an action is out of range, nothing moves and the result is -1.
    """
    if not stepper.takes_actions():
        return -1
    engine, answers, numbers = stepper.engine, stepper.answers, stepper.numbers
    for n in range(len(stepper.actions)):
        if not stepper.over[n]:
            item, worker, label, numbers[REWARD, n] = engine.step(n, stepper.actions[n])
            answers[0, n], answers[1, n], answers[2, n] = item, worker, label
            numbers[EXPECTED_ACCURACY, n] = engine.expected_accuracy(n)
    return stepper.autoreset()


@jit
def step_all_open(stepper: Stepper) -> int:
    """`step` where no action closes, so that every request costs a tick and is answered at once.

    It passes the queue by. The crowd and the belief have a loop each, and ask early for memory.
    """
    if not stepper.takes_actions():
        return -1
    engine: Any = stepper.engine
    answers, numbers = stepper.answers, stepper.numbers
    actions, over, due = stepper.actions, stepper.over, False
    for n in range(len(actions)):
        later = ahead_of(n, len(actions))
        engine.crowd.prefetch(later, engine.availability.split(actions[later])[0])
        if not over[n]:
            answers[0, n], worker = engine.availability.split(actions[n])
            item = natural(answers[0, n])
            answers[1, n], answers[2, n] = engine.crowd.answer(n, item, worker, actions[n])
    for n in range(len(actions)):
        later = ahead_of(n, len(actions))
        engine.belief.prefetch(later, answers[0, later], engine.obs)
        if not over[n]:
            item, label = natural(answers[0, n]), natural(answers[2, n])
            numbers[REWARD, n] = engine.hand_over(n, item, answers[1, n], label)
        episode = engine.episodes[n]
        episode.remaining -= 1
        engine.obs[n, natural(engine.obs.shape[1] - 1)] = episode.remaining
        numbers[EXPECTED_ACCURACY, n] = engine.expected_accuracy(n)
        due |= episode.remaining <= 0
    return stepper.autoreset() if due else 0


@jit
def restart(stepper: Stepper, chosen: np.ndarray, keys: np.ndarray, budgets: np.ndarray) -> None:
    for env_index in range(len(chosen)):
        if chosen[env_index]:
            stepper.restart(env_index, keys[env_index], budgets[env_index])


def make_stepper(engine: Engine, n_actions: int, actions: np.ndarray) -> Stepper:
    n = len(engine.obs)
    results = np.zeros((3, n), np.int64), np.zeros((3, n)), np.zeros(n, bool)
    return Stepper(engine, n_actions, np.zeros(n, SEQUENCE), actions, *results)
