"""`AnswerHistory`: the episode's answers as a part of the observation."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from crowd_env.checks import MAX_CELLS
from crowd_env.core.problem import Problem, problem_of
from crowd_env.errors import InputError
from crowd_env.interface.answers import answers_in

MAX_ROWS = MAX_CELLS // 25  # in all sub-environments. Each step copies them.
PADDING = -1


class _Log:
    """The answers of each sub-environment, in the order in which they came."""

    def __init__(self, problem: Problem, num_envs: int) -> None:
        self.problem, length = problem, problem.most_labels
        if num_envs * length > MAX_ROWS:
            raise InputError(
                f"A history of up to {length:,} answers in {num_envs:,} environment(s) is past "
                f"the limit of {MAX_ROWS:,} rows. Use a smaller budget, or fewer sub-environments."
            )
        self.rows = np.full((num_envs, length, 3), PADDING, np.int32)
        self.counts, self.steps = np.zeros(num_envs, np.int64), np.zeros(num_envs, np.int64)

    def space(self, belief: spaces.Space) -> spaces.Dict:
        problem, shape = self.problem, self.rows.shape[1:]
        workers = max(problem.n_workers, shape[0] if problem.picks_batches else 0)
        high = np.broadcast_to([problem.n_items - 1, workers - 1, problem.n_classes - 1], shape)
        return spaces.Dict(belief=belief, history=spaces.Box(PADDING, high, shape, np.int32))

    def clear(self, chosen: Any) -> None:
        self.rows[chosen], self.counts[chosen], self.steps[chosen] = PADDING, 0, 0

    def add(self, info: dict[str, Any], stepped: np.ndarray) -> None:
        """Log what a batch's `info` reports of the sub-environments that `stepped`."""
        answers = answers_in(info, self.steps)
        given = (answers[:, 2] >= 0) & stepped[:, None]
        envs, places = np.nonzero(given)
        rows = self.counts[envs] + given.cumsum(axis=1)[given] - 1
        self.rows[envs, rows] = answers[envs, :, places]
        self.counts += given.sum(axis=1)
        self.steps += stepped

    def add_single(self, info: dict[str, Any]) -> None:
        answers, count = answers_in(info, self.steps[0]).T, self.counts[0]
        answers = answers[answers[:, 2] >= 0]
        self.rows[0, count : count + len(answers)] = answers
        self.counts += len(answers)
        self.steps += 1


class AnswerHistory(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Observe a `Dict` of `belief`, the inner observation, and `history`.

    `history` has an int32 row (item, worker, label) for each answer so far, in the order in which
    they came, and then rows of -1. The worker is -1 where nobody knows who answered. Given a vector
    environment, this returns a vector wrapper.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorAnswerHistory(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        self._log = _Log(problem_of(env), 1)
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = self._log.space(env.observation_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        obs, info = self.env.reset(seed=seed, options=options)
        self._log.clear(0)
        return {"belief": obs, "history": self._log.rows[0].copy()}, info

    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._log.add_single(info)
        observed = {"belief": obs, "history": self._log.rows[0].copy()}
        return observed, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self.env.get_wrapper_attr("action_masks")()


class VectorAnswerHistory(VectorWrapper):
    """`AnswerHistory` of a vector environment, in any autoreset mode."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._log = _Log(problem_of(env), env.num_envs)
        self.single_observation_space = self._log.space(env.single_observation_space)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._over = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        mask = (options or {}).get("reset_mask")  # which Gymnasium's own vector classes take out
        obs, info = self.env.reset(seed=seed, options=options)
        chosen = slice(None) if mask is None else np.array(mask, bool)
        self._log.clear(chosen)
        self._over[chosen] = False
        return {"belief": obs, "history": self._log.rows.copy()}, info

    def step(self, actions: Any) -> Any:
        obs, rewards, terminated, truncated, info = self.env.step(actions)
        log, over = self._log, terminated | truncated
        if self._mode is not AutoresetMode.SAME_STEP:
            log.clear(self._over)
            log.add(info, ~self._over)
            self._over = over
        else:
            log.add(info, ~over)
            if over.any():
                log.add(info["final_info"], over)
                last = info["final_obs"].copy()
                for index in np.flatnonzero(over):
                    last[index] = {"belief": last[index], "history": log.rows[index].copy()}
                info = info | {"final_obs": last}
                log.clear(over)
        return {"belief": obs, "history": log.rows.copy()}, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        inner: Any = self.unwrapped
        ours = hasattr(inner, "action_masks")
        return inner.action_masks() if ours else np.array(inner.call("action_masks"))
