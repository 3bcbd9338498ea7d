"""Gymnasium's single and vector forms of the engine."""
