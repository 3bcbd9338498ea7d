"""How kernels are compiled and cached.

- `@jit` compiles a function that Python or another kernel calls. It may allocate.
- `@inline` marks a helper of other kernels. It may not allocate.
- `@compiled` does the same for every method of a NamedTuple of arrays. The compiler picks the
  method by the tuple's class, so a kernel written once serves every belief, crowd and policy.

Code that may not allocate also counts no references, which would cost more than a step does.
It cannot return an array or assign one to a slice; it can call a `@jit` function that does.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from filelock import FileLock
from numba.core import caching, types
from numba.core.typing import templates
from numba.experimental import structref
from numba.extending import lower_builtin, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE = _COMMON | {"_nrt": False, "forceinline": True}


@functools.cache
def _cache_folder(package: str) -> Path | None:
    """A user folder named by the sources of all kernels that `package` can call, if writable.

    numba's own check misses an edit in a callee's file.
    """
    digest = hashlib.sha256(numba.__version__.encode())
    for name in sorted({"crowd_env", package}):
        for path in sorted(Path(sys.modules[name].__path__[0]).rglob("*.py")):
            if b"crowd_env.jit" in (source := path.read_bytes()):
                digest.update(source)
    root = os.environ.get("CROWD_CACHE") or platformdirs.user_cache_dir("crowd-env")
    folder = Path(root, "kernels", digest.hexdigest()[:16])
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return folder
    return None


class _SharedCache(caching.FunctionCache):
    """numba's cache under a lock. Without one, two processes that compile different signatures
    of a function can claim the same file, and a later run loads the wrong code."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = previous
        self._lock_file = folder / "lock"

    def load_overload(self, *args: Any) -> Any:
        with FileLock(self._lock_file):
            return super().load_overload(*args)

    def save_overload(self, *args: Any) -> None:
        with FileLock(self._lock_file):
            super().save_overload(*args)


def jit(function: Function) -> Function:
    """Compile `function` on first call, keep it on disk, and let other threads run beside it."""
    kernel = numba.njit(nogil=True, _nrt=True, forceinline=False, **_COMMON)(function)
    if folder := _cache_folder(function.__module__.partition(".")[0]):
        kernel._cache = _SharedCache(function, folder)
    # Without this, each distinct constant argument in a calling kernel compiles another copy.
    typed = kernel.get_call_template
    kernel.get_call_template = lambda args, keywords: typed([*map(types.unliteral, args)], keywords)
    return kernel


def inline(function: Function) -> Function:
    """Let kernels call `function`, which is compiled into them."""
    return register_jitable(**_INLINE)(function)


@inline
def natural(index: int) -> int:
    """An index that is not negative, in a form that lets lookups skip the test for that."""
    return index & (2**63 - 1)


@inline
def row_of(prior: Any, index: int) -> int:
    """The row for `index` in a table that has one for each, or one for all."""
    return index if len(prior) > 1 else 0


@templates.infer_getattr
class _MethodLookup(templates.AttributeTemplate):
    """Types `some_tuple.method(...)` as a call of the method's function."""

    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        method = getattr(receiver.instance_class, name, None)
        if not inspect.isfunction(method):
            return None

        class Call(templates.AbstractTemplate):
            key = method

            def generic(self, args: Any, keywords: Any) -> Any:
                function = self.context.resolve_value_type(method)
                found = function.get_call_type(self.context, (receiver, *args), keywords)
                return found.as_method()

        return types.BoundFunction(Call, receiver)


def _compile_method(method: Callable[..., Any]) -> None:
    inline(method)

    @lower_builtin(method, types.BaseNamedTuple, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        return context.get_function(function, signature)(builder, args)


def compiled(cls: Class) -> Class:
    """Let kernels call the public methods of a NamedTuple. Its name must be unique."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            _compile_method(member)
    return cls


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """A pointer to a tuple of arrays, which a kernel reads as `handle.value`.

    Passing the tuple itself from Python converts every array on every call. See `handle_of`.
    """

    value: Any


structref.define_proxy(Handle, _HandleType, ["value"])


@jit
def handle_of(value: Any) -> Handle:
    """A `Handle` that shares the arrays of `value`."""
    return Handle(value)
