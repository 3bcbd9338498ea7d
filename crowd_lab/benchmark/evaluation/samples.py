"""Moved to crowd_policies.runtime.samples."""

from crowd_policies.runtime.samples import Sample as Sample
