"""Items as coins, and identical workers."""
