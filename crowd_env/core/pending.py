"""The queue of answers that were bought and have not come back."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.randomness import DELAY, WORKER, address, uniform
from crowd_env.jit import compiled, natural, subroutine

MAX_DELAY = 10**9


@compiled
class Queue(NamedTuple):
    """The log has an episode's answers in the order of delivery, so the queue is its end."""

    round_size: int
    """Answers are held back until a multiple of so many were bought."""
    delays: np.ndarray
    """Each worker's mean. It is empty where no answer is late."""
    log: np.ndarray
    """Sub-environment by answer by (item, worker, label). It wraps, at a power of two."""
    arrivals: np.ndarray
    """Beside the log, where answers are late: the time at which each comes."""

    def place(self, answer: int) -> int:
        """Where the log has an episode's n-th answer."""
        return natural(answer & (self.log.shape[1] - 1))

    def logged(self, env_index: int, answer: int) -> tuple[int, int, int]:
        row = self.log[env_index, self.place(answer)]
        return natural(row[0]), np.int64(row[1]), natural(row[2])  # type: ignore[return-value]

    def write(self, env_index: int, answer: int, item: int, worker: int, label: int) -> None:
        row = self.log[env_index, self.place(answer)]
        row[0], row[1], row[2] = item, worker, label

    def delay(self, key: int, item: int, worker: int, repeat: int) -> int:
        """Uniform from 0 to twice the mean, and rounded up or down so as to keep that mean."""
        place = address(address(address(key, DELAY, item), WORKER, worker), DELAY, repeat)
        return int(2 * self.delays[worker] * uniform(place, 0) + uniform(place, 1))

    @subroutine
    def make_room(self, env_index: int, episode: Any, arrival: int) -> int:
        """Move back the answers that a new one overtakes. Returns its number in the log."""
        arrivals, answer = self.arrivals[env_index], episode.answers
        while answer > episode.delivered and arrivals[self.place(answer - 1)] > arrival:
            item, worker, label = self.logged(env_index, answer - 1)
            self.write(env_index, answer, item, worker, label)
            arrivals[self.place(answer)] = arrivals[self.place(answer - 1)]
            answer -= 1
        arrivals[self.place(answer)] = arrival
        return answer

    def due(self, env_index: int, episode: Any) -> int:
        """How many of the first answers can be delivered now."""
        if self.round_size > 1 and episode.answers % self.round_size:
            return 0
        answer = episode.delivered if len(self.delays) else episode.answers
        while answer < episode.answers:
            if self.arrivals[env_index, self.place(answer)] > episode.time:
                break
            answer += 1
        return answer - episode.delivered


def make_queue(problem: Problem, num_envs: int, whole_log: bool) -> Queue:
    """Without `whole_log`, the log holds only what one step can deliver."""
    length = 1 << ((problem.most_labels if whole_log else problem.most_pending) - 1).bit_length()
    delays = np.zeros(0) if problem.delay is None else problem.delay.copy()
    log = np.zeros((num_envs, length, 3), np.int32)
    arrivals = np.zeros((num_envs, length if len(delays) else 0), np.int64)
    return Queue(max(problem.batch, problem.round_size), delays, log, arrivals)
