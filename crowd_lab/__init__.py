"""Evaluating policies, and the commands of a labelling job as functions."""

from typing import TYPE_CHECKING

from crowd_env.lazy import lazy_names

if TYPE_CHECKING:
    from crowd_lab.benchmark.evaluation.scoring import evaluate
    from crowd_lab.jobs.api import (
        aggregate,
        audit,
        audit_sample,
        next_batch,
        plan,
        rate_workers,
        savings,
    )
    from crowd_lab.jobs.job.api import Job

__all__ = [
    "Job",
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
        "Job": "crowd_lab.jobs.job.api",
        "aggregate": "crowd_lab.jobs.api",
        "audit": "crowd_lab.jobs.api",
        "audit_sample": "crowd_lab.jobs.api",
        "evaluate": "crowd_lab.benchmark.evaluation.scoring",
        "next_batch": "crowd_lab.jobs.api",
        "plan": "crowd_lab.jobs.api",
        "rate_workers": "crowd_lab.jobs.api",
        "savings": "crowd_lab.jobs.api",
    },
)
