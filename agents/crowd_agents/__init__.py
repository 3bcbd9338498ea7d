"""Learning what to ask."""
