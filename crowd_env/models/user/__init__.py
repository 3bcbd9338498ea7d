"""A user's own crowd or belief, in plain Python, behind the engine."""
