"""Scoring policies on paired episodes."""
