"""Measuring policies: `evaluate`, and the commands bench, suite and speed."""
