"""Moved to crowd_policies.runtime.play."""

from crowd_policies.runtime.play import runner as runner
