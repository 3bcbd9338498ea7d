"""Items with several classes, and identical workers."""
