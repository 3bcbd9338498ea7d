"""Scoring a policy: its episodes, under each aggregator and the problem's loss."""

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from crowd_env.aggregation import AGGREGATORS, find_aggregator
from crowd_env.aggregation.base import Answers
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError, unknown
from crowd_policies.runtime.play import Runner, chunk_size, is_compiled, runner
from crowd_policies.runtime.rollout import Episodes
from crowd_policies.runtime.samples import Sample, of_draws, pooled
from crowd_policies.runtime.task import Task

BELIEF = "belief"
"""In place of an aggregator: the environment's own labels."""


class Scores(NamedTuple):
    """One entry per episode. The first three are by aggregator."""

    accuracy: dict[str, Sample]
    loss: dict[str, Sample]
    predicted: dict[str, np.ndarray]
    """Episode by item, as is `truth`. Without `keep_labels`, they have no columns."""
    truth: np.ndarray
    expected_accuracy: np.ndarray
    labels: np.ndarray
    extras: dict[str, np.ndarray]
    """`return`, the sum of the rewards, where a wrapper may have changed them, and `spent`."""


def check_aggregator(name: str) -> None:
    if name != BELIEF and name not in AGGREGATORS:
        raise unknown("aggregator", name, [BELIEF, *AGGREGATORS])


def aggregated(problem: Problem, name: str, history: np.ndarray) -> np.ndarray:
    """Items by classes: the probabilities that an aggregator finds from an episode's answers."""
    options = {}
    if name == "joint" and problem.prior_family == "beta":
        options = {"prior": problem.prior}
        options |= {"worker_prior": problem.worker_prior} if problem.picks_workers else {}
    item, worker, label = history.copy()
    sizes = problem.n_items, problem.n_workers, problem.n_classes
    no_gold = np.full(problem.n_items, -1, np.int32)
    answers = Answers(
        item, np.maximum(worker, 0), label, *sizes, no_gold, problem.roster, problem.predictions
    )
    return find_aggregator(name)(answers, **options).probabilities


def samples_of(task: Task, keys: np.ndarray, verdicts: Any, truth: Any) -> tuple[Sample, Sample]:
    """The accuracy and the loss of the `verdicts` of the episodes `keys`."""
    judged = np.array([task.problem.loss.judge(*own) for own in zip(verdicts, truth)])
    if task.problem.replay and task.spec.table is None:
        drawn = task.drawn_items(keys)
        return of_draws(judged[:, 0], *drawn), of_draws(judged[:, 1], *drawn)
    by_episode = judged.mean(axis=2).T
    by_item = [None, None] if task.scored_items is None else judged.mean(axis=0)
    return Sample(by_episode[0], by_item[0]), Sample(by_episode[1], by_item[1])


def _concluded(
    task: Task, keys: np.ndarray, name: str, played: Episodes, kept: int
) -> tuple[Any, ...]:
    """The accuracy and the loss under an aggregator, and its labels of the first `kept` items."""
    problem, verdicts = task.problem, played.verdicts
    if name != BELIEF:
        found = (aggregated(problem, name, own) for own in played.answers())
        verdicts = np.array([problem.loss.verdicts(own) for own in found])
    elif not verdicts.size:
        no_labels = np.zeros((len(keys), 0), np.int32)
        return Sample(played.accuracy), Sample(1 - played.accuracy), no_labels
    labels = verdicts[:, :kept].argmax(axis=2).astype(np.int32)
    return *samples_of(task, keys, verdicts, played.truth), labels


def _scores(
    task: Task, keys: np.ndarray, aggregators: Sequence[str], played: Episodes, keep_labels: bool
) -> Scores:
    kept = task.problem.n_items * keep_labels
    found = {name: _concluded(task, keys, name, played, kept) for name in aggregators}
    accuracy, loss, predicted = ({name: found[name][n] for name in found} for n in range(3))
    extras = {"return": played.returns} if task.is_wrapped else {}
    extras |= {"spent": played.spent} if task.problem.priced else {}
    truth = played.truth[:, :kept].copy()
    return Scores(accuracy, loss, predicted, truth, played.expected_accuracy, played.labels, extras)


def _joined(parts: Sequence[Any]) -> Any:
    """One of those `Scores`, or of their fields, from those of different episodes."""
    if isinstance(parts[0], Scores):
        return Scores(*map(_joined, zip(*parts)))
    if isinstance(parts[0], dict):
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}
    return pooled(parts) if isinstance(parts[0], Sample) else np.concatenate(parts)


def score(
    build: Callable[[Problem], Any],
    task: Task,
    keys: np.ndarray,
    aggregators: Sequence[str],
    jobs: int = 1,
    advance: Callable[[float], None] = lambda _: None,
    keep_labels: bool = False,
) -> Scores:
    """Play the episodes `keys`. Compiled policies share them among `jobs` threads."""
    for name in aggregators:
        check_aggregator(name)
    if aggregators and not task.spec.has_truth:
        raise InputError("The data set has no gold labels to score against. Add truth.csv.")
    policy = build(task.problem)
    size = chunk_size(task, policy, len(keys))
    chunks = [keys[start : start + size] for start in range(0, len(keys), size)]
    jobs = min(jobs, len(chunks)) if is_compiled(task, policy) else 1
    # `build` may give one and the same policy each time, which only one thread can play.
    policies = {id(own): own for own in [policy, *(build(task.problem) for _ in range(jobs - 1))]}
    history = not set(aggregators) <= {BELIEF}
    by_item = keep_labels or task.problem.replay or not task.problem.loss.is_accuracy
    idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()
    for own in policies.values():
        idle.put(runner(task, own, len(keys), history))

    def run(chunk: np.ndarray) -> Scores:
        played = task.blank(len(chunk), history, by_item and BELIEF in aggregators)
        play = idle.get()
        try:
            play(chunk, played)
        finally:
            idle.put(play)
        found = _scores(task, chunk, aggregators, played, keep_labels)
        advance(len(chunk))
        return found

    if len(policies) == 1:
        return _joined(list(map(run, chunks)))
    with ThreadPoolExecutor(len(policies)) as pool:
        return _joined(list(pool.map(run, chunks)))
