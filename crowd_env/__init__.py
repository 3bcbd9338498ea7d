"""Environments for spending a budget of noisy crowd labels. Importing this registers their ids."""

import lazy_loader

from crowd_env.core.registry import register_built_ins

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_built_ins()
