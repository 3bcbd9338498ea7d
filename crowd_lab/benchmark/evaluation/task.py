"""Moved to crowd_policies.runtime.task."""

from crowd_policies.runtime.task import Task as Task
