"""One episode of a kernel against the engine, in compiled code."""

from crowd_env.core.engine import Engine
from crowd_env.jit import inline
from crowd_policies.runtime.player import Kernel


@inline
def play_episode(engine: Engine, kernel: Kernel, key: int, seed: int, budget: int) -> None:
    engine.reset(0, key, budget)
    kernel.availability.reset(0)
    kernel.begin(engine.obs[0], seed)
    while not engine.is_over(0):
        item, worker, label = engine.act(0, kernel.choose(engine.episodes[0].remaining))
        if label >= 0:
            kernel.availability.note_request(item, worker)
            kernel.note_request(item, worker)
        for _ in range(engine.due(0)):
            item, worker, label = engine.next_answer(0)
            engine.update(0, item, worker, label)
            kernel.learn(item, worker, label)
