"""What policies are held against: the bound, the optimum, and an oracle that knows the workers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import crowd_policies
from crowd_env.core.problem import compact
from crowd_env.models.coins.belief import beta_belief
from crowd_policies import needs
from crowd_policies.exact.best_worker import BestWorker
from crowd_policies.exact.solver import estimate_states
from crowd_policies.runtime.rollout import Rollout
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.task import Task

QUICK_STATES = 1_000_000


def _has_bound(task: Task) -> bool:
    problem = task.problem
    fixed_budget = problem.min_budget == problem.budget
    return needs.coins(problem) and task.spec.exact_belief and fixed_budget and not task.is_wrapped


def bound(task: Task) -> float | None:
    """The upper bound, where the biases are drawn from the prior."""
    if not _has_bound(task):
        return None
    problem = task.problem
    return crowd_policies.upper_bound(problem.n_items, problem.budget, problem.prior)


def quick_to_solve(task: Task) -> bool:
    problem = task.problem
    return _has_bound(task) and (
        estimate_states(problem.n_items, problem.budget, compact(problem.prior)) <= QUICK_STATES
    )


def optimum(task: Task) -> float | None:
    """The optimal expected accuracy, where the exact solver is quick."""
    if not quick_to_solve(task):
        return None
    problem = task.problem
    return crowd_policies.solve(problem.n_items, problem.budget, problem.prior).value


def oracle(task: Task, keys: np.ndarray) -> Sample | None:
    """The accuracies of one who knows the simulated workers.

    In a market that is `voi` with the crowd's true parameters. Otherwise it is `gittins`, which
    asks the best worker only and counts the votes.
    """
    problem, spec = task.problem, task.spec
    if spec.in_python or task.is_wrapped:
        return None
    if problem.priced:
        from crowd_policies.voi.oracle import informed_accuracy

        found = informed_accuracy(spec, problem, keys, task.budget_in_ticks)
        return None if found is None else Sample(found)
    if not needs.coins_and_workers(problem) or problem.actions_close:
        return None
    votes = partial(beta_belief, compact(problem.prior), problem.n_items)
    engine = replace(spec, belief=votes).engine(1)
    gittins: Any = crowd_policies.make("gittins", replace(problem, picks_workers=False))
    kernel = BestWorker(gittins.kernel.availability, gittins.kernel, engine.crowd.rho)  # type: ignore[attr-defined]
    played = task.blank(len(keys), with_history=False)
    Rollout(problem, engine, kernel, len(keys))(keys, played, task.budget_in_ticks)
    return Sample(played.accuracy)
