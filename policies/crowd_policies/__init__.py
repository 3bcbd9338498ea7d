"""Deciding what to ask: the built-in policies, the exact optimum and an upper bound."""

from typing import TYPE_CHECKING

from crowd_env.lazy import lazy_names
from crowd_policies.table import MisfitError, make, names

if TYPE_CHECKING:
    from crowd_policies.exact.bound import upper_bound
    from crowd_policies.exact.solver import solve
    from crowd_policies.knowledge_gradient.formulas import R1, R2, I, R
    from crowd_policies.runtime.user_index import index_policy

__all__ = [
    "R1",
    "R2",
    "I",
    "MisfitError",
    "R",
    "index_policy",
    "make",
    "names",
    "solve",
    "upper_bound",
]

__getattr__ = lazy_names(
    __name__,
    dict.fromkeys(["I", "R", "R1", "R2"], "crowd_policies.knowledge_gradient.formulas")
    | {
        "index_policy": "crowd_policies.runtime.user_index",
        "solve": "crowd_policies.exact.solver",
        "upper_bound": "crowd_policies.exact.bound",
    },
)
