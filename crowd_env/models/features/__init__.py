"""Coins whose biases follow from their features."""
