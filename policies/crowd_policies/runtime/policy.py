"""`reset` and `act` around a kernel, for one environment or for a vector environment's batch."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import check_memory
from crowd_env.core.problem import Problem
from crowd_env.core.spec import is_small
from crowd_env.jit import BoundKernel, jit, replicate
from crowd_policies.runtime.masks import Masks, mask_in
from crowd_policies.runtime.player import BEGINS, ITEM, UNSTARTED, WORKER, Kernel, make_player
from crowd_policies.runtime.reports import LayoutCheck, built_for_other, report_of, seeds_for


class Players(NamedTuple):
    each: list[Any]


@jit
def _act(
    players: Players,
    obs: np.ndarray,
    reports: np.ndarray,
    masks: np.ndarray,
    changed: np.ndarray,
    actions: np.ndarray,
) -> None:
    """`changed` has cells of `masks`, in rising order. They become each player's own actions."""
    first = last = 0
    for n in range(len(obs)):
        while last < len(changed) and changed[last] < (n + 1) * masks.shape[1]:
            changed[last] -= n * masks.shape[1]
            last += 1
        actions[n] = players.each[n].act(obs[n], reports[n], masks[n], changed[first:last])
        first = last


class _Batch:
    """A player for each of some episodes."""

    def __init__(self, problem: Problem, players: list[Any], small: bool) -> None:
        self.masks = Masks(problem, len(players))
        self.players, self.last = players, np.zeros(0, np.int64)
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
        self.needs: Any = None
        """Something that the kernel points to, kept alive here."""
        player = make_player(problem, kernel)
        self._single = _Batch(problem, [player], interpretable and is_small(problem))
        self._batch: _Batch | None = None
        self._seed: Any = 0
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
        reports = report_of(self.problem, info, obs)
        masks = mask_in(info, (*obs.shape[:-1], self.problem.n_actions))
        if obs.ndim == 1:
            return int(self._play(self._single, obs[None], reports[None], masks, True)[0])
        told: Any = True
        if self._batch is None or len(obs) != len(self._batch.players):
            self._batch = self._replicate(len(obs))
        elif not np.all(info.get("_item", True)):  # after a reset of some episodes
            told = np.asarray(info["_item"])
            reports = np.where(told[:, None], reports, self._batch.last)
        self._batch.last = reports
        return self._play(self._batch, obs, reports, masks, told)

    def _play(
        self, batch: _Batch, obs: np.ndarray, reports: np.ndarray, masks: Any, told: Any
    ) -> np.ndarray:
        if self._layout.steps_left or reports[0, ITEM] < 0:
            self._layout.check(obs[0], reports[0, ITEM], reports[0, WORKER])
        changed = batch.masks.changes(masks, reports[:, BEGINS], told)
        actions = np.empty(len(obs), np.int64)
        batch.act.call(obs, reports, batch.masks.last, changed, actions)
        batch.masks.enforce(actions)
        return actions

    def _replicate(self, count: int) -> _Batch:
        own: dict[int, Any] = {}
        replicate(first := self._single.players[0], own)
        size = sum(getattr(part, "nbytes", 0) for part in own.values())
        check_memory(f"{count:,} copies of this policy", count * size)
        small = self.interpretable and is_small(self.problem, count)
        batch = _Batch(self.problem, [replicate(first, {}) for _ in range(count)], small)
        batch.restart(self._seed)
        return batch
