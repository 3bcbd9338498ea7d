"""WorkerReliability-v0: K coins, and M workers of unknown reliability."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crowd_env.checks import MAX_PAIRS, flag, prior_rows, within_limit
from crowd_env.core.availability import Capacity
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.envs import k_coin
from crowd_env.interface import arguments
from crowd_env.interface.single import CrowdEnv
from crowd_env.interface.vector import CrowdVectorEnv
from crowd_env.models.workers.belief import worker_belief
from crowd_env.models.workers.crowd import worker_crowd


def panels(parts: Any) -> list[Panel]:
    reliability = {"c / (c + d)": parts.c / (parts.c + parts.d)}
    return [*k_coin.panels(parts), Panel("worker", "mean reliability", reliability)]


def _each_pair_once(spec: Spec) -> Spec:
    problem, recorded = spec.problem, spec.problem.capacity
    pairs = recorded.actions if recorded else np.arange(problem.n_actions, dtype=np.int32)
    capacity = Capacity(pairs, np.ones(len(pairs), np.int8))
    return replace(spec, problem=replace(problem, _capacity=capacity))


def make_spec(
    n_items: int | None = None,
    prior: Any = (1, 1),
    true_prior: Any = None,
    theta: Any = None,
    n_workers: int | None = None,
    worker_prior: Any = (4, 1),
    true_worker_prior: Any = None,
    rho: Any = None,
    repeats: bool = True,
    budget: Any = None,
    reward: str = "expected",
    dataset: Any = None,
    positive: Any = None,
) -> Spec:
    table = arguments.replayed(
        dataset, true_prior=true_prior, theta=theta, true_worker_prior=true_worker_prior, rho=rho
    )
    table = arguments.two_classes(table, positive)
    default = arguments.length_of(theta, arguments.rows_of(prior)) or 50
    n_items = arguments.size("n_items", n_items, default, table.n_items if table else None)
    default = arguments.length_of(rho, arguments.rows_of(worker_prior)) or 10
    n_workers = arguments.size("n_workers", n_workers, default, table.n_workers if table else None)
    within_limit("The number of item-worker pairs", n_items * n_workers, MAX_PAIRS)
    prior = prior_rows("prior", prior, n_items)
    worker_prior = prior_rows("worker_prior", worker_prior, n_workers, row="worker")
    biases = arguments.chances(prior, n_items, "item", ("true_prior", true_prior), ("theta", theta))
    reliabilities = arguments.chances(
        worker_prior, n_workers, "worker", ("true_worker_prior", true_worker_prior), ("rho", rho)
    )
    problem = Problem(
        "WorkerReliability-v0",
        n_items,
        **arguments.budgets(budget, n_items, prior, worker_prior),
        _layout=(("a", (n_items,)), ("b", (n_items,)), ("c", (n_workers,)), ("d", (n_workers,))),
        n_workers=n_workers,
        picks_workers=True,
        _prior=prior,
        prior_family="beta",
        _worker_prior=worker_prior,
    )
    belief = partial(worker_belief, prior, worker_prior, n_items, n_workers)
    crowd = partial(worker_crowd, biases, reliabilities, n_items, n_workers)
    spec = arguments.replaying(Spec(problem, belief, crowd, reward, panels), table)
    return spec if flag("repeats", repeats) else _each_pair_once(spec)


class Env(CrowdEnv):
    """Choose an item and who is asked about it. See docs/environments/worker-reliability.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(CrowdVectorEnv):
    make_spec = staticmethod(make_spec)
