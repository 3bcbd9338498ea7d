"""`AnswerHistory`: the episode's answers as a part of the observation."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from crowd_env.checks import MAX_CELLS, flag, within_limit
from crowd_env.core.problem import Problem, problem_of
from crowd_env.core.roster import KINDS, people
from crowd_env.errors import InputError
from crowd_env.interface.infos import answers_in

MAX_ROWS = MAX_CELLS // 25  # in all sub-environments. Each step copies them.
PADDING = -1


def belief_of(obs: Any) -> np.ndarray:
    """The inner observation, whether or not `AnswerHistory` is around it."""
    return obs["belief"] if isinstance(obs, dict) else obs


def _answers(info: dict[str, Any], steps: np.ndarray) -> np.ndarray:
    """Sub-environment by (item, worker, label) by answer, from a single info or a batch."""
    return answers_in(info, steps if len(steps) > 1 else steps[0]).reshape(len(steps), 3, -1)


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
        self.counts = np.zeros(num_envs, np.int64)

    def spaces(self) -> dict[str, Any]:
        problem, shape = self.problem, self.rows.shape[1:]
        workers = max(problem.n_workers, shape[0] if problem.picks_batches else 0)
        high = np.broadcast_to([problem.n_items - 1, workers - 1, problem.n_classes - 1], shape)
        return {"history": spaces.Box(PADDING, high, shape, np.int32)}

    def clear(self, chosen: Any) -> None:
        self.rows[chosen], self.counts[chosen] = PADDING, 0

    def add(self, info: dict[str, Any], stepped: np.ndarray) -> None:
        """Log what `info` reports of the sub-environments that `stepped`."""
        steps = self.counts // self.problem.batch  # which names the worker of a batch
        answers = _answers(info, steps)
        given = (answers[:, 2] >= 0) & stepped[:, None]
        envs, places = np.nonzero(given)
        rows = self.counts[envs] + given.cumsum(axis=1)[given] - 1
        self.rows[envs, rows] = answers[envs, :, places]
        self.counts += given.sum(axis=1)

    def shown(self, info: dict[str, Any]) -> dict[str, np.ndarray]:
        return {"history": self.rows.copy()}


class _Matrix:
    """The latest answer of each worker about each item, in each sub-environment."""

    def __init__(self, problem: Problem, num_envs: int) -> None:
        if not problem.picks_workers:
            raise InputError(
                f"matrix=True has a column for each worker, and {problem.env_id} names none. "
                "Leave it out, for the list of answers."
            )
        shape = num_envs, problem.n_items, problem.n_workers
        within_limit("The size of the matrices of answers", math.prod(shape), MAX_CELLS)
        self.problem, roster = problem, problem.roster or people(problem.n_workers)
        self.answers = np.full(shape, PADDING, np.min_scalar_type(-problem.n_classes))
        self.kind = roster.kind.astype(np.int8)
        self.group = roster.group.astype(np.min_scalar_type(-2 - roster.group.max()))

    def spaces(self) -> dict[str, Any]:
        def box(like: np.ndarray, low: int, high: int) -> spaces.Box:
            return spaces.Box(low, high, like.shape, like.dtype.type)

        return {
            "answers": box(self.answers[0], PADDING, self.problem.n_classes - 1),
            "kind": box(self.kind, 0, len(KINDS) - 1),
            "group": box(self.group, -1, max(self.group.max(), 0)),
            "action_mask": spaces.MultiBinary(self.problem.n_actions),
        }

    def clear(self, chosen: Any) -> None:
        self.answers[chosen] = PADDING

    def add(self, info: dict[str, Any], stepped: np.ndarray) -> None:
        item, worker, label = _answers(info, np.zeros(len(stepped), int)).swapaxes(0, 1)
        given = (label >= 0) & stepped[:, None]
        self.answers[np.nonzero(given)[0], item[given], worker[given]] = label[given]

    def shown(self, info: dict[str, Any]) -> dict[str, np.ndarray]:
        mask = np.empty((len(self.answers), self.problem.n_actions), np.int8)
        mask[:] = info.get("action_mask", True)
        kind, group = (np.tile(own, (len(mask), 1)) for own in (self.kind, self.group))
        return {"answers": self.answers.copy(), "kind": kind, "group": group, "action_mask": mask}


def _row(parts: dict[str, np.ndarray], index: int) -> dict[str, np.ndarray]:
    return {name: part[index] for name, part in parts.items()}


class AnswerHistory(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Observe a `Dict` of `belief`, the inner observation, and `history`.

    `history` has an int32 row (item, worker, label) for each answer so far, in the order in which
    they came, and then rows of -1. The worker is -1 where nobody knows who answered. With `matrix`
    there are in its place `answers` (items by workers, -1 for none), the workers' `kind` and
    `group`, and `action_mask`. Given a vector environment, this returns a vector wrapper.
    """

    def __new__(cls, env: Any = None, matrix: bool = False) -> Any:
        is_vector = isinstance(env, VectorEnv)
        return VectorAnswerHistory(env, matrix) if is_vector else super().__new__(cls)

    def __init__(self, env: Any, matrix: bool = False) -> None:
        self._log = (_Matrix if flag("matrix", matrix) else _Log)(problem_of(env), 1)
        gymnasium.utils.RecordConstructorArgs.__init__(self, matrix=matrix)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = spaces.Dict(belief=env.observation_space, **self._log.spaces())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        obs, info = self.env.reset(seed=seed, options=options)
        self._log.clear(0)
        return {"belief": obs, **_row(self._log.shown(info), 0)}, info

    def step(self, action: Any) -> Any:
        obs, *outcome, info = self.env.step(action)
        self._log.add(info, np.ones(1, bool))
        return {"belief": obs, **_row(self._log.shown(info), 0)}, *outcome, info

    def action_masks(self) -> np.ndarray:
        return self.env.get_wrapper_attr("action_masks")()


class VectorAnswerHistory(VectorWrapper):
    """`AnswerHistory` of a vector environment, in any autoreset mode."""

    def __init__(self, env: VectorEnv, matrix: bool = False) -> None:
        super().__init__(env)
        self._log = (_Matrix if flag("matrix", matrix) else _Log)(problem_of(env), env.num_envs)
        belief = env.single_observation_space
        self.single_observation_space = spaces.Dict(belief=belief, **self._log.spaces())
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._over = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        mask = (options or {}).get("reset_mask")  # which Gymnasium's own vector classes take out
        obs, info = self.env.reset(seed=seed, options=options)
        chosen = slice(None) if mask is None else np.array(mask, bool)
        self._log.clear(chosen)
        self._over[chosen] = False
        return {"belief": obs, **self._log.shown(info)}, info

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
                last, shown = info["final_obs"].copy(), log.shown(info["final_info"])
                for index in np.flatnonzero(over).tolist():
                    last[index] = {"belief": last[index], **_row(shown, index)}
                info = info | {"final_obs": last}
                log.clear(over)
        return {"belief": obs, **log.shown(info)}, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        inner: Any = self.env if hasattr(self.env, "action_masks") else self.unwrapped
        ours = hasattr(inner, "action_masks")
        return inner.action_masks() if ours else np.array(inner.call("action_masks"))
