"""A job: a folder that remembers its items, requests, answers and money."""
