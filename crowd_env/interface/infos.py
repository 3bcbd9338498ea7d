"""What `info` tells beyond the last answer: the mask, and in a market money and late answers."""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.core.engine import Engine
from crowd_env.core.problem import Problem
from crowd_env.jit import compiled, jit, natural, record, subroutine

NUMBER_KEYS = ("cost", "spent", "remaining", "refit_reward")
DELIVERY_KEYS = ("items", "workers", "labels")
BEFORE = record(remaining="i8", delivered="i8")


@compiled
class Infos(NamedTuple):
    """Tables with a row or a column for each sub-environment. A step rewrites what it changed."""

    engine: Engine
    actions: np.ndarray
    """Of the last step."""
    masks: np.ndarray
    offering: np.ndarray
    """Sub-environment by worker: whether the mask shows them as there and affordable."""
    numbers: np.ndarray
    """A row for each of `NUMBER_KEYS`."""
    steps: np.ndarray
    losses: np.ndarray
    """The mean loss of an episode that has ended."""
    deliveries: np.ndarray
    """For each of `DELIVERY_KEYS`: what the last step delivered, unless answers come at once."""
    before: np.ndarray

    def write_slot(self, env_index: int, slot: int, worker: int) -> None:
        availability = self.engine.availability
        if slot >= 0:
            is_open = self.offering[env_index, worker] and availability.left[env_index, slot] > 0
            self.masks[env_index, natural(availability.actions[slot])] = is_open

    @subroutine
    def write_mask(self, env_index: int, whole: bool) -> None:
        """Without prices, the mask does not tell that the budget is spent."""
        engine, availability = self.engine, self.engine.availability
        remaining = engine.episodes[env_index].remaining
        for worker in range(availability.width):
            too_dear = engine.shown_prices and engine.market.price(env_index, worker) > remaining
            offers = not (too_dear or engine.presence.is_away(env_index, worker))
            if offers != self.offering[env_index, worker]:
                self.offering[env_index, worker] = offers
                for item in range(0 if whole else availability.n_items):
                    self.write_slot(env_index, availability.slot_of(item, worker), worker)
        if whole:
            for item in range(availability.n_items):
                for slot in availability.slots_of(item):
                    worker = availability.actions[slot] - item * availability.width
                    self.write_slot(env_index, slot, natural(worker))
        elif self.actions[env_index] < availability.stop_action():
            item, worker = availability.split(self.actions[env_index])
            self.write_slot(env_index, availability.slot_of(item, worker), worker)

    def write(self, env_index: int) -> None:
        engine, before = self.engine, self.before[env_index]
        episode, market = engine.episodes[env_index], engine.market
        if episode.steps == 0:
            before.remaining, before.delivered, episode.refit_reward = episode.remaining, 0, 0.0
        self.write_mask(env_index, episode.steps == 0)
        self.numbers[0, env_index] = market.money(before.remaining - episode.remaining)
        self.numbers[1, env_index] = engine.spent(env_index)
        self.numbers[2, env_index] = market.money(episode.remaining)
        self.numbers[3, env_index], episode.refit_reward = episode.refit_reward, 0.0
        self.steps[env_index] = episode.steps
        self.losses[env_index] = engine.mean_loss(env_index) if engine.is_over(env_index) else 0.0
        for place in range(self.deliveries.shape[2]):
            answer = before.delivered + place
            for column in range(3):
                logged = engine.queue.log[env_index, engine.queue.place(answer), column]
                is_in = answer < episode.delivered
                self.deliveries[column, env_index, place] = logged if is_in else -1
        before.remaining, before.delivered = episode.remaining, episode.delivered


@jit
def write_infos(infos: Infos) -> None:
    """Bring up to date the sub-environments that were reset or stepped."""
    for env_index in range(len(infos.steps)):
        steps = infos.engine.episodes[env_index].steps
        if steps == 0 or steps != infos.steps[env_index]:
            infos.write(env_index)


def views_of(infos: Infos, problem: Problem) -> dict[str, np.ndarray]:
    """The tables by their keys in `info`, each with a row for every sub-environment."""
    views = {"action_mask": infos.masks} if problem.actions_close else {}
    if problem.priced:
        views.update(zip(NUMBER_KEYS, infos.numbers), step=infos.steps)
    if infos.deliveries.size:
        views.update(zip(DELIVERY_KEYS, infos.deliveries), label=np.full(len(infos.steps), -1))
    return views


def answers_in(info: dict[str, Any], steps_before: Any) -> np.ndarray:
    """(item, worker, label) by answer, for each sub-environment if `info` is a batch.

    A label of -1 is padding. Where a step is a batch for a new worker, that worker's index is the
    number of `steps_before` it.
    """
    if "labels" not in info:
        return np.stack([info["item"], info["worker"], info["label"]], -1)[..., None]
    workers = info.get("workers", np.expand_dims(steps_before, -1))
    return np.stack(np.broadcast_arrays(info["items"], workers, info["labels"]), -2)


def make_infos(problem: Problem, engine: Engine) -> Infos:
    """Where no action can close, only `actions` is in use."""
    n, closes = len(engine.obs), problem.actions_close
    masks = np.zeros((n, problem.n_actions * closes), bool)
    masks[:, engine.availability.actions] = masks[:, engine.availability.stop_action() :] = True
    late = problem.most_pending if closes and problem.most_pending > 1 else 0
    return Infos(
        engine,
        np.zeros(n, np.int64),
        masks,
        np.zeros((n, engine.availability.width * closes), bool),
        np.zeros((len(NUMBER_KEYS), n)),
        np.zeros(n, np.int64),
        np.zeros(n),
        np.zeros((len(DELIVERY_KEYS), n, late), np.int64),
        np.zeros(n, BEFORE),
    )
