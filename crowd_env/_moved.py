"""A migration: a model that Stable-Baselines3 saved under version 0.1 names two former modules."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "crowd_env.problem": {"Problem": "crowd_env.core.problem:Problem"},
    "crowd_env.offers": {"Stock": "crowd_env.core.availability:Capacity"},
}


class _Former(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _MOVED[self.__name__]:
            raise AttributeError(name)
        return pkgutil.resolve_name(_MOVED[self.__name__][name])


def keep_former_paths() -> None:
    sys.modules.update({path: _Former(path) for path in _MOVED})
