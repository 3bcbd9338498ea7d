"""Deciding what to ask: the built-in policies, the exact optimum and an upper bound."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
