"""The answers that an `info` reports, in one form for every id."""

from typing import Any

import numpy as np


def answers_in(info: dict[str, Any], steps_before: Any) -> np.ndarray:
    """(item, worker, label) by answer, for each sub-environment if `info` is a batch.

    A label of -1 is padding. Where a step is a batch for a new worker, that worker's index is the
    number of `steps_before` it.
    """
    if "labels" not in info:
        return np.stack([info["item"], info["worker"], info["label"]], -1)[..., None]
    workers = info.get("workers", np.expand_dims(steps_before, -1))
    return np.stack(np.broadcast_arrays(info["items"], workers, info["labels"]), -2)
