"""Measuring and using."""
