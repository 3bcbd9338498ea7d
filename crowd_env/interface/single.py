"""The engine as a `gymnasium.Env`."""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from crowd_env.core.engine import Engine
from crowd_env.core.randomness import PLAY, episode_key, fold_seed
from crowd_env.errors import InputError
from crowd_env.interface.base import EnvBase, checked_key
from crowd_env.interface.infos import DELIVERY_KEYS, NUMBER_KEYS
from crowd_env.interface.render import RENDER_MODES
from crowd_env.jit import jit

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


@jit
def _reset(engine: Engine, key: int, budget: int) -> float:
    engine.reset(0, key, budget)
    return float(engine.expected_accuracy(0))


@jit
def _step(engine: Engine, action: int) -> tuple[int, int, int, float, bool, float]:
    item, worker, label, reward = engine.step(0, action)
    over, expected = bool(engine.is_over(0)), engine.expected_accuracy(0)
    return int(item), int(worker), int(label), float(reward), over, float(expected)


class CrowdEnv(EnvBase, gymnasium.Env):
    """One episode at a time. A seed names a sequence of episodes, which `reset()` goes through."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._build(1, render_mode, arguments)
        self.observation_space = self.crowd_spec.observation_space()
        self.action_space = self.crowd_spec.action_space()
        self._reset = _reset.bind(self._engine, small=self._small)
        self._step = _step.bind(self._engine, small=self._small)
        self._n_actions = self.problem.n_actions
        self._seed: int | None = None
        self._played = 0
        self._over = True
        self.episode: int | None = None
        """The key that plays the current episode again."""

    @property
    def truth(self) -> np.ndarray:
        """Each item's right class, or -1 where no gold label is known. For evaluators only."""
        return self._engine.crowd.truth[0].astype(np.int64)

    @property
    def hidden(self) -> dict[str, Any]:
        """The episode's drawn values, such as `truth` and `theta`. For evaluators and critics."""
        return self._hidden(0)

    def observation(self) -> np.ndarray:
        """The current observation, as it is before any wrapper."""
        return self._engine.obs[0].copy()

    def scores(self) -> dict[str, float]:
        """What the last `info` would tell of the labels, if the episode ended now."""
        expected = {"expected_accuracy": float(self._engine.expected_accuracy(0))}
        if not self.crowd_spec.has_truth:
            return expected
        accuracy, loss = map(float, self.judge.call(0, np.zeros((0, 0))))
        return expected | {"accuracy": accuracy} | ({"loss": loss} if self.problem.priced else {})

    def _next_key(self, seed: int | None, wanted: Any) -> int:
        super().reset(seed=seed)
        if seed is not None or self._seed is None:
            self._seed = fold_seed(self.np_random.integers(2**62) if seed is None else seed)
            self._played = 0
        if wanted is not None:
            return checked_key(wanted)
        self._played += 1
        return int(episode_key(PLAY, self._seed, self._played - 1))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`options` may hold `episode`, a key, and `budget`, for this episode alone."""
        given = self._checked_options(options, "episode", "budget")
        budget = self._checked_budget(given.get("budget"))
        self.episode, self._over = self._next_key(seed, given.get("episode")), True
        expected = self._reset.call(self.episode, budget)
        self._over = False
        info: dict[str, Any] = {"item": -1, "worker": -1, "label": -1}
        info["expected_accuracy"] = expected
        if self._closes:
            self._complete(info)
        return self._engine.obs[0].copy(), info

    def _complete(self, info: dict[str, Any]) -> None:
        infos = self._infos
        self._write_infos.call()
        info["action_mask"] = infos.masks[0].copy()
        if self.problem.priced:
            info.update(zip(NUMBER_KEYS, infos.numbers.ravel().tolist()), step=infos.steps.item())
        if infos.deliveries.size:
            info.update(zip(DELIVERY_KEYS, infos.deliveries[:, 0].copy()), label=-1)

    def _check_running(self) -> None:
        if self._over:
            raise ResetNeeded("No episode is running. Call reset() first.")

    def step(self, action: Any) -> Step:
        if self._over:
            self._check_running()
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._n_actions:
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        self._over = True  # as it stays if a user's crowd or belief raises half way
        item, worker, label, reward, over, expected = self._step.call(index)
        self._over = over
        info = {"item": item, "worker": worker, "label": label, "expected_accuracy": expected}
        if self._closes:
            self._infos.actions[0] = index
            self._complete(info)
        if over:
            info |= self.scores()
        return self._engine.obs[0].copy(), reward, over, False, info

    def action_masks(self) -> np.ndarray:
        """Which actions are open, as sb3-contrib asks for it."""
        return self._masks()[0]

    def render(self) -> Any:
        return self._frame(0)
