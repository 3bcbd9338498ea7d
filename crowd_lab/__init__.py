"""Measuring and using."""

from typing import TYPE_CHECKING

from crowd_env.lazy import lazy_names

if TYPE_CHECKING:
    from crowd_lab.evaluation import evaluate
    from crowd_lab.requester.api import aggregate, next_batch, rate_workers, savings

__all__ = ["aggregate", "evaluate", "next_batch", "rate_workers", "savings"]

__getattr__ = lazy_names(
    __name__,
    {
        "aggregate": "crowd_lab.requester.api",
        "evaluate": "crowd_lab.evaluation",
        "next_batch": "crowd_lab.requester.api",
        "rate_workers": "crowd_lab.requester.api",
        "savings": "crowd_lab.requester.api",
    },
)
