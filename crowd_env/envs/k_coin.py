"""KCoin-v0: K coins, and identical workers."""

from functools import partial
from typing import Any

import numpy as np

from crowd_env.checks import prior_rows
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.interface import arguments
from crowd_env.interface.single import CrowdEnv
from crowd_env.interface.vector import CrowdVectorEnv
from crowd_env.models.coins.belief import beta_belief
from crowd_env.models.coins.crowd import coin_crowd


def panels(parts: Any) -> list[Panel]:
    return [Panel("item", "prior plus labels", {"a (positive)": parts.a, "b (negative)": parts.b})]


def make_spec(
    n_items: int | None = None,
    prior: Any = (1, 1),
    true_prior: Any = None,
    theta: Any = None,
    budget: Any = None,
    reward: str = "expected",
    dataset: Any = None,
    positive: Any = None,
) -> Spec:
    table = arguments.replayed(dataset, true_prior=true_prior, theta=theta)
    table = arguments.two_classes(table, positive)
    default = arguments.length_of(theta, arguments.rows_of(prior)) or 50
    n_items = arguments.size("n_items", n_items, default, table.n_items if table else None)
    prior = prior_rows("prior", prior, n_items)
    biases = arguments.chances(prior, n_items, "item", ("true_prior", true_prior), ("theta", theta))
    problem = Problem(
        "KCoin-v0",
        n_items,
        **arguments.budgets(budget, n_items, prior),
        _layout=(("a", (n_items,)), ("b", (n_items,))),
        _prior=prior,
        prior_family="beta",
    )
    belief, crowd = partial(beta_belief, prior, n_items), partial(coin_crowd, biases, n_items)
    exact = theta is None and np.array_equal(biases.prior, prior)
    spec = Spec(problem, belief, crowd, reward, panels, exact_belief=exact)
    return arguments.replaying(spec, table)


class Env(CrowdEnv):
    """Choose the item that gets the next label. See docs/environments/k-coin.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(CrowdVectorEnv):
    make_spec = staticmethod(make_spec)
