"""A piece: one policy on a part of one cell's episodes. Any process gives it the same values."""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

import crowd_env
import crowd_policies
from crowd_env.errors import InputError
from crowd_lab.benchmark.bench import ceilings
from crowd_lab.benchmark.evaluation.policy_specs import blamed, policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.suite.cells import FOLDER, PIECES, Cell, find_suite
from crowd_lab.benchmark.suite.informed import informed_episode
from crowd_policies.exact.class_bound import class_bound
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.score import score
from crowd_policies.runtime.task import Task
from crowd_policies.table import MisfitError

CEILING = "(ceiling)"  # stands in for a policy
MEASURES = ("accuracy", "expected_accuracy", "loss")

Outcome = dict[str, Any]
"""`status` is done, with each episode's `MEASURES`, or else misfit or failed, with a `reason`.

Only a cell with a loss has `loss`. On real labels, `by_item` may hold each item's accuracy.
"""


class Piece(NamedTuple):
    cell: str
    policy: str
    part: int
    source: str = ""
    """A hash of the user's code or weights, so that pieces of an older form are not mixed in."""


_dataset = functools.cache(lambda name: crowd_env.load_dataset(name))


def task_of(cell: Cell) -> Task:
    arguments = dict(cell.arguments)
    if "dataset" in arguments:
        arguments["dataset"] = _dataset(arguments["dataset"])
    if str(arguments.get("crowd")).endswith(".json"):
        arguments["crowd"] = FOLDER / "crowds" / arguments["crowd"]
    return Task(cell.env_id, arguments)


def _played(cell: Cell, task: Task, policy: str, keys: np.ndarray) -> dict[str, Sample]:
    scores, by = score(policy_spec(policy), task, keys, [cell.aggregator]), cell.aggregator
    found = scores.accuracy[by], Sample(scores.expected_accuracy), scores.loss[by]
    return dict(zip(MEASURES, found))


def _calculated_ceiling(cell: Cell, task: Task) -> float:
    problem = task.problem
    sizes = problem.n_items, problem.budget
    if problem.n_features:  # the true weights give every label
        return 1.0
    if problem.picks_batches:  # an oracle gives each hammer items that no other hammer has seen
        hammers = np.arange(problem.n_workers + 1)
        known = np.minimum(hammers * problem.batch / problem.n_items, 1)
        return binom.pmf(hammers, problem.n_workers, cell.arguments["q"]) @ (1 + known) / 2
    if problem.prior_family == "dirichlet":
        return class_bound(*sizes, problem.n_classes)
    if cell.ceiling == "optimum":
        return crowd_policies.solve(*sizes, problem.prior).value
    return crowd_policies.upper_bound(*sizes, cell.arguments.get("true_prior", problem.prior))


def _ceiling(cell: Cell, task: Task, keys: np.ndarray) -> dict[str, Sample]:
    """What scores 1."""
    if cell.ceiling == "all labels":
        everything = Task(task.source, task.arguments | {"budget": task.cost_of_all})
        return _played(cell, everything, cell.floor, keys[:1])
    if cell.ceiling == "informed":
        return ceilings.scored(task, keys, *zip(*(informed_episode(task, key) for key in keys)))
    found = ceilings.oracle(task, keys)
    return found or dict.fromkeys(MEASURES, Sample(np.array([_calculated_ceiling(cell, task)])))


def compute(version: int, piece: Piece) -> Outcome:
    """Play a piece. An error of the policy is an outcome like any other."""
    suite = find_suite(version)
    cell = suite.cells[piece.cell]
    task, keys = task_of(cell), evaluation_keys(cell.seed, cell.episodes)
    if piece.policy == CEILING:
        found = _ceiling(cell, task, keys)
    else:
        try:
            with blamed(piece.policy):
                found = _played(cell, task, piece.policy, np.split(keys, PIECES)[piece.part])
        except InputError as error:
            status = "misfit" if isinstance(error, MisfitError) else "failed"
            return {"status": status, "reason": str(error)}
    kept = {name: own.by_episode for name, own in found.items() if name != "loss"}
    kept[cell.measure] = found[cell.measure].by_episode
    if suite.item_errors and (by_item := found["accuracy"].by_item) is not None:
        kept["by_item"] = by_item
    return {"status": "done"} | {name: values.tolist() for name, values in kept.items()}
