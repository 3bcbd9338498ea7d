"""Learning what to ask: networks for any size, their training, and the shipped agents."""

import lazy_loader

from crowd_env.errors import require_extra

require_extra("agents", "torch", "stable_baselines3", "sb3_contrib", "safetensors")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
