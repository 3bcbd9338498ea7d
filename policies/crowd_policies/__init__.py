"""Deciding what to ask."""
