"""One episode of a kernel against the engine, in compiled code.

The kernel's availability goes through the states that the mask of `info` would give it.
"""

from crowd_env.core.availability import Availability
from crowd_env.core.engine import Engine
from crowd_env.jit import inline, subroutine
from crowd_policies.runtime.player import Kernel, decide


@subroutine
def _bar_if_used_up(engine: Engine, own: Availability, slot: int) -> None:
    """The worker has declined, or has less to give in this episode than the problem tells."""
    if own.has_left(0, slot) and not engine.availability.has_left(0, slot):  # noqa: SIM102
        if engine.market.price(0, own.worker_of(slot)) <= engine.episodes[0].remaining:
            own.bar(own.barred, slot, True)


@subroutine
def _see_who_is_there(engine: Engine, own: Availability) -> None:
    for worker in range(own.width):
        if engine.market.sells(0, worker, engine.episodes[0].remaining):
            own.bar(own.away, worker, engine.presence.is_away(0, worker))


@inline
def play_episode(engine: Engine, kernel: Kernel, key: int, seed: int, budget: int) -> None:
    own, some_leave = kernel.availability, engine.presence.share < 1
    engine.reset(0, key, budget)
    own.reset(0)
    for slot in range(own.n_slots() if len(engine.market.supply) else 0):
        _bar_if_used_up(engine, own, slot)
    if some_leave:
        _see_who_is_there(engine, own)
    kernel.begin(engine.obs[0], seed)
    while not engine.is_over(0):
        action = decide(kernel, engine.episodes[0].remaining)
        item, worker, label = engine.act(0, action)
        if label >= 0:
            own.note_request(item, worker)
            kernel.note_request(item, worker)
        for _ in range(engine.due(0)):
            answer = engine.next_answer(0)
            engine.update(0, answer[0], answer[1], answer[2])
            kernel.learn(answer[0], answer[1], answer[2])
        if own.limited and item >= 0:
            _bar_if_used_up(engine, own, own.slot_of(item, own.split(action)[1]))
        if some_leave:
            _see_who_is_there(engine, own)
