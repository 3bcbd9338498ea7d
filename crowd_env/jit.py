"""How to write code that runs both compiled, by numba, and as plain Python.

- `@jit` makes a kernel: a function that is compiled when Python calls it. It may allocate.
  `kernel.bind(state, small=...)` passes NamedTuples by reference, and runs small jobs uncompiled.
- `@inline` and `@subroutine` mark helpers of kernels, which Python calls as they are.
- `@compiled` marks every method of a NamedTuple of arrays as `@inline`. The compiler picks the
  method by the tuple's class, so a kernel written once serves every belief, crowd and policy.
- `@in_python` marks a method that compiled code runs in the interpreter.

Helpers may not allocate, and so count no references, which would cost more than a step does.
They can fill a slice with a number, but cannot assign an array to one, or return an array. They
can call a `@jit` or `@allocating` function that does.

To get the same numbers either way, use `exp`, `log` and `lgamma` from here, write small powers as
products, and widen a number from an int32 or float32 array before it can overflow or round.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from crowd_env._numba.arithmetic import exp, lgamma, log, multiply_add, ufunc
from crowd_env._numba.callbacks import c_index, call_index, callback_type
from crowd_env._numba.functions import Options, function_type
from crowd_env._numba.kernels import BoundKernel, Kernel, always_compiled
from crowd_env._numba.prefetch import prefetch
from crowd_env._numba.references import is_named_tuple

__all__ = [
    "BoundKernel",
    "ahead_of",
    "allocating",
    "always_compiled",
    "c_index",
    "call_index",
    "compiled",
    "exp",
    "in_python",
    "inline",
    "jit",
    "lgamma",
    "log",
    "look_ahead",
    "multiply_add",
    "natural",
    "prefetch",
    "record",
    "replicate",
    "row_of",
    "shares",
    "subroutine",
    "ufunc",
]

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_SHARED: dict[type, tuple[str, ...]] = {}
PREFETCH_DISTANCE = 32  # edges, or sub-environments


def jit(function: Callable[..., Any]) -> Kernel:
    """Compile `function` on first call, keep it on disk, and let other threads run beside it."""
    return Kernel(function)


def _typed(function: Function, kind: Any) -> Function:
    vars(function)["_numba_type_"] = kind
    return function


def inline(function: Function) -> Function:
    """Let kernels call `function`, which is copied into each caller."""
    return _typed(function, function_type(function, Options(force_inline=True, allocates=False)))


def subroutine(function: Function) -> Function:
    """As `inline`, for a function that is too long or too seldom run to be worth copying."""
    return _typed(function, function_type(function, Options(force_inline=False, allocates=False)))


def allocating(function: Function) -> Function:
    """As `subroutine`, for a function that allocates."""
    return _typed(function, function_type(function, Options(force_inline=False, allocates=True)))


def in_python(method: Function) -> Function:
    """Let a bound kernel call `method`, which takes ints and returns an int, a float or None."""
    return _typed(method, callback_type(method))


def compiled(cls: Class) -> Class:
    """Let kernels call the methods of a NamedTuple."""
    for name, member in vars(cls).items():
        unmarked = inspect.isfunction(member) and not hasattr(member, "_numba_type_")
        if unmarked and not name.startswith("_"):
            inline(member)
    return cls


def shares(*fields: str) -> Callable[[Class], Class]:
    """Name the constants, caches and scratch space, which `replicate` does not copy."""

    def mark(cls: Class) -> Class:
        _SHARED[cls] = fields
        return cls

    return mark


def replicate(state: Any, copies: dict[int, Any]) -> Any:
    """A copy of a NamedTuple of arrays, for another episode. `copies` starts empty."""
    if id(state) not in copies:
        if isinstance(state, np.ndarray):
            copies[id(state)] = state.copy()
        elif is_named_tuple(state):
            shared, parts = _SHARED.get(type(state), ()), zip(state._fields, state)
            own = (part if name in shared else replicate(part, copies) for name, part in parts)
            copies[id(state)] = type(state)(*own)
    return copies.get(id(state), state)


class Record(np.void):  # type: ignore[misc]
    """As `np.record`, which takes many times as long to find a field."""

    __setattr__ = np.void.__setitem__

    def __getattribute__(self, name: str) -> Any:
        try:
            return self[name]
        except ValueError:
            return super().__getattribute__(name)


def record(**fields: str) -> np.dtype:
    """A structured dtype whose fields are attributes, in Python as they are in compiled code."""
    if taken := [name for name in fields if hasattr(np.void, name)]:
        raise ValueError(f"A NumPy scalar already has the attribute {taken[0]!r}.")
    return np.dtype((Record, list(fields.items())))


@inline
def natural(index: int) -> int:
    """An index that is not negative, in a form that lets lookups skip the test for that."""
    return np.int64(index) & (2**63 - 1)  # type: ignore[return-value]


@inline
def row_of(prior: Any, index: int) -> int:
    """The row for `index` in a table that has one for each, or one for all."""
    return index if len(prior) > 1 else 0


@inline
def ahead_of(index: int, count: int) -> int:
    """The index to prefetch for while working on `index`, of `count`."""
    return natural(min(int(np.int64(index)) + PREFETCH_DISTANCE, count - 1))


@inline
def look_ahead(table: np.ndarray, worker: np.ndarray, edge: int) -> None:
    """Start loading the row of `table` that an edge a little after this one will need."""
    prefetch(table, worker[ahead_of(edge, len(worker))], 0)
