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
from crowd_policies.runtime.score import samples_of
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


def _best_worker(task: Task, keys: np.ndarray) -> Sample:
    """`gittins`, which asks the best worker only and counts the votes."""
    problem = task.problem
    votes = partial(beta_belief, compact(problem.prior), problem.n_items)
    engine = replace(task.spec, belief=votes).engine(1)
    gittins: Any = crowd_policies.make("gittins", replace(problem, picks_workers=False))
    kernel = BestWorker(gittins.kernel.availability, gittins.kernel, engine.crowd.rho)  # type: ignore[attr-defined]
    played = task.blank(len(keys), with_history=False)
    Rollout(problem, engine, kernel, len(keys))(keys, played, task.budget_in_ticks)
    return Sample(played.accuracy)


def oracle(task: Task, keys: np.ndarray) -> dict[str, Sample]:
    """The `accuracy`, and in a market the `loss`, of one who knows the simulated workers.

    In a market that is `voi` with the crowd's true parameters. Empty where there is no such one.
    """
    problem = task.problem
    if task.spec.in_python or task.is_wrapped:
        return {}
    if problem.priced:
        from crowd_policies.voi.oracle import informed_beliefs

        found = informed_beliefs(task.spec, problem, keys, task.budget_in_ticks)
        return scored(task, keys, *found) if found else {}
    fits = needs.coins_and_workers(problem) and not problem.actions_close
    return {"accuracy": _best_worker(task, keys)} if fits else {}


def scored(task: Task, keys: np.ndarray, beliefs: Any, truths: Any) -> dict[str, Sample]:
    verdicts = [task.problem.loss.verdicts(own) for own in beliefs]
    return dict(zip(("accuracy", "loss"), samples_of(task, keys, verdicts, truths)))
