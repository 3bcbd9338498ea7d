"""People come and go in spells, as a Markov chain of two states in continuous time."""

import math
from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.market import Market
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import PRESENCE, address, uniform
from crowd_env.core.roster import PERSON
from crowd_env.jit import compiled, log, record, subroutine

SPELL = 10  # steps, over which the correlation of a person's presence falls to 1 / e
LEAST_PRESENCE = 1e-6  # at which float64 still counts an episode's time in steps
STAY = record(until="f8", number="i8", away="?", seen_away="?")  # the last is a rollout's


@compiled
class Presence(NamedTuple):
    share: float
    is_person: np.ndarray
    spells: np.ndarray
    """Sub-environment by worker: the current one. It is empty where nobody leaves."""

    def is_away(self, env_index: int, worker: int) -> bool:
        return self.share < 1 and self.spells[env_index, worker].away

    @subroutine
    def begin(self, env_index: int, key: int) -> None:
        """The spell before the first ends at time 0."""
        for worker in range(len(self.is_person)):
            spell, person = self.spells[env_index, worker], self.is_person[worker]
            spell.away = person and uniform(address(key, PRESENCE, worker), 0) < self.share
            spell.until, spell.number = 0.0 if person else math.inf, 0

    @subroutine
    def wait(self, env_index: int, episode: Any, market: Market) -> None:
        """Catch up with the time, and let it pass until someone affordable is there."""
        while True:
            first = math.inf
            for worker in range(len(self.is_person)):
                spell = self.spells[env_index, worker]
                while spell.until <= episode.time:
                    spell.away, spell.number = not spell.away, spell.number + 1
                    draw = uniform(address(episode.key, PRESENCE, worker), spell.number)
                    spell.until -= (
                        SPELL * log(draw) / (self.share if spell.away else 1 - self.share)
                    )
                if market.sells(env_index, worker, episode.remaining):
                    first = min(first, spell.until if spell.away else 0.0)
            if first == 0 or first == math.inf:
                return
            episode.time = math.ceil(first)


def comes_and_goes(problem: Problem) -> np.ndarray:
    """For each worker, whether they are away at times."""
    if problem.roster is None or problem.presence == 1:
        return np.zeros(problem.n_workers, bool)
    return problem.roster.kind == PERSON


def make_presence(problem: Problem, num_envs: int) -> Presence:
    is_person = comes_and_goes(problem)[: problem.n_workers * (problem.presence < 1)]
    return Presence(problem.presence, is_person, np.zeros((num_envs, len(is_person)), STAY))
