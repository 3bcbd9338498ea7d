"""One writer at a time in a folder of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from crowd_env.errors import InputError


@contextmanager
def sole_writer(folder: Path, command: str) -> Iterator[None]:
    """Make the folder, and hold it against any other `command`. The lock ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(
            f"Another {command} is writing to {folder}. Wait for it, or use another folder."
        ) from None
    with lock:
        yield
