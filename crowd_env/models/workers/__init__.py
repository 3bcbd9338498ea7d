"""Coins seen through workers of unknown reliability."""
