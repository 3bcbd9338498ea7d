"""MultiClass-v0: K items with C classes, and identical workers."""

from functools import partial
from typing import Any

import numpy as np

from crowd_env.checks import MAX_CELLS, MAX_CLASSES, number, prior_rows, whole, within_limit
from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.interface import arguments
from crowd_env.interface.single import CrowdEnv
from crowd_env.interface.vector import CrowdVectorEnv
from crowd_env.models.classes.belief import dirichlet_belief
from crowd_env.models.classes.crowd import dice_crowd


def panels(parts: Any) -> list[Panel]:
    columns = {f"class {c}": alpha for c, alpha in enumerate(parts.alpha.T)}
    return [Panel("item", "prior plus labels", columns)]


def make_spec(
    n_items: int | None = None,
    n_classes: int | None = None,
    prior: Any = 1,
    budget: Any = None,
    reward: str = "expected",
    dataset: Any = None,
) -> Spec:
    table = arguments.replayed(dataset)
    default = arguments.length_of(arguments.rows_of(prior)) or 50
    n_items = arguments.size("n_items", n_items, default, table.n_items if table else None)
    found = table.n_classes if table else None
    n_classes = whole("n_classes", arguments.size("n_classes", n_classes, 4, found, MAX_CLASSES), 2)
    within_limit("Items times classes", n_items * n_classes, MAX_CELLS)
    if arguments.length_of(prior) is None:
        prior = np.full(n_classes, number("prior", prior, 0, np.inf, "()"))
    prior = prior_rows("prior", prior, n_items, n_classes)
    problem = Problem(
        "MultiClass-v0",
        n_items,
        **arguments.budgets(budget, n_items, prior),
        _layout=(("alpha", (n_items, n_classes)),),
        n_classes=n_classes,
        _prior=prior,
        prior_family="dirichlet",
    )
    belief, crowd = partial(dirichlet_belief, prior, n_items), partial(dice_crowd, prior, n_items)
    spec = Spec(problem, belief, crowd, reward, panels, exact_belief=True)
    return arguments.replaying(spec, table)


class Env(CrowdEnv):
    """Choose the item that gets the next label. See docs/environments/multi-class.md."""

    make_spec = staticmethod(make_spec)


class VectorEnv(CrowdVectorEnv):
    make_spec = staticmethod(make_spec)
