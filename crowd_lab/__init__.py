"""Evaluating policies, and the commands of a labelling job as functions."""

from typing import TYPE_CHECKING

from crowd_env.lazy import lazy_names

if TYPE_CHECKING:
    from crowd_lab.benchmark.evaluation.scoring import evaluate
    from crowd_lab.jobs.api import aggregate, next_batch, plan, rate_workers, savings
    from crowd_lab.jobs.audit.api import audit, audit_sample

__all__ = [
    "aggregate",
    "audit",
    "audit_sample",
    "evaluate",
    "next_batch",
    "plan",
    "rate_workers",
    "savings",
]

__getattr__ = lazy_names(
    __name__,
    {
        "aggregate": "crowd_lab.jobs.api",
        "audit": "crowd_lab.jobs.audit.api",
        "audit_sample": "crowd_lab.jobs.audit.api",
        "evaluate": "crowd_lab.benchmark.evaluation.scoring",
        "next_batch": "crowd_lab.jobs.api",
        "plan": "crowd_lab.jobs.api",
        "rate_workers": "crowd_lab.jobs.api",
        "savings": "crowd_lab.jobs.api",
    },
)
