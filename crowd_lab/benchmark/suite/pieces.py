"""A piece: one policy on a part of one cell's episodes. Any process gives it the same values."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

import crowd_env
import crowd_policies
from crowd_env.errors import InputError
from crowd_lab.benchmark.bench import ceilings
from crowd_lab.benchmark.evaluation.policy_specs import blamed, policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.suite.cells import BATCHES, CLASSES, FEATURES, PIECES, Cell
from crowd_lab.benchmark.suite.versions import SUITES
from crowd_policies.exact.class_bound import class_bound
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.score import score
from crowd_policies.runtime.task import Task
from crowd_policies.table import MisfitError

CEILING = "(ceiling)"  # stands in for a policy
FITTED_CROWDS = Path(__file__).with_name("crowds")

Outcome = dict[str, Any]
"""`status` is done, with both accuracies of each episode, or misfit or failed, with a `reason`.

On real labels, `by_item` may hold each scored item's mean accuracy.
"""


class Piece(NamedTuple):
    cell: str
    policy: str
    part: int
    source: str = ""
    """A hash of the user's code or weights, so that pieces of an older form are not mixed in."""


dataset = functools.cache(lambda name: crowd_env.load_dataset(name))


def task_of(cell: Cell, **changes: Any) -> Task:
    arguments = cell.arguments | changes
    if "dataset" in arguments:
        arguments["dataset"] = dataset(arguments["dataset"])
    if arguments.get("crowd", "").endswith(".json"):
        arguments["crowd"] = FITTED_CROWDS / arguments["crowd"]
    return Task(cell.env_id, arguments)


def _ceiling(cell: Cell, keys: np.ndarray) -> Any:
    """The accuracy that scores 1: a number, or a `Sample`."""
    task = task_of(cell)
    problem = task.problem
    sizes = problem.n_items, problem.budget
    if problem.replay:
        everything = task_of(cell, budget=task.cost_of_all)
        scores = score(policy_spec(cell.floor), everything, keys[:1], [cell.aggregator])
        return scores.accuracy[cell.aggregator]
    if problem.picks_workers:
        return ceilings.oracle(task, keys)
    if cell.env_id == FEATURES:  # the true weights give every label
        return 1.0
    if cell.env_id == BATCHES:  # an oracle gives each hammer items that no other hammer has seen
        hammers = np.arange(problem.n_workers + 1)
        known = np.minimum(hammers * problem.batch / problem.n_items, 1)
        return binom.pmf(hammers, problem.n_workers, cell.arguments["q"]) @ (1 + known) / 2
    if cell.env_id == CLASSES:
        return class_bound(*sizes, problem.n_classes)
    if cell.ceiling == "optimum":
        return crowd_policies.solve(*sizes, problem.prior).value
    return crowd_policies.upper_bound(*sizes, cell.arguments.get("true_prior", problem.prior))


def _done(accuracy: Sample, expected: np.ndarray, with_items: bool) -> Outcome:
    found = {"accuracy": accuracy.by_episode, "expected_accuracy": expected}
    if with_items and accuracy.by_item is not None:
        found["by_item"] = accuracy.by_item
    return {"status": "done"} | {name: values.tolist() for name, values in found.items()}


def compute(version: int, piece: Piece) -> Outcome:
    """Play a piece. An error of the policy is an outcome like any other."""
    suite = SUITES[version]
    cell = suite.cell(piece.cell)
    keys = evaluation_keys(cell.seed, cell.episodes)
    if piece.policy == CEILING:
        top = _ceiling(cell, keys)
        top = top if isinstance(top, Sample) else Sample(np.array([top]))
        return _done(top, top.by_episode, suite.item_errors)
    task, keys = task_of(cell), np.split(keys, PIECES)[piece.part]
    try:
        with blamed(piece.policy):
            scores = score(policy_spec(piece.policy), task, keys, [cell.aggregator])
    except MisfitError as error:
        return {"status": "misfit", "reason": str(error)}
    except InputError as error:
        return {"status": "failed", "reason": str(error)}
    return _done(scores.accuracy[cell.aggregator], scores.expected_accuracy, suite.item_errors)
