"""A requester's three questions: what are the answers, could I have paid less, what next?"""
