"""`reset` and `act` around a kernel, for one environment or for a vector environment's batch."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import check_memory
from crowd_env.core.problem import Problem
from crowd_env.core.spec import is_small
from crowd_env.jit import BoundKernel, jit, replicate
from crowd_policies.runtime.player import ITEM, UNSTARTED, WORKER, Kernel, make_player
from crowd_policies.runtime.reports import (
    LayoutCheck,
    built_for_other,
    mask_of,
    report_of,
    seeds_for,
)


class Players(NamedTuple):
    each: list[Any]


@jit
def _act(
    players: Players, obs: np.ndarray, reports: np.ndarray, masks: np.ndarray, actions: np.ndarray
) -> None:
    for n in range(len(obs)):
        actions[n] = players.each[n].act(obs[n], reports[n], masks[n])


class _Batch:
    """A player for each of some episodes, and what they were last told."""

    def __init__(self, players: list[Any], small: bool) -> None:
        self.players, self.reports = players, np.zeros(0, np.int64)
        self.masks = np.zeros((len(players), 0), bool)
        self.act: BoundKernel = _act.bind(Players(players), small=small)

    def restart(self, seed: Any) -> None:
        for player in self.players:
            player.seen["step"] = UNSTARTED
        seeds = [] if seed is None else seeds_for(seed, len(self.players))
        for player, own in zip(self.players, seeds):
            player.seen["seed"] = own


class CompiledPolicy:
    """It keeps its own belief, and learns each answer from the `info` that follows it."""

    def __init__(self, problem: Problem, kernel: Kernel, interpretable: bool = True) -> None:
        """`interpretable` says that a decision is quick as plain Python, on a small problem."""
        self.problem, self.kernel, self.interpretable = problem, kernel, interpretable
        self.kept_alive: Any = None
        """Something that the kernel points to."""
        player = make_player(problem, kernel)
        self._single = _Batch([player], interpretable and is_small(problem))
        self._batch: _Batch | None = None
        self._seed: Any = 0
        self._n_actions = problem.n_actions
        self._shape, self._layout = (problem.observation_size,), LayoutCheck(problem)

    @property
    def batch_kernels(self) -> list[Kernel]:
        """One for each sub-environment of the last batch."""
        return [player.kernel for player in self._batch.players] if self._batch else []

    def reset(self, seed: Any = None) -> None:
        """Forget the episode. Without a seed, random choices go on from the last one.

        In a batch, sub-environment i has the seed `seed + i`, or the i-th of a list.
        """
        self._seed = self._seed if seed is None else seed
        self._single.restart(None if np.ndim(seed) else seed)
        if self._batch:
            self._batch.restart(seed)

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        """The action for an observation, or an array of them for a batch."""
        try:
            obs = np.array(obs["belief"] if isinstance(obs, dict) else obs, np.float32, order="C")
        except (TypeError, ValueError, LookupError):
            raise built_for_other(self.problem) from None
        if obs.ndim > 2 or obs.shape[-1:] != self._shape or not obs.size:
            raise built_for_other(self.problem)
        count = obs.shape[:-1]
        reports = report_of(self.problem, info, count)
        masks = mask_of(info, (*count, self._n_actions))
        if not count:
            masks = None if masks is None else masks[None]
            return int(self._play(self._single, obs[None], reports[None], masks)[0])
        if self._batch is None or len(obs) != len(self._batch.players):
            self._batch = self._replicate(len(obs))
        elif not np.all(told := info.get("_item", True)):  # after a reset of some episodes
            reports = np.where(np.asarray(told)[:, None], reports, self._batch.reports)
            if masks is not None and self._batch.masks.size:
                masks = np.where(np.asarray(told)[:, None], masks, self._batch.masks)
        return self._play(self._batch, obs, reports, masks)

    def _play(self, batch: _Batch, obs: np.ndarray, reports: np.ndarray, masks: Any) -> np.ndarray:
        if self._layout.steps_left or reports[0, ITEM] < 0:
            self._layout.check(obs[0], reports[0, ITEM], reports[0, WORKER])
        if masks is None:  # which lifts an earlier one
            masks = np.ones_like(batch.masks) if batch.masks.size else batch.masks
        batch.reports, batch.masks, actions = reports, masks, np.empty(len(obs), np.int64)
        batch.act.call(obs, reports, masks, actions)
        return actions

    def _replicate(self, count: int) -> _Batch:
        own: dict[int, Any] = {}
        replicate(first := self._single.players[0], own)
        size = sum(getattr(part, "nbytes", 0) for part in own.values())
        check_memory(f"{count:,} copies of this policy", count * size)
        small = self.interpretable and is_small(self.problem, count)
        batch = _Batch([replicate(first, {}) for _ in range(count)], small)
        batch.restart(self._seed)
        return batch
