"""`ChooseWorker`: the wrapper picks the item, and the action is who labels it."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from crowd_env.core.actions import Discrete
from crowd_env.core.problem import Problem, problem_of
from crowd_env.errors import InputError
from crowd_env.wrappers.answer_history import belief_of
from crowd_env.wrappers.features import ITEM_WIDTH, LIMIT, OVERALL_WIDTH, PENDING, FeatureReader

SHOWN = [0, 1, 3, 5]  # of a worker's features: skill, its gap to the kind's mean, answers, price
WORKER_SIZE = len(SHOWN) + 2  # with the group's requests about the item, and whether it is open


def observation_size(n_workers: int) -> int:
    return ITEM_WIDTH + OVERALL_WIDTH + WORKER_SIZE * n_workers


class Offer(NamedTuple):
    """A row for each observation."""

    obs: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    """The inner environment's action for each of the wrapper's."""


class Offers:
    """Turns a batch of observations and masks into those of `ChooseWorker`."""

    def __init__(self, problem: Problem) -> None:
        if not problem.picks_workers:
            raise InputError(
                f"ChooseWorker needs workers to choose from, and {problem.env_id} has none. Use "
                "CrowdMarket-v0 or WorkerReliability-v0."
            )
        self.problem, self.reader = problem, FeatureReader(problem)
        shape = (observation_size(problem.n_workers),)
        self.observation_space = spaces.Box(-LIMIT, LIMIT, shape, np.float32)
        self.action_space = Discrete(problem.n_workers + problem.priced)

    def __call__(self, obs: np.ndarray, masks: np.ndarray | None) -> Offer:
        problem, reader = self.problem, self.reader
        found = reader(obs, masks)
        item = np.where(found.item_is_open, found.losses * PENDING**found.pending, -1).argmax(1)
        rows = np.arange(len(item))
        # Skills lie within LIMIT either way, so workers move only within their kind and group.
        place = reader.kind * (problem.n_workers + 1) + reader.group
        order = np.argsort(4 * LIMIT * place - found.workers[..., 0], kind="stable")
        is_open = found.is_open[rows, item][rows[:, None], order]
        of_group = found.by_group[rows, item][rows[:, None], reader.group[order]]
        workers = np.dstack([found.workers[rows[:, None], order][..., SHOWN], of_group, is_open])
        shown = np.hstack([found.items[rows, item], found.overall, workers.reshape(len(rows), -1)])
        actions = item[:, None] * problem.n_workers + order
        if problem.priced:
            actions = np.column_stack([actions, np.full(len(rows), problem.n_actions - 1)])
            is_open = np.column_stack([is_open, found.may_stop | ~is_open.any(axis=1)])
        return Offer(shown.astype(np.float32), is_open.astype(bool), actions)


class ChooseWorker(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Offer the open item of highest expected loss. The action is who labels it.

    Workers are in order of estimated accuracy within their kind or group, and in a market the last
    action stops, which the mask offers where `cost_weight` is above 0. The observation is scaled,
    and of one size for any number of items. Given a vector environment, this is a vector wrapper.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorChooseWorker(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        self._offers = Offers(problem_of(env))
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = self._offers.observation_space
        self.action_space = self._offers.action_space
        self._offer: Any = None

    def _show(self, obs: Any, info: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
        belief, mask = belief_of(obs), info.get("action_mask")
        self._offer = self._offers(belief[None], None if mask is None else mask[None])
        return self._offer.obs[0], info | {"action_mask": self.action_masks()}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._show(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> Any:
        if self._offer is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        if action not in self.action_space:
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        obs, *outcome, info = self.env.step(int(self._offer.actions[0, action]))
        shown, info = self._show(obs, info)
        return shown, *outcome, info

    def action_masks(self) -> np.ndarray:
        return self._offer.masks[0].copy()


class VectorChooseWorker(VectorWrapper):
    """`ChooseWorker` of a vector environment, in any autoreset mode."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._offers = Offers(problem_of(env))
        self.single_observation_space = self._offers.observation_space
        self.single_action_space = self._offers.action_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._offer: Any = None

    def _show(self, obs: Any, info: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
        self._offer = self._offers(belief_of(obs), info.get("action_mask"))
        everyone = np.ones(self.num_envs, bool)
        info = info | {"action_mask": self.action_masks(), "_action_mask": everyone}
        return self._offer.obs, info | self._final(info) if "final_obs" in info else info

    def _final(self, info: dict[str, Any]) -> dict[str, Any]:
        """The last step of the episodes that have begun anew, as this wrapper shows it."""
        ended, masks = np.flatnonzero(info["_final_obs"]), info["final_info"].get("action_mask")
        beliefs = np.array([belief_of(own) for own in info["final_obs"][ended]])
        last = self._offers(beliefs, None if masks is None else masks[ended])
        obs, masks = info["final_obs"].copy(), np.zeros_like(self._offer.masks)
        for n, index in enumerate(ended):
            obs[index], masks[index] = last.obs[n], last.masks[n]
        return {"final_obs": obs, "final_info": info["final_info"] | {"action_mask": masks}}

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        return self._show(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> Any:
        if self._offer is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        if np.asarray(actions) not in self.action_space:
            raise InputError(
                f"The actions must be {self.num_envs} whole numbers, each in "
                f"{self.single_action_space}."
            )
        obs, *outcome, info = self.env.step(self._offer.actions[np.arange(self.num_envs), actions])
        shown, info = self._show(obs, info)
        return shown, *outcome, info

    def action_masks(self) -> np.ndarray:
        return self._offer.masks.copy()
