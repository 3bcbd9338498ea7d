"""Writing files so that a reader finds the old content or the new, never a part."""

import os
import shutil
import threading
import uuid
from pathlib import Path

from crowd_env.errors import InputError

# Held during a write. Whoever ends the process early takes it first, and so leaves no scratch file.
WRITING = threading.RLock()


def check_writable(path: Path) -> None:
    """Refuse an output file that cannot be written, before the work that would fill it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is read-only.")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content` in one step. Text is written as UTF-8."""
    check_writable(path)
    try:
        _replace(path, content.encode() if isinstance(content, str) else content)
    except OSError as error:  # which names no file if the disk is full, or else the scratch file
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(data)
        return
    target = path.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    with WRITING:
        try:
            with scratch.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, scratch)
                file.write(data)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
