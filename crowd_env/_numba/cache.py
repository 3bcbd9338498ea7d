"""Compiled kernels on disk: a file for each, written in one step and checked when it is read.

numba's own cache misses an edit in a callee's file, shares an index between processes without a
lock, and fails on a damaged file or a full disk.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding
from numba.core import caching, compiler, serialize, types

from crowd_env._numba.references import OUR_PACKAGES, USERS, layer_of
from crowd_env.errors import InputError
from crowd_env.files import write_atomically

_CHECKSUM_SIZE = hashlib.sha256().digest_size


@functools.cache
def _sources(package: str) -> bytes:
    """A hash of all of a package's source, since a kernel may read a constant from any file."""
    digest = hashlib.sha256()
    for path in sorted(Path(sys.modules[package].__path__[0]).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


@functools.cache
def _toolchain() -> str:
    """All else that the machine code depends on."""
    settings = sorted(each for each in os.environ.items() if each[0].startswith("NUMBA_"))
    processor = binding.get_host_cpu_name(), numba.core.codegen.get_host_cpu_features()
    return str(
        (sys.version, numba.__version__, sys.modules["numpy"].__version__, processor, settings)
    )


def _parts(kind: Any) -> Iterator[Any]:
    yield kind
    if isinstance(kind, types.BaseTuple):
        for member in kind:
            yield from _parts(member)


class KernelCache(caching.NullCache):
    """Holds our own code only. A user's function or class could be edited unseen."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def path(self, arguments: tuple[Any, ...]) -> Path | None:
        kinds = [part for argument in arguments for part in _parts(argument)]
        classes = [kind.instance_class for kind in kinds if isinstance(kind, types.BaseNamedTuple)]
        owners = [self._function, *classes]
        layers = [*map(layer_of, owners), *(getattr(kind, "layer", 0) for kind in kinds)]
        if max(layers) == USERS:
            return None
        names = [f"{each.__module__}.{each.__qualname__}" for each in owners]
        digest = hashlib.sha256(f"{names}{arguments}{_toolchain()}".encode())
        # A package calls only those before it.
        for package in OUR_PACKAGES[: 1 + max(layers)]:
            digest.update(_sources(package))
        root = os.environ.get("CROWD_CACHE") or platformdirs.user_cache_dir("crowd-env")
        name = f"{self._function.__name__}-{digest.hexdigest()[:24]}"
        return Path(root, "kernels", name)

    def load_overload(self, arguments: Any, target: Any) -> Any:
        """The stored kernel, or None if it is absent or damaged."""
        try:
            stored = path.read_bytes() if (path := self.path(arguments)) else b""
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        target.refresh()
        return compiler.CompileResult._rebuild(target, *pickle.loads(payload))

    def save_overload(self, arguments: Any, result: Any) -> None:
        """Store the kernel, if there is room for it."""
        path = self.path(arguments)
        if path and not result.library.has_dynamic_globals:
            payload = serialize.dumps(result._reduce())
            with contextlib.suppress(OSError, InputError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, hashlib.sha256(payload).digest() + payload)
