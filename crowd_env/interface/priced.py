"""Environments in which labels have prices, and answers may come back in rounds."""

from typing import Any

import numpy as np

from crowd_env.core.engine import Engine
from crowd_env.interface.single import CrowdEnv, Step
from crowd_env.interface.vector import CrowdVectorEnv, Info
from crowd_env.jit import jit

MONEY_KEYS = ("cost", "spent", "remaining", "step")
ROUND_KEYS = ("items", "workers", "labels")


@jit
def _report(engine: Engine, money: np.ndarray, rounds: np.ndarray) -> None:
    """Fill in each sub-environment's `MONEY_KEYS`, and the answers that its last step delivered."""
    for env_index in range(len(engine.episodes)):
        account, episode = engine.market.accounts[env_index], engine.episodes[env_index]
        money[0, env_index] = engine.market.money(account.cost)
        money[1, env_index] = engine.spent(env_index)
        money[2, env_index] = engine.market.money(episode.remaining)
        money[3, env_index] = account.steps
        for place in range(rounds.shape[2]):
            answer = account.delivered + place
            for column in range(3):
                logged = engine.log[env_index, engine.place(answer), column]
                rounds[column, env_index, place] = logged if answer < episode.delivered else -1


def _tables(round_size: int, num_envs: int) -> tuple[np.ndarray, np.ndarray]:
    rounds = np.zeros((len(ROUND_KEYS), num_envs, round_size * (round_size > 1)), np.int64)
    return np.zeros((len(MONEY_KEYS), num_envs)), rounds


class PricedEnv(CrowdEnv):
    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        super().__init__(render_mode, **arguments)
        self._money, self._rounds = _tables(self.problem.round_size, 1)
        self._report = _report.bind(self._engine, small=self._small)

    def _add_money(self, info: dict[str, Any]) -> None:
        self._report.call(self._money, self._rounds)
        info["cost"], info["spent"], info["remaining"], step = self._money.ravel().tolist()
        info["step"] = int(step)
        if self._rounds.size:
            info.update(zip(ROUND_KEYS, self._rounds[:, 0].copy()), label=-1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        obs, info = super().reset(seed=seed, options=options)
        self._add_money(info)
        return obs, info

    def step(self, action: Any) -> Step:
        found = CrowdEnv.step(self, action)
        self._add_money(found[4])
        return found


class PricedVectorEnv(CrowdVectorEnv):
    def __init__(self, *args: Any, **arguments: Any) -> None:
        super().__init__(*args, **arguments)
        self._money, self._rounds = _tables(self.problem.round_size, self.num_envs)
        self._report = _report.bind(self._engine, small=self._small)

    def _info(self, copy: Any) -> Info:
        self._report.call(self._money, self._rounds)
        own = dict(zip(MONEY_KEYS, self._money.copy()), step=self._money[-1].astype(np.int64))
        if self._rounds.size:
            own.update(zip(ROUND_KEYS, self._rounds.copy()), label=np.full(self.num_envs, -1))
        return super()._info(copy) | own | {f"_{name}": self._all.copy() for name in own}
