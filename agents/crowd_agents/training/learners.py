"""What a training run drives, and moving its state in and out as plain tensors."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch

from crowd_agents.storage import Tensors, section
from crowd_agents.training.dqn import Dqn
from crowd_agents.training.evolution import Evolution
from crowd_agents.training.ppo import Ppo


class Learner(Protocol):
    network: Any
    optimizer: Any
    """None where it keeps no state."""

    def update(self, rate: float, progress: float) -> int:
        """Play and learn once, with this share of the run done. Returns the steps played."""


LEARNERS: dict[str, Callable[..., Learner]] = {"ppo": Ppo, "a2c": Ppo, "dqn": Dqn, "es": Evolution}


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """The tensors are too small to share out, and a seed should not depend on the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def make_learner(settings: Any, steps_done: int = 0) -> Learner:
    """A fresh one. After `steps_done` steps it plays other episodes than it did at the start."""
    seed = int(np.random.SeedSequence([settings.seed, steps_done]).generate_state(1)[0])
    return LEARNERS[settings.algo](settings, seed)


def state_of(learner: Learner) -> dict[str, Tensors]:
    """The weights, and the optimiser's state by the name of each weight."""
    moments = learner.optimizer.state if learner.optimizer else {}
    optimizer = {
        f"{name}/{key}": value
        for name, weight in learner.network.named_parameters()
        for key, value in moments.get(weight, {}).items()
    }
    return {"latest": learner.network.state_dict(), "optimizer": optimizer}


def restore(learner: Learner, checkpoint: Tensors) -> None:
    """Undo `state_of`."""
    learner.network.load_state_dict(section(checkpoint, "latest"))
    for name, weight in learner.network.named_parameters() if learner.optimizer else ():
        learner.optimizer.state[weight] = section(checkpoint, f"optimizer/{name}")
