"""Environments for spending a budget of noisy crowd labels. Importing this registers their ids."""

from typing import TYPE_CHECKING

from crowd_env._moved import keep_former_paths
from crowd_env.core.protocols import Belief, Crowd
from crowd_env.core.registry import register, register_built_ins
from crowd_env.errors import InputError
from crowd_env.lazy import lazy_names

if TYPE_CHECKING:
    from crowd_env.aggregation.api import Aggregation, aggregate
    from crowd_env.core.problem import Problem
    from crowd_env.labels.datasets.load import load_dataset
    from crowd_env.labels.read import read_labels
    from crowd_env.labels.table import LabelTable
    from crowd_env.models.annotators.fit_crowd import fit_crowd
    from crowd_env.models.annotators.storage import FittedCrowd
    from crowd_env.wrappers.answer_history import AnswerHistory

__version__ = "0.2.0"
__all__ = [
    "Aggregation",
    "AnswerHistory",
    "Belief",
    "Crowd",
    "FittedCrowd",
    "InputError",
    "LabelTable",
    "Problem",
    "aggregate",
    "fit_crowd",
    "load_dataset",
    "read_labels",
    "register",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Aggregation": "crowd_env.aggregation.api",
        "FittedCrowd": "crowd_env.models.annotators.storage",
        "AnswerHistory": "crowd_env.wrappers.answer_history",
        "LabelTable": "crowd_env.labels.table",
        "Problem": "crowd_env.core.problem",
        "aggregate": "crowd_env.aggregation.api",
        "fit_crowd": "crowd_env.models.annotators.fit_crowd",
        "load_dataset": "crowd_env.labels.datasets.load",
        "read_labels": "crowd_env.labels.read",
    },
)

register_built_ins()
keep_former_paths()
