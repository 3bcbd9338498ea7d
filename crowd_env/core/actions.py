"""Action spaces whose `sample` takes the boolean mask of `info`. Gymnasium's ask for int8."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space


class Discrete(spaces.Discrete):
    def sample(self, mask: Any = None, *args: Any, **keywords: Any) -> Any:
        if isinstance(mask, np.ndarray) and mask.dtype == bool:
            mask = mask.astype(np.int8)
        return super().sample(mask, *args, **keywords)


class MultiDiscrete(spaces.MultiDiscrete):
    def sample(self, mask: Any = None, *args: Any, **keywords: Any) -> Any:
        if isinstance(mask, np.ndarray):
            mask = tuple(mask.astype(np.int8))
        return super().sample(mask, *args, **keywords)


@batch_space.register(Discrete)
def _batch(space: Discrete, n: int = 1) -> MultiDiscrete:
    return MultiDiscrete(np.full(n, space.n), seed=deepcopy(space.np_random))
