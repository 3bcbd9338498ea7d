"""Sending a user's modules to the workers of a Dask cluster."""

import importlib
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin


class UserModules(WorkerPlugin):
    """Makes the current folder's `modules` importable on each worker, present or future.

    Unlike `Client.upload_file` it imports nothing, so the modules may import each other. It also
    sends packages, and makes a worker forget the versions of an earlier run.
    """

    name = "crowd-env-user-modules"

    def __init__(self, modules: Iterable[str]) -> None:
        self.modules = set(modules)
        files = [
            file
            for module in self.modules
            for file in [*Path().glob(f"{module}.py"), *Path().glob(f"{module}/**/*.py")]
        ]
        self.sources = {file.as_posix(): file.read_bytes() for file in files}

    def setup(self, worker: Any) -> None:
        folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        for name, source in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        # Loading a policy would otherwise put the worker's own folder first, with its own copies.
        sys.path[:0] = str(folder), str(Path.cwd())
        for loaded in list(sys.modules):
            if loaded.partition(".")[0] in self.modules:
                del sys.modules[loaded]
        importlib.invalidate_caches()
