"""A user's index function as a compiled policy."""

import ctypes
import dis
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from crowd_env.core.problem import Problem
from crowd_env.errors import InputError
from crowd_env.jit import c_index, call_index, compiled
from crowd_policies import needs
from crowd_policies.runtime.greedy import NO_LIMIT, coin_greedy
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.table import misfit

Index = Callable[[float, float, int], float]


@compiled
class UserIndex(NamedTuple):
    address: int
    reads_remaining: bool

    def horizon(self, remaining: int, left: int) -> int:
        return remaining if self.reads_remaining else 1

    def value(self, a: float, b: float, horizon: int) -> float:
        score = call_index(self.address, a, b, horizon)
        if math.isnan(score):
            raise InputError("The index function returned NaN or raised an error.")
        return score


def _reads_remaining(fn: Any) -> bool:
    code = getattr(fn, "__code__", None)
    if code is None or code.co_argcount != 3:
        return True
    used = (step.argval for step in dis.get_instructions(code))
    return any(code.co_varnames[2] in (each if type(each) is tuple else [each]) for each in used)


def index_policy(fn: Index) -> Callable[[Problem], CompiledPolicy]:
    """A factory for the policy that asks about the item with the highest `fn(a, b, remaining)`.

    `fn` must depend on its arguments alone: each value is cached. Works as a decorator.
    """
    fn = getattr(fn, "py_func", fn)
    callback = functools.cache(lambda: c_index(fn))
    reads = _reads_remaining(fn)

    def factory(problem: Problem) -> CompiledPolicy:
        if not needs.coins(problem):
            raise misfit(getattr(fn, "__name__", "index"), problem)
        address = ctypes.cast(callback(), ctypes.c_void_p).value
        policy = coin_greedy(problem, UserIndex(address or 0, reads), NO_LIMIT if reads else 0)
        # A copy shares the callback. A pickle, in which its address would be void, fails.
        policy.kept_alive = callback
        return policy

    return factory
