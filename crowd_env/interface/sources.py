"""Environments from what users name: an id, a function, or `module:attribute` of either."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from crowd_env.core.registry import is_native, known_id
from crowd_env.errors import InputError, raised_by, unknown_keyword
from crowd_env.interface.imports import import_module, import_object

Source = str | Callable[..., gymnasium.Env]


def resolve(source: Source) -> Source:
    """A registered id, or a function."""
    if callable(source):
        return source
    name = str(source).removeprefix("crowd_env:")
    if ":" not in name:
        return known_id(source)
    with raised_by("environment", name):
        import_module(name, "environment")
    if (attribute := name.partition(":")[2]) in gymnasium.registry:
        return attribute
    if not callable(function := import_object(name, "environment")):
        raise InputError(f"{name} must be a function that returns an environment, or an id.")
    return function


def name_of(source: Source) -> str:
    """The id, or else the name as it was given."""
    if callable(source):
        return getattr(source, "__name__", type(source).__name__)
    return source.removeprefix("crowd_env:")


def takes(source: Source, argument: str) -> bool:
    """Whether a function has this parameter. An id is taken to."""
    if not callable(found := resolve(source)):
        return True
    parameters = inspect.signature(found).parameters
    return argument in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def leaves_open(source: Source, argument: str) -> bool:
    """Whether a default of ours may be passed: `source` is an id, registered without a value."""
    found = resolve(source)
    return (
        isinstance(found, str) and is_native(found) and argument not in gymnasium.spec(found).kwargs
    )


def _native(env_id: str, entry_point: str, arguments: Mapping[str, Any]) -> Any:
    """Built directly, or `gymnasium.make` would take some arguments for its own."""
    found = gymnasium.spec(env_id)
    return pkgutil.resolve_name(getattr(found, entry_point))(**found.kwargs | dict(arguments))


def make_env(source: Source, arguments: Mapping[str, Any]) -> Any:
    """One of our environments, inside whatever wrappers `source` puts it in."""
    from crowd_env.interface.single import CrowdEnv

    found, name = resolve(source), name_of(source)
    if isinstance(found, str) and is_native(found):
        return _native(found, "entry_point", arguments)
    for argument in arguments:
        if not takes(found, argument):
            known = inspect.signature(found).parameters  # type: ignore[arg-type]
            raise unknown_keyword("argument", argument, known, f"{name}()")
    with raised_by("environment", name):
        env = found(**arguments) if callable(found) else gymnasium.make(found, **arguments)
    if not isinstance(getattr(env, "unwrapped", None), CrowdEnv):
        raise InputError(f"{name} must give a single environment of crowd-env, not {env!r}.")
    return env


def is_plain(env: Any) -> bool:
    """Whether `env` is our class as it stands, so that its engine can be played directly."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = env.env
    return type(env).__module__.startswith("crowd_env.envs.")


class _Scored(gymnasium.Wrapper):
    """Scores an episode that a wrapper ends early, and takes reset options for itself alone."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.own_options: dict[str, Any] = {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        options, self.own_options = (options or {}) | self.own_options, {}
        return self.env.reset(seed=seed, options=options or None)

    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = self.env.step(action)
        if (terminated or truncated) and "accuracy" not in info:
            info = info | self.env.unwrapped.scores()  # type: ignore[attr-defined]
        return obs, reward, terminated, truncated, info


class WrappedVectorEnv(SyncVectorEnv):
    """Wrapped environments, stepped one by one, with what our native vector environment adds."""

    envs: Any

    def __init__(self, make: Callable[[], Any], num_envs: int, mode: AutoresetMode) -> None:
        super().__init__([lambda: _Scored(make())] * num_envs, autoreset_mode=mode)
        self.crowd_spec = self.envs[0].unwrapped.crowd_spec
        self.problem = self.crowd_spec.problem

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        options = dict(options or {})
        for name in {"episode", "budget"} & set(options):
            for env, own in zip(self.envs, np.broadcast_to(options.pop(name), self.num_envs)):
                env.own_options[name] = own.item()
        if seed is not None and not np.ndim(seed):  # or seeds n and n + 1 would share episodes
            seed = np.random.SeedSequence(seed).generate_state(self.num_envs, np.uint64).tolist()
        return super().reset(seed=seed, options=options or None)

    @property
    def truth(self) -> np.ndarray:
        return np.array(self.get_attr("truth"))

    def action_masks(self) -> np.ndarray:
        return np.array(self.call("action_masks"))


def make_vector_env(
    source: Source,
    num_envs: int,
    arguments: Mapping[str, Any],
    mode: AutoresetMode = AutoresetMode.NEXT_STEP,
) -> Any:
    """Our native vector environment, unless `source` has wrappers."""
    found = resolve(source)
    if isinstance(found, str) and is_native(found) and gymnasium.spec(found).vector_entry_point:
        own = {"num_envs": num_envs, "autoreset_mode": mode}
        return _native(found, "vector_entry_point", own | dict(arguments))
    return WrappedVectorEnv(partial(make_env, source, arguments), num_envs, mode)
