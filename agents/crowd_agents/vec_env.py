"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from crowd_env.checks import whole
from crowd_env.core.problem import problem_of
from crowd_env.interface.sources import Source, make_vector_env


def _rows(info: dict[str, Any], indices: Any) -> list[dict[str, Any]]:
    """A dict of arrays as one dict for each of the sub-environments `indices`."""
    arrays = (name for name in info if isinstance(info[name], np.ndarray))
    names = [name for name in arrays if name[0] != "_" and not name.startswith("final_")]
    columns = (info[name][indices] for name in names)
    values = zip(*(column.tolist() if column.ndim == 1 else column for column in columns))
    return [dict(zip(names, row)) for row in values]


class CrowdVecEnv(VecEnv):
    """Our vector environment for SB3. Without `every_info`, only last steps have an info."""

    def __init__(self, envs: Any, every_info: bool = True) -> None:
        self.envs, self.problem, self.every_info = envs, problem_of(envs), every_info
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._began = time.perf_counter()

    def reset(self) -> np.ndarray:
        # SB3 hands out seed, seed + 1, ... Only the first is used, so no two seeds share episodes.
        options = {name: [own[name] for own in self._options] for name in self._options[0]}
        obs, info = self.envs.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _rows(info, slice(None))
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, rewards, terminated, truncated, info = self.envs.step(self._actions)
        over = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        infos = _rows(info, slice(None)) if self.every_info else [{} for _ in range(self.num_envs)]
        if len(ended := np.flatnonzero(over)):
            seconds = time.perf_counter() - self._began
            totals = zip(self._returns[ended].tolist(), self._lengths[ended].tolist())
            for index, last, (total, length) in zip(
                ended, _rows(info["final_info"], ended), totals
            ):
                self.reset_infos[index], infos[index] = infos[index], last
                last["episode"] = {"r": total, "l": length, "t": seconds}
                last["terminal_observation"] = info["final_obs"][index]
                last["TimeLimit.truncated"] = not terminated[index]
            self._returns[ended] = self._lengths[ended] = 0
        return obs, rewards.astype(np.float32), over, infos

    def action_masks(self) -> np.ndarray:
        """Sub-environment by action: whether it is open."""
        return self.envs.action_masks()

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def _owner(self, name: str) -> Any:
        """A vector wrapper does not pass attributes on."""
        return self.envs if hasattr(self.envs, name) else self.envs.unwrapped

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        value, chosen = getattr(self._owner(attr_name), attr_name), self._get_indices(indices)
        return [value[index] if attr_name in ("truth", "episode") else value for index in chosen]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """The sub-environments are one object, so all of them get the value."""
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        result, chosen = (
            getattr(self._owner(method_name), method_name)(*args, **kwargs),
            self._get_indices(indices),
        )
        for_each = method_name in ("action_masks", "render") and result is not None
        return [result[index] if for_each else result for index in chosen]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """True of `Monitor` alone, whose episode statistics are built in."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


def make_vec_env(
    env_id: Source,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    wrapper: Callable[[Any], Any] | None = None,
    **kwargs: Any,
) -> CrowdVecEnv:
    """`n_envs` sub-environments for Stable-Baselines3. `kwargs` are the environment's arguments.

    `env_id` may be a function that returns one of our environments inside wrappers. A `wrapper`
    such as `ChooseWorker` goes around the whole vector environment, which is much faster.
    """
    envs = make_vector_env(env_id, whole("n_envs", n_envs), kwargs, AutoresetMode.SAME_STEP)
    env = CrowdVecEnv(wrapper(envs) if wrapper else envs)
    if seed is not None:
        env.seed(whole("seed", seed, 0))
    return env
