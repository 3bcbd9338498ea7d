"""Kernels: functions that Python calls, and that run compiled once that pays."""

import contextlib
import functools
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from crowd_env._numba.cache import KernelCache
from crowd_env._numba.functions import Options, function_type
from crowd_env._numba.libraries import KernelCompiler
from crowd_env._numba.references import Reference, ReferenceType

INTERPRET_SECONDS = 2.0  # that a kernel spends on small jobs before it is worth compiling
SILENT_SECONDS = 2.0  # of compilation in a process, before it says so
DISABLED = bool(numba.config.DISABLE_JIT)


class _Notice:
    """Says on stderr why the process is silent."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @staticmethod
    def _say(name: str, arguments: Any) -> None:
        classes = [
            own.name.rpartition("_")[0] for own in arguments if isinstance(own, ReferenceType)
        ]
        parts = ", ".join(classes)
        what = name.strip("_").replace("_", " ") + f" ({parts})" * bool(parts)
        if sys.stderr is not None:
            print(f"crowd-env: Compiling {what}. Later runs load it from a cache.", file=sys.stderr)

    def compile(self, name: str, afresh: Callable[..., Any], arguments: Any, result: Any) -> Any:
        """Run numba's compiler, and name the kernel if that keeps the user waiting."""
        wait = max(SILENT_SECONDS - self.seconds, SILENT_SECONDS / 2)
        timer = threading.Timer(wait, self._say, (name, arguments))
        timer.daemon, start, collects = True, time.perf_counter(), gc.isenabled()
        timer.start()
        gc.disable()  # the compiler makes millions of objects, and frees few
        try:
            return afresh(arguments, result)
        finally:
            timer.cancel()
            self.seconds += time.perf_counter() - start
            if collects:
                gc.enable()


notice = _Notice()
_interpreted: dict[Any, float] = {}
"""Seconds so far, by the types of a bound state. Its kernels are all compiled at the same time."""


@contextlib.contextmanager
def always_compiled() -> Iterator[None]:
    """Within it, a small job too is compiled at once."""
    global INTERPRET_SECONDS
    usual, INTERPRET_SECONDS = INTERPRET_SECONDS, 0.0
    try:
        yield
    finally:
        INTERPRET_SECONDS = usual


class Kernel:
    """A function that is compiled on its first call, and kept on disk. It releases the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self._numba_type_ = function_type(function, Options(force_inline=False, allocates=True))
        self._cache = KernelCache(function)

    @functools.cached_property
    def _dispatcher(self) -> Any:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        dispatcher = numba.njit(pipeline_class=KernelCompiler, **options)(self.py_func)
        dispatcher._cache = self._cache
        name, afresh = self.py_func.__name__, dispatcher._compiler.compile
        dispatcher._compiler.compile = functools.partial(notice.compile, name, afresh)
        return dispatcher

    def __call__(self, *args: Any) -> Any:
        return self._interpret(*args) if DISABLED else self._dispatcher(*args)

    def _interpret(self, *args: Any) -> Any:
        with np.errstate(all="ignore"):  # as in machine code, hashes wrap and 1 / 0 is infinite
            return self.py_func(*args)

    def _is_compiled(self, kinds: tuple[Any, ...]) -> bool:
        """Whether machine code can be had without compiling."""
        if kinds in self._dispatcher.overloads:
            return True
        path = self._cache.path(kinds)
        return bool(path and os.access(path, os.R_OK))

    def bind(self, *state: Any, small: bool = False) -> "BoundKernel":
        """The kernel with its first arguments fixed. They are NamedTuples, passed by reference.

        A `small` job, in which no single call is long, runs as plain Python until that has taken
        `INTERPRET_SECONDS`. The numbers are the same either way.
        """
        return BoundKernel(self, state, small)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__


class BoundKernel:
    """`call(*args)` runs the kernel. Its arguments must have the same types in every call."""

    def __init__(self, kernel: Kernel, state: tuple[Any, ...], small: bool) -> None:
        self._kernel, self._state, self._small = kernel, state, small
        self._references: list[Reference] = []
        self._kinds: tuple[Any, ...] | None = None
        self.call: Callable[..., Any] = self._choose_and_call

    def _choose_and_call(self, *args: Any) -> Any:
        kernel = self._kernel
        if DISABLED:
            return kernel._interpret(*self._state, *args)
        if self._kinds is None:
            self._references = [Reference(each) for each in self._state]
            self._kinds = (*(each.type for each in self._references), *map(numba.typeof, args))
            self._small = self._small and not kernel._is_compiled(self._kinds)
        account = self._kinds[: len(self._state)] or kernel
        if self._small and _interpreted.setdefault(account, 0.0) < INTERPRET_SECONDS:
            start = time.perf_counter()
            try:
                return kernel._interpret(*self._state, *args)
            finally:
                _interpreted[account] += time.perf_counter() - start
        # The machine code's own entry: choosing it by type in every call would double a step.
        entry = kernel._dispatcher.compile(self._kinds)
        self.call = functools.partial(entry, *(each.address for each in self._references))
        return self.call(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundKernel, (self._kernel, self._state, self._small)
