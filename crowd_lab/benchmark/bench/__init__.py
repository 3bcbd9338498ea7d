"""`crowd bench`: policies side by side on the same episodes."""
