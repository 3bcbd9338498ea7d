"""The dynamics, written once: any belief with any crowd, in any number of sub-environments.

Every environment is a market. A step makes requests (item, worker). Each is paid for, and its
answer joins a queue, from which the belief gets it when it is due, or when the episode ends. Money
is counted in whole ticks, so that a sum of prices is exact. The papers' environments have one
price of one tick, no delay, and the 0-1 loss.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.availability import Availability
from crowd_env.core.market import SOLD_OUT, Market
from crowd_env.core.pending import Queue
from crowd_env.core.presence import Presence
from crowd_env.core.protocols import CompiledBelief, CompiledCrowd
from crowd_env.core.randomness import BUDGET, address, below
from crowd_env.core.scoring import Scorer
from crowd_env.jit import compiled, natural, record, subroutine

REWARDS = ("expected", "gain", "true")
EPISODE = record(
    remaining="i8",
    cheapest="i8",  # the lowest price of an answer that is left
    expected="f8",  # right labels
    answers="i8",
    delivered="i8",
    time="i8",  # steps, and the waits for someone to come
    budget="i8",
    key="i8",
    steps="i8",
    refit_reward="f8",  # since it was last read
)


@compiled
class Engine(NamedTuple):
    belief: CompiledBelief
    crowd: CompiledCrowd
    availability: Availability
    market: Market
    queue: Queue
    presence: Presence
    scorer: Scorer
    min_budget: int
    budget: int
    """In ticks, as is `min_budget`."""
    shown_prices: int
    """How many prices the observation has, before `remaining`."""
    pays_expected: bool
    pays_true: bool
    episodes: np.ndarray
    effects: np.ndarray
    """The belief's, if it has them."""
    obs: np.ndarray

    @subroutine
    def reset(self, env_index: int, key: int, budget: int) -> None:
        """Begin the episode `key`, with a budget in ticks, or with its own for -1."""
        episode, obs, market = self.episodes[env_index], self.obs[env_index], self.market
        self.crowd.reset(env_index, key, obs)
        if budget < 0:
            choices = self.budget - self.min_budget + 1
            budget = self.min_budget + below(address(key, BUDGET, 0), 0, choices)
        episode.key, episode.budget, episode.remaining = key, budget, budget
        episode.answers = episode.delivered = episode.time = episode.steps = 0
        episode.cheapest = market.open(env_index, self.availability)
        for worker in range(self.shown_prices):
            obs[worker - self.shown_prices - 1] = market.money(market.price(env_index, worker))
        if self.presence.share < 1:
            self.presence.begin(env_index, key)
            self.presence.wait(env_index, episode, market)
        if len(self.scorer.weights):
            self.scorer.balance(env_index)
        episode.expected = self.belief.reset(env_index, obs)
        self.belief.write_all(env_index, obs)
        self.write_remaining(env_index)

    def request(self, env_index: int, item: int, worker: int) -> tuple[int, int]:
        """Buy an answer. Returns who gave it and the label, or -1 for both if it cannot be had."""
        episode, availability, queue = self.episodes[env_index], self.availability, self.queue
        price, slot = self.market.price(env_index, worker), availability.slot_of(item, worker)
        is_open = availability.has_left(env_index, slot)
        if price > episode.remaining or not is_open or self.presence.is_away(env_index, worker):
            if episode.remaining == 0:
                episode.cheapest = SOLD_OUT
            episode.remaining -= min(episode.remaining, max(price, self.market.forfeit))
            return -1, -1
        who, label = self.crowd.answer(env_index, item, worker, slot)
        left = self.take(env_index, slot, worker, label < 0) if availability.limited else 0
        if label < 0:
            return -1, -1
        answer = episode.answers
        if len(queue.delays):
            arrival = episode.time + 1 + queue.delay(episode.key, item, worker, left)
            answer = queue.make_room(env_index, episode, arrival)
        queue.write(env_index, answer, item, who, label)
        episode.answers += 1
        episode.remaining -= price
        return who, label

    @subroutine
    def take(self, env_index: int, slot: int, worker: int, declined: bool) -> int:
        """Use up an answer of the slot, or all if the worker declined. Returns those left."""
        episode, market, left = self.episodes[env_index], self.market, self.availability.left
        count = left[env_index, slot] if declined else 1
        left[env_index, slot] -= count
        market.requests_left[env_index, worker] -= count
        if market.requests_left[env_index, worker] == 0:
            episode.cheapest = market.cheapest(env_index, episode.cheapest)
        return np.int64(left[env_index, slot])  # type: ignore[return-value]

    def act(self, env_index: int, action: int) -> tuple[int, int, int]:
        """A discrete action: a request, or past the last of those, a stop. Returns the answer."""
        episode, (item, worker) = self.episodes[env_index], self.availability.split(action)
        episode.steps += 1
        if item == self.availability.n_items:
            episode.cheapest = SOLD_OUT
            return -1, -1, -1
        worker, label = self.request(env_index, item, worker)
        episode.time += 1
        if self.presence.share < 1:
            self.presence.wait(env_index, episode, self.market)
        return item, worker, label

    def is_over(self, env_index: int) -> bool:
        return self.episodes[env_index].remaining < self.episodes[env_index].cheapest

    def due(self, env_index: int) -> int:
        """How many answers are to be delivered now. At the end, all are."""
        episode = self.episodes[env_index]
        if self.is_over(env_index):
            return episode.answers - episode.delivered
        return self.queue.due(env_index, episode)

    def next_answer(self, env_index: int) -> tuple[int, int, int]:
        """Take the first answer of the queue."""
        episode = self.episodes[env_index]
        episode.delivered += 1
        return self.queue.logged(env_index, episode.delivered - 1)

    def update(self, env_index: int, item: int, worker: int, label: int) -> float:
        """Update the belief. Returns the fall in expected loss."""
        gain = self.belief.update(env_index, item, worker, label)
        right = self.effects[env_index].right if len(self.effects) else gain
        self.episodes[env_index].expected += right
        return gain

    @subroutine
    def true_reward(self, env_index: int, item: int, worker: int, label: int) -> float:
        """Update the belief. Returns the fall in the loss against the truth."""
        first, last = self.belief.affected_items(item)
        before, own = self.utility(env_index, first, last), self.utility(env_index, item, item + 1)
        self.update(env_index, item, worker, label)
        gain = self.utility(env_index, first, last) - before
        own = self.utility(env_index, item, item + 1) - own
        self.episodes[env_index].refit_reward += gain - own
        return gain

    def hand_over(self, env_index: int, item: int, worker: int, label: int) -> float:
        """Give an answer to the belief, and show it. Returns what it earns."""
        if self.pays_true:
            reward = self.true_reward(env_index, item, worker, label)
        else:
            reward = self.belief.expected_gain(env_index, item, worker) if self.pays_expected else 0
            gain = self.update(env_index, item, worker, label)
            if not self.pays_expected:
                reward, refit = gain, self.effects[env_index].refit if len(self.effects) else 0.0
                self.episodes[env_index].refit_reward += refit
        self.belief.write_observation(env_index, item, worker, self.obs[env_index])
        return reward

    def deliver(self, env_index: int, cost: int) -> float:
        """End a step that cost so many ticks: hand over what is due. Returns the reward."""
        reward = 0.0 - self.market.cost_weight * self.market.money(cost)
        for _ in range(self.due(env_index)):
            item, worker, label = self.next_answer(env_index)
            reward += self.hand_over(env_index, item, worker, label)
        self.write_remaining(env_index)
        return reward

    def step(self, env_index: int, action: int) -> tuple[int, int, int, float]:
        """Returns the item, the worker and the label of the request, and the reward."""
        before = self.episodes[env_index].remaining
        item, worker, label = self.act(env_index, action)
        reward = self.deliver(env_index, before - self.episodes[env_index].remaining)
        return item, worker, label, reward

    def write_remaining(self, env_index: int) -> None:
        money = self.market.money(self.episodes[env_index].remaining)
        self.obs[env_index, natural(self.obs.shape[1] - 1)] = money

    def utility(self, env_index: int, first: int, last: int) -> float:
        return self.scorer.utility(self.belief, env_index, first, last, True)

    def accuracy(self, env_index: int) -> float:
        """The share right among the items whose truth is known. NaN if there are none."""
        right = self.scorer.utility(self.belief, env_index, 0, self.availability.n_items, False)
        return right / self.scorer.known(env_index)

    def mean_loss(self, env_index: int) -> float:
        """Over the same items."""
        mean = self.utility(env_index, 0, self.availability.n_items) / self.scorer.known(env_index)
        return 0.0 - mean if len(self.scorer.costs) else max(1 - mean, 0.0)

    @subroutine
    def write_verdicts(self, env_index: int, out: np.ndarray) -> None:
        """Items by classes: 1 for the belief's label, and 1/n in a tie of n."""
        for item in range(out.shape[0]):
            for k in range(out.shape[1]):
                out[item, k] = self.belief.credit(env_index, item, k)

    def expected_accuracy(self, env_index: int) -> float:
        return min(self.episodes[env_index].expected / self.availability.n_items, 1.0)

    def spent(self, env_index: int) -> float:
        """The money that the episode has paid so far."""
        episode = self.episodes[env_index]
        return self.market.money(episode.budget - episode.remaining)
