"""Scoring a policy on episodes that training never meets."""

from __future__ import annotations

import queue
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crowd_env.aggregation import AGGREGATORS, find_aggregator
from crowd_env.aggregation.base import Answers, item_scores
from crowd_env.checks import whole
from crowd_env.core.randomness import EVALUATION, episode_keys
from crowd_env.core.registry import DEFAULT_ID
from crowd_env.errors import InputError, unknown
from crowd_env.interface.sources import Source
from crowd_lab.benchmark.evaluation.policy_specs import PolicySpec, policy_spec
from crowd_lab.benchmark.evaluation.runners import Runner, chunk_size, is_compiled, runner
from crowd_lab.benchmark.evaluation.samples import Sample, pooled
from crowd_lab.benchmark.evaluation.task import Task
from crowd_policies.runtime.rollout import Episodes

if TYPE_CHECKING:
    import pandas as pd

BELIEF = "belief"
MAX_EPISODES = 100_000_000


class Scores(NamedTuple):
    """One entry per episode."""

    accuracy: dict[str, Sample]
    """By aggregator."""
    expected_accuracy: np.ndarray
    labels: np.ndarray
    extras: dict[str, np.ndarray]
    """`return`, the sum of the rewards, where a wrapper may have changed them, and `spent`."""


def evaluation_keys(seed: int, episodes: int) -> np.ndarray:
    return episode_keys(
        EVALUATION, whole("seed", seed, 0), whole("episodes", episodes, 1, MAX_EPISODES)
    )


def check_aggregator(name: str) -> None:
    if name != BELIEF and name not in AGGREGATORS:
        raise unknown("aggregator", name, [BELIEF, *AGGREGATORS])


def _aggregated(task: Task, name: str, played: Episodes) -> Sample:
    problem, scored = task.problem, task.scored_items
    if name == BELIEF:
        return Sample(played.accuracy, None if scored is None else played.credit.mean(0)[scored])
    fit, options = find_aggregator(name), {}
    if name == "joint" and problem.prior_family == "beta":
        options = {"prior": problem.prior}
        options |= {"worker_prior": problem.worker_prior} if problem.picks_workers else {}
    sizes, no_gold = (
        (problem.n_items, problem.n_workers, problem.n_classes),
        np.full(problem.n_items, -1, np.int32),
    )
    right = []
    for n, count in enumerate(played.labels):
        item, worker, label = played.history[n, :, :count].copy()
        answers = Answers(
            item, np.maximum(worker, 0), label, *sizes, no_gold, problem.roster, problem.predictions
        )
        right.append(item_scores(fit(answers, **options).probabilities, played.truth[n]))
    by_episode = np.array([own.mean() for own in right])
    return Sample(by_episode, None if scored is None else np.mean(right, axis=0))


def score(
    chosen: PolicySpec,
    task: Task,
    keys: np.ndarray,
    aggregators: Sequence[str],
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> Scores:
    """Play the episodes `keys`. Compiled policies share them among `jobs` threads."""
    for name in aggregators:
        check_aggregator(name)
    if not task.spec.has_truth:
        raise InputError("The data set has no gold labels to score against. Add truth.csv.")
    policy = chosen.build(task.problem)
    size = chunk_size(task, policy, len(keys))
    chunks = [keys[start : start + size] for start in range(0, len(keys), size)]
    jobs = min(jobs, len(chunks)) if is_compiled(task, policy) and chosen.shareable else 1
    history = set(aggregators) != {BELIEF}
    idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()
    for own in [policy, *(chosen.build(task.problem) for _ in range(jobs - 1))]:
        idle.put(runner(task, own, len(keys), history))

    def run(chunk: np.ndarray) -> Scores:
        played, play = task.blank(len(chunk), history), idle.get()
        try:
            play(chunk, played)
        finally:
            idle.put(play)
        found = {name: _aggregated(task, name, played) for name in aggregators}
        advance(len(chunk))
        extras = {"return": played.returns} if task.is_wrapped else {}
        extras |= {"spent": played.spent} if task.problem.priced else {}
        return Scores(found, played.expected_accuracy, played.labels, extras)

    if jobs == 1:
        return joined(list(map(run, chunks)))
    with ThreadPoolExecutor(jobs) as pool:
        return joined(list(pool.map(run, chunks)))


def joined(parts: Sequence[Scores]) -> Scores:
    return Scores(
        {name: pooled([part.accuracy[name] for part in parts]) for name in parts[0].accuracy},
        np.concatenate([part.expected_accuracy for part in parts]),
        np.concatenate([part.labels for part in parts]),
        {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras},
    )


def evaluate(
    policy: Any,
    env_id: Source = DEFAULT_ID,
    episodes: int = 1000,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    aggregator: str | None = None,
    jobs: int = 1,
) -> pd.DataFrame:
    """One row per episode: `episode` (its key), `accuracy`, `expected_accuracy` and `labels`.

    `policy` is a name, a factory, a policy object or a Stable-Baselines3 model. `env_id` is an id,
    or a function that returns one of our environments; rows add `return` inside wrappers,
    and `spent` where labels have prices.
    One seed gives every policy the same episodes, so rows can be subtracted.
    """
    import pandas as pd

    chosen, keys = policy_spec(policy), evaluation_keys(seed, episodes)
    task = Task(env_id, dict(env_kwargs or {}))
    aggregator = aggregator or chosen.aggregator_for(task.problem)
    scores = score(chosen, task, keys, [aggregator], whole("jobs", jobs))
    return pd.DataFrame(
        {
            "episode": keys,
            "accuracy": scores.accuracy[aggregator].by_episode,
            "expected_accuracy": scores.expected_accuracy,
            "labels": scores.labels,
            **scores.extras,
        }
    )
