"""Scoring a policy on episodes that training never meets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from crowd_env.checks import MAX_CELLS, flag, whole, within_limit
from crowd_env.core.randomness import EVALUATION, episode_keys
from crowd_env.core.registry import DEFAULT_ID
from crowd_env.interface.sources import Source
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_policies.runtime.score import BELIEF, score
from crowd_policies.runtime.task import Task

if TYPE_CHECKING:
    import pandas as pd

MAX_EPISODES = 100_000_000


def evaluation_keys(seed: int, episodes: int) -> np.ndarray:
    return episode_keys(
        EVALUATION, whole("seed", seed, 0), whole("episodes", episodes, 1, MAX_EPISODES)
    )


def evaluate(
    policy: Any,
    env_id: Source = DEFAULT_ID,
    episodes: int = 1000,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    aggregator: str | None = None,
    jobs: int = 1,
    keep_labels: bool = False,
) -> pd.DataFrame:
    """One row per episode: `episode` (its key), `accuracy`, `expected_accuracy` and `labels`.

    `policy` is a name, a factory, a policy object or a Stable-Baselines3 model. `env_id` is an id,
    or a function that returns one of our environments. Rows add `return` inside wrappers, and
    `spent` and the mean `loss` in a market. `keep_labels` adds `predicted` and `truth`, an array
    of classes each, with a truth of -1 for an item that is not scored.
    One seed gives every policy the same episodes, so rows can be subtracted.
    """
    import pandas as pd

    chosen, keys = policy_spec(policy), evaluation_keys(seed, episodes)
    task = Task(env_id, dict(env_kwargs or {}))
    name = aggregator or chosen.aggregator_for(task.problem)
    if flag("keep_labels", keep_labels):
        within_limit("The number of kept labels", len(keys) * task.problem.n_items, MAX_CELLS)
        if name == BELIEF:  # where the belief only counts, the environment's aggregator concludes
            name = task.spec.aggregator or BELIEF
    scores = score(chosen, task, keys, [name], whole("jobs", jobs), keep_labels=keep_labels)
    columns: dict[str, Any] = {
        "episode": keys,
        "accuracy": scores.accuracy[name].by_episode,
        "expected_accuracy": scores.expected_accuracy,
        "labels": scores.labels,
        **scores.extras,
    }
    if task.problem.priced:
        columns["loss"] = scores.loss[name].by_episode
    if keep_labels:
        columns |= {"predicted": list(scores.predicted[name]), "truth": list(scores.truth)}
    return pd.DataFrame(columns)
