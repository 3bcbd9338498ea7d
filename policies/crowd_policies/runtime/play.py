"""Playing any policy on given episodes: compiled if it can be, and else through Gymnasium."""

import inspect
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from crowd_env.errors import InputError
from crowd_env.interface.infos import answers_in
from crowd_env.interface.sources import WrappedVectorEnv
from crowd_policies.runtime.policy import CompiledPolicy
from crowd_policies.runtime.rollout import Episodes, Rollout, policy_seeds
from crowd_policies.runtime.task import Task

Runner = Callable[[np.ndarray, Episodes], None]
"""Plays the episodes with these keys, and fills in what they came to."""

_ANSWER_KEYS = ("item", "worker", "label", "items", "workers", "labels")
_SCORE_KEYS = ("accuracy", "expected_accuracy", "spent")
_SIZES = "ticks_per_unit", "n_items", "n_workers", "n_classes", "n_features", "n_actions"


def _compiled(task: Task, policy: CompiledPolicy, episodes: int | None, history: bool) -> Runner:
    for part in (*_SIZES, "capacity"):
        if not np.array_equal(getattr(policy.problem, part), getattr(task.problem, part)):
            raise InputError(
                "This policy was built for other sizes or other open actions. Give its name or "
                "factory instead, or make one for this environment."
            )
    engine = task.spec.engine(1, whole_log=history)
    small_job = episodes if policy.interpretable else None
    roll_out = Rollout(task.problem, engine, policy.kernel, small_job)
    return partial(roll_out, budget=task.budget_in_ticks)


def _note(out: Episodes, episodes: np.ndarray, answers: np.ndarray) -> None:
    """Add `answers`, from `answers_in`, to the `episodes` that they belong to."""
    bought = answers[:, 2] >= 0
    if out.history.size:
        rows, places = np.nonzero(bought)
        order = out.labels[episodes[rows]] + bought.cumsum(axis=1)[bought] - 1
        out.history[episodes[rows], :, order] = answers[rows, :, places]
    out.labels[episodes] += bought.sum(axis=1)


def _conclude(out: Episodes, n: int, last: Any, env: Any, env_index: int = 0) -> None:
    """Fill in episode `n` from its last info, and from the environment in which it has ended."""
    out.accuracy[n] = last.get("accuracy", np.nan)
    out.expected_accuracy[n] = last["expected_accuracy"]
    out.spent[n] = last.get("spent", out.labels[n])
    if out.verdicts.size:
        if isinstance(env, WrappedVectorEnv):
            env, env_index = env.envs[env_index], 0
        env.unwrapped.judge.call(env_index, out.verdicts[n])


def _takes_info(act_batch: Callable[..., Any]) -> bool:
    third = list(inspect.signature(act_batch).parameters.values())[2:3]
    plain = [each for each in third if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return any(each.name == "info" or each.default is each.empty for each in plain)


def _rows(obs: Any, rows: np.ndarray) -> Any:
    return {name: part[rows] for name, part in obs.items()} if isinstance(obs, dict) else obs[rows]


def _batched(task: Task, policy: Any, keys: np.ndarray, out: Episodes) -> None:
    envs, takes_info = task.vector_env(len(keys)), _takes_info(policy.act_batch)
    obs, info = envs.reset(seed=0, options={"episode": keys} | task.options)
    policy.reset(int(policy_seeds(keys)[0]))
    out.truth[:] = envs.truth[:, : out.truth.shape[1]]
    live, steps = np.arange(len(keys)), itertools.count()
    while len(live):
        masks = info["action_mask"] if "action_mask" in info else envs.action_masks()
        if len(live) < len(keys) and not takes_info:  # an ended episode shows a running one's state
            shown = np.full(len(keys), live[0])
            shown[live] = live
            obs, masks = _rows(obs, shown), masks[shown]
        actions = policy.act_batch(obs, masks, *[info] * takes_info)
        obs, rewards, terminated, truncated, info = envs.step(actions)
        _note(out, live, answers_in(info, next(steps))[live])
        out.returns[live] += rewards[live]
        over = (terminated | truncated)[live]
        for n in live[over].tolist():
            _conclude(out, n, {key: info[key][n] for key in _SCORE_KEYS if key in info}, envs, n)
        live = live[~over]


def _stepwise(task: Task, policy: Any, keys: np.ndarray, out: Episodes) -> None:
    """A built-in policy keeps its own belief, so it gets the observation from under any wrapper."""
    env, inner = task.env, task.env.unwrapped
    sees_through = task.is_wrapped and type(policy).__module__.startswith("crowd_policies.")
    for n, (key, seed) in enumerate(zip(keys.tolist(), policy_seeds(keys).tolist())):
        obs, info = env.reset(options={"episode": key} | task.options)
        if inner.episode != key:
            raise InputError(f"A wrapper of {task.name} must pass the options of reset() on.")
        policy.reset(seed)
        over, total, infos = False, 0.0, []
        while not over:
            action = policy.act(inner.observation() if sees_through else obs, info)
            obs, reward, terminated, truncated, info = env.step(action)
            over, total = terminated or truncated, total + reward
            infos.append([info.get(name) for name in _ANSWER_KEYS])
        out.returns[n], out.truth[n] = total, inner.truth[: out.truth.shape[1]]
        columns = {name: own for name, own in zip(_ANSWER_KEYS, zip(*infos)) if name in info}
        answers = answers_in(columns, np.arange(len(infos)))
        _note(out, np.array([n]), answers.transpose(1, 0, 2).reshape(1, 3, -1))
        _conclude(out, n, info if "accuracy" in info else info | inner.scores(), env)


def is_compiled(task: Task, policy: Any) -> bool:
    return type(policy) is CompiledPolicy and not task.is_wrapped


def runner(task: Task, policy: Any, episodes: int | None = None, history: bool = True) -> Runner:
    """The fastest way that `policy` and `task` offer, for so many `episodes` in all."""
    if is_compiled(task, policy):
        return _compiled(task, policy, episodes, history)
    if not hasattr(policy, "reset") or not (hasattr(policy, "act") or hasattr(policy, "act_batch")):
        raise InputError(f"A policy needs reset(seed) and act(obs, info). {policy!r} lacks one.")
    return partial(_batched if hasattr(policy, "act_batch") else _stepwise, task, policy)


def play(task: Task, policy: Any, keys: np.ndarray) -> Episodes:
    """The episodes `keys`, with their histories."""
    played = task.blank(len(keys), with_history=True)
    runner(task, policy)(keys, played)
    return played


def chunk_size(task: Task, policy: Any, episodes: int) -> int:
    """How many episodes to play in one go: enough to pay for the call, few enough to stop soon."""
    problem = task.problem
    if hasattr(policy, "act_batch"):
        widest = max(problem.observation_size, problem.n_actions, problem.most_labels)
        return max(1, min(256, 2**21 // widest))
    return max(1, min(200_000 // max(problem.most_labels, problem.n_items), episodes // 16))
