"""Names that are imported on first use, which keeps start-up quick."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` that fetches each name from the module that `homes` gives for it."""

    def fetch(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{homes[name]}:{name}")

    return fetch
