"""A Stable-Baselines3 model as a policy."""

import inspect
from typing import Any

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.wrappers.choose_worker import Offers, observation_size
from crowd_policies.table import MisfitError


class Model:
    """It is played deterministically, with its memory and its `VecNormalize`.

    One that was trained on `ChooseWorker` plays the bare environment as it would through that.
    """

    def __init__(self, model: Any, problem: Problem) -> None:
        self.model, self.problem, self.memory = model, problem, None
        self.scaling = getattr(model, "get_vec_normalize_env", lambda: None)()
        self.masked = "action_masks" in inspect.signature(model.predict).parameters
        self.shape = getattr(getattr(model, "observation_space", None), "shape", None)
        self.n_actions = getattr(getattr(model, "action_space", None), "n", None)
        self.offers, n_workers = None, (self.n_actions or 0) - problem.priced
        if problem.picks_workers and self.shape == (observation_size(n_workers),):
            if n_workers != problem.n_workers:
                raise MisfitError(
                    f"This model chooses among {n_workers:,} workers, and this {problem.env_id} "
                    f"has {problem.n_workers:,}. An MLP fits one number of workers: train another."
                )
            self.offers = Offers(problem)

    def reset(self, seed: int | None = None) -> None:
        self.memory = None

    def _predict(self, obs: Any, masks: np.ndarray) -> np.ndarray:
        if self.n_actions not in (None, masks.shape[1]):
            raise MisfitError(
                f"This model has {self.n_actions:,} actions, and this {self.problem.env_id} has "
                f"{masks.shape[1]:,}. Play it with the items and workers that it was trained on."
            )
        extra = {"action_masks": masks} if self.masked else {}
        extra |= {} if self.memory is None else {"state": self.memory}
        obs = self.scaling.normalize_obs(obs) if self.scaling else obs
        actions, self.memory = self.model.predict(obs, deterministic=True, **extra)
        return actions

    def act_batch(self, obs: Any, masks: np.ndarray) -> np.ndarray:
        if self.offers is None or obs.shape[1:] == self.shape:
            return self._predict(obs, masks)
        offer = self.offers(obs, masks)
        return offer.actions[np.arange(len(obs)), self._predict(offer.obs, offer.masks)]
