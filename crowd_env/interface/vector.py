"""The engine as a native `gymnasium.vector.VectorEnv`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crowd_env.checks import flag, whole
from crowd_env.core.randomness import fold_seed
from crowd_env.errors import InputError, unknown
from crowd_env.interface import stepper
from crowd_env.interface.base import OWN_BUDGET, EnvBase, checked_key
from crowd_env.interface.infos import views_of
from crowd_env.interface.render import RENDER_MODES
from crowd_env.interface.stepper import ACCURACY, EXPECTED_ACCURACY, NEXT_KEY, REWARD

Info = dict[str, Any]
_INFO_KEYS = ("item", "worker", "label", "expected_accuracy")


def _autoreset_mode(mode: Any) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset mode", mode, [each.value for each in AutoresetMode]) from None


class CrowdVectorEnv(EnvBase, VectorEnv):
    """`num_envs` episodes side by side.

    With one seed, sub-environment i plays that seed's episodes i, i + num_envs, ... With a list of
    seeds, each plays what a single environment would. With `copy=False`, results are views that
    the next step overwrites.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": 10,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        copy: bool = True,
        **arguments: Any,
    ) -> None:
        self.num_envs = n = whole("num_envs", num_envs)
        self.autoreset_mode, self.copy = _autoreset_mode(autoreset_mode), flag("copy", copy)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._build(n, render_mode, arguments)
        self.single_observation_space = self.crowd_spec.observation_space()
        self.single_action_space = self.crowd_spec.action_space()
        self.observation_space = batch_space(self.single_observation_space, n)
        self.action_space = batch_space(self.single_action_space, n)
        engine = self._engine
        self._stepper = stepper.make_stepper(engine, self.problem.n_actions, self._infos.actions)
        hinted = hasattr(engine.belief, "prefetch") and hasattr(engine.crowd, "prefetch")
        step = stepper.step_all_open if hinted and not self._closes else stepper.step
        self._step = step.bind(self._stepper, small=self._small)
        self._restart = stepper.restart.bind(self._stepper, small=self._small)
        self._all, self._none = np.ones(n, bool), np.zeros(n, bool)
        self._next_keys, self._own_budgets = np.full(n, NEXT_KEY), np.full(n, OWN_BUDGET)
        self._started = False
        self._make_views()

    def _make_views(self) -> None:
        answers, numbers = self._stepper.answers, self._stepper.numbers
        self._views = dict(zip(_INFO_KEYS, [*answers[:3], numbers[EXPECTED_ACCURACY]]))
        self._views |= views_of(self._infos, self.problem)
        self._views |= {f"_{key}": self._all.copy() for key in self._views}
        self._reward = numbers[REWARD]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()

    @property
    def truth(self) -> np.ndarray:
        """Sub-environment by item: the right class, or -1. For evaluators only."""
        return self._engine.crowd.truth.astype(np.int64)

    @property
    def hidden(self) -> dict[str, np.ndarray]:
        """The episodes' drawn values, with a row for each. For evaluators and critics."""
        each = [self._hidden(env_index) for env_index in range(self.num_envs)]
        return {name: np.array([own[name] for own in each]) for name in each[0]}

    @property
    def episode(self) -> np.ndarray:
        """The keys that play the current episodes again."""
        return self._stepper.sequences["key"].copy()

    def _for_each(self, name: str, values: Any) -> Any:
        if np.shape(values) != (self.num_envs,):
            raise InputError(
                f"{name} must have one entry for each of the {self.num_envs} sub-environments."
            )
        return values

    def _checked_each(self, name: str, values: Any, check: Callable[[Any], int]) -> np.ndarray:
        return np.array([check(value) for value in self._for_each(name, values)], np.int64)

    def _seed(self, seed: Any, chosen: np.ndarray) -> None:
        sequences = self._stepper.sequences
        if np.ndim(seed):
            if not self._started:
                self._seed(None, chosen)
            for env_index, own in enumerate(self._for_each("seed", seed)):
                if own is not None and chosen[env_index]:
                    sequences[env_index] = (fold_seed(whole("seed", own, 0)), 0, 1, 0)
        elif seed is not None or not self._started:
            super().reset(seed=seed)
            first = self.np_random.integers(2**62) if seed is None else seed
            sequences["seed"][chosen] = fold_seed(first)
            sequences["stride"][chosen] = self.num_envs
            sequences["index"][chosen] = np.flatnonzero(chosen)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """`options` may hold `episode`, a key for each sub-environment; `budget`, one for all or
        one for each, for these episodes alone; and Gymnasium's `reset_mask`."""
        given = self._checked_options(options, "episode", "budget", "reset_mask")
        chosen, keys, budgets = self._all, self._next_keys, self._own_budgets
        if "reset_mask" in given and self._started:
            chosen = np.array(self._for_each("reset_mask", given["reset_mask"]), bool)
        if "episode" in given:
            keys = self._checked_each("episode", np.atleast_1d(given["episode"]), checked_key)
        if (budget := given.get("budget")) is not None:
            wanted = budget if np.ndim(budget) else [budget] * self.num_envs
            budgets = self._checked_each("budget", wanted, self._checked_budget)
        self._seed(seed, chosen)
        self._started = False  # as it stays if a user's crowd or belief raises half way
        self._restart.call(chosen, keys, budgets)
        self._started = True
        info = self._info(self.copy)
        info |= {key: chosen & info[key] for key in info if key[0] == "_"}
        return self._engine.obs.copy() if self.copy else self._engine.obs, info

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        over, mode = self._stepper.over, self.autoreset_mode
        if not self._started or (mode is AutoresetMode.DISABLED and over.any()):
            raise ResetNeeded("A sub-environment has no episode running. Call reset() first.")
        ended = self._advance(actions)
        restarts = ended and mode is AutoresetMode.SAME_STEP
        reward, truncated, info = self._reward, self._none, self._info(self.copy or restarts)
        if self.copy or restarts:
            reward, over, truncated = reward.copy(), over.copy(), truncated.copy()
        if ended and self.crowd_spec.has_truth:
            info["accuracy"] = self._stepper.numbers[ACCURACY].copy()
            info["_accuracy"] = over.copy()
            if self.problem.priced:
                info["loss"], info["_loss"] = self._infos.losses * over, over.copy()
        if restarts:
            info = self._restart_at_once(over, info)
        obs = self._engine.obs
        return obs.copy() if self.copy else obs, reward, over, truncated, info

    def _advance(self, actions: Any) -> int:
        """Returns how many episodes end."""
        actions, own, ended = np.asarray(actions), self._stepper.actions, -1
        if actions.shape == own.shape and actions.dtype.kind in "iu":
            own[:], self._started = actions, False
            ended, self._started = self._step.call(), True
        if ended < 0:
            raise InputError(
                f"The actions must be {self.num_envs} whole numbers, each in "
                f"{self.single_action_space}."
            )
        return ended

    def _info(self, copy: Any) -> Info:
        if self._closes:
            self._write_infos.call()
        views = self._views
        return {key: views[key].copy() for key in views} if copy else views.copy()

    def _restart_at_once(self, over: np.ndarray, last: Info) -> Info:
        """Restart the ended episodes. Their last step goes under `final_obs` and `final_info`."""
        final_obs = np.full(self.num_envs, None, object)
        for env_index in np.flatnonzero(over):
            final_obs[env_index] = self._engine.obs[env_index].copy()
        self._restart.call(over, self._next_keys, self._own_budgets)
        final_info = {key: over.copy() if key[0] == "_" else last[key] for key in last}
        return self._info(self.copy) | {
            "final_obs": final_obs,
            "_final_obs": over.copy(),
            "final_info": final_info,
            "_final_info": over.copy(),
        }

    def action_masks(self) -> np.ndarray:
        """Sub-environment by action: whether it is open."""
        return self._masks()

    def render(self) -> Any:
        return None if self.render_mode is None else tuple(map(self._frame, range(self.num_envs)))
