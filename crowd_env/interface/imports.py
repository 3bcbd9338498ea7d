"""Importing what a user names as `module:attribute`."""

import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from crowd_env.errors import InputError, unknown


def import_module(name: str, what: str) -> ModuleType:
    """The module of `module:attribute`, from the current folder or installed."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name.partition(":")[0].removesuffix(".py") + ":")
    except (ImportError, ValueError) as error:
        raise InputError(
            f"Cannot import the {what} {name!r}: {error}. Write module:attribute, with "
            "module.py in this folder or installed."
        ) from error


def import_object(name: str, what: str) -> Any:
    """What `module:attribute` names."""
    home, attribute = import_module(name, what), name.partition(":")[2]
    if not hasattr(home, attribute):
        public = [each for each in vars(home) if not each.startswith("_")]
        raise unknown(f"attribute of {home.__name__}", attribute, public)
    return getattr(home, attribute)
