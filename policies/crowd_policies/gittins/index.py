"""`gittins`: the highest price per label at which an item is still worth asking about.

It is the finite-horizon index of Gittins (1979), found by calibration.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.checks import whole
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, jit, log
from crowd_env.models.coins.belief import lead
from crowd_policies.gittins.optimal_stopping import GAIN, best_stop, fill_rewards
from crowd_policies.knowledge_gradient.items import log_coin_score
from crowd_policies.runtime.greedy import coin_greedy
from crowd_policies.runtime.policy import CompiledPolicy


@jit
def gittins_index(a: float, b: float, horizon: int) -> float:
    """The best ratio of gain to tosses over all ways to stop, by Dinkelbach's (1967) iteration."""
    a, b = max(a, b), min(a, b)
    if lead(a, b) >= horizon:
        return 0.0
    rewards, scratch = np.empty((horizon, 2)), np.empty((2, horizon + 1))
    fill_rewards(a, b, rewards)
    price = 0.0
    while True:
        scratch[GAIN, :] = 0.0
        gain, tosses = best_stop(a, b, price, rewards, scratch)
        if gain / tosses <= price * (1 + 1e-12):
            return price
        price = gain / tosses


@compiled
class Gittins(NamedTuple):
    cap: int

    def horizon(self, remaining: int, left: int) -> int:
        return min(remaining, left, self.cap)

    def value(self, a: float, b: float, horizon: int) -> float:
        """The index in logs. Below every positive index come the others, in the order of `okg`."""
        index = gittins_index(a, b, horizon)
        return log(index) if index > 0 else log_coin_score(a, b, 0.0) - 1000


def build(problem: Problem, cap: int = 30) -> CompiledPolicy:
    """Plans at most `cap` labels ahead for each item."""
    cap = whole("cap", cap, high=1000)
    return coin_greedy(problem, Gittins(cap), reach=cap)
