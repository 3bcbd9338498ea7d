"""The annotator model as a simulator: people, groups of models and experts, with shared errors.

docs/annotator-model.md has the equations, and `CrowdParameters` names the tables.
"""

from typing import Any, NamedTuple

import numpy as np

from crowd_env.checks import MAX_COUNT
from crowd_env.core.money import DRAWN_PRICE_STEPS, to_ticks
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import (
    ANSWER,
    CROWD,
    ITEM,
    PRESET,
    PRICE,
    WORKER,
    address,
    below,
    beta,
    log_gamma_draw,
    uniform,
)
from crowd_env.core.roster import EXPERT, MODEL, Roster
from crowd_env.jit import compiled, exp, inline, log, record, subroutine
from crowd_env.models.annotators.parameters import CrowdParameters
from crowd_env.models.annotators.populations import (
    DISCERNING_SKILL,
    GROUP_STRENGTH,
    MEMBER_STRENGTH,
    SKILL_STRENGTH,
    Mix,
    Population,
)
from crowd_env.models.annotators.state import EXPERT_ERROR, HARD_NOISE

BALANCE, HARD, MISLED, MISLED_IF_HARD, SPAMMERS = range(5)  # the fields of a `Population`
PERSON_SKILL, GROUP_SKILL, MEMBER_SKILL, EVENNESS, SHIFT, DISCERNING = range(5, 11)
NO_MIX = Mix(np.zeros(0), np.zeros((0, 0, 2)), np.zeros((0, 0), bool), np.zeros((0, 0, 2)))
LATENT = record(apparent="i4", hard="?")


@inline
def _categorical(chances: np.ndarray, draw: float) -> int:
    """The class at which the running sum of `chances` passes `draw`."""
    for k in range(len(chances) - 1):
        draw -= chances[k]
        if draw < 0:
            return k
    return len(chances) - 1


@subroutine
def _dirichlet(place: int, concentration: float, out: np.ndarray) -> None:
    total = 0.0
    for k in range(len(out)):
        out[k] = exp(log_gamma_draw(place, k, concentration))
        total += out[k]
    for k in range(len(out)):
        out[k] /= total


@subroutine
def _know_or_guess(skill: float, guess: np.ndarray, matrix: np.ndarray) -> None:
    for k in range(len(guess)):
        for label in range(len(guess)):
            matrix[k, label] = skill * (k == label) + (1 - skill) * guess[label]


@subroutine
def _shift(matrix: np.ndarray, chance: float, up: bool) -> None:
    """With this chance, each answer moves to the next class up or down, if there is one."""
    size = len(matrix)
    for k in range(size):
        for n in range(1, size):
            label = size - 1 - n if up else n
            matrix[k, label + 1 if up else label - 1] += chance * matrix[k, label]
            matrix[k, label] *= 1 - chance


@compiled
class AnnotatorCrowd(NamedTuple):
    """The first axis of the tables is the sub-environment, from `settings` on."""

    kind: np.ndarray
    group: np.ndarray
    hard_noise: float
    mix: Mix
    """From which each episode draws the tables. If it is empty, they are fixed."""
    draws_price: np.ndarray
    ticks_per_unit: int
    scratch: np.ndarray
    settings: np.ndarray
    prices: np.ndarray
    """In ticks. The engine charges these."""
    supply: np.ndarray
    """The engine asks no more of a worker about any item."""
    sees_truth: np.ndarray
    """Whether a worker's `confusion` applies to the true class."""
    shares: np.ndarray
    truth_given_state: np.ndarray
    group_confusion: np.ndarray
    confusion: np.ndarray
    keys: np.ndarray
    items: np.ndarray
    views: np.ndarray
    asked: np.ndarray
    truth: np.ndarray

    @subroutine
    def draw_crowd(self, env_index: int, key: int, ranges: np.ndarray) -> None:
        values = self.settings[env_index]
        for n in range(len(values)):
            low, high = ranges[n, 0], ranges[n, 1]
            values[n] = low + (high - low) * uniform(address(key, CROWD, 0), n)
        shares, guess = self.shares[env_index], self.scratch
        _dirichlet(address(key, CROWD, 1), values[BALANCE], shares)
        for hard in range(2):
            for seen in range(len(shares)):
                misled = values[MISLED_IF_HARD] if hard else values[MISLED]
                for k in range(len(shares)):
                    other = misled * shares[k] / max(1 - shares[seen], 1e-300)
                    chance = 1 - misled if k == seen else other
                    self.truth_given_state[env_index, hard, seen, k] = chance
        for group in range(self.group_confusion.shape[1]):
            place, mean = address(key, CROWD, 2 + group), values[GROUP_SKILL]
            _dirichlet(address(place, CROWD, 0), values[EVENNESS], guess)
            skill = beta(place, GROUP_STRENGTH * mean, GROUP_STRENGTH * (1 - mean))
            _know_or_guess(skill, guess, self.group_confusion[env_index, group])
            up = uniform(address(key, PRESET, 1), 0) < 0.5
            _shift(self.group_confusion[env_index, group], values[SHIFT], up)
        self.draw_discerning(env_index, key)
        for worker in range(len(self.kind)):
            place = address(key, WORKER, worker)
            _dirichlet(address(place, CROWD, 0), values[EVENNESS], guess)
            skill = self.draw_skill(env_index, worker, place)
            _know_or_guess(skill, guess, self.confusion[env_index, worker])

    def draw_discerning(self, env_index: int, key: int) -> None:
        """Selection sampling (Knuth's algorithm S), among the models."""
        models = 0
        for worker in range(len(self.kind)):
            models += self.kind[worker] == MODEL
        wanted = int(self.settings[env_index, DISCERNING] * models + 0.5)
        for worker in range(len(self.kind)):
            if self.kind[worker] == MODEL:
                chosen = below(address(key, PRESET, 2), worker, models) < wanted
                self.sees_truth[env_index, worker] = chosen
                wanted, models = wanted - chosen, models - 1

    def draw_skill(self, env_index: int, worker: int, place: int) -> float:
        if self.kind[worker] == EXPERT:
            return 1 - EXPERT_ERROR
        values = self.settings[env_index]
        mean, strength = values[MEMBER_SKILL], MEMBER_STRENGTH
        if self.sees_truth[env_index, worker]:
            mean = DISCERNING_SKILL
        elif self.group[worker] < 0:
            if uniform(address(place, CROWD, 1), 0) < values[SPAMMERS]:
                return 0.0
            mean, strength = values[PERSON_SKILL], SKILL_STRENGTH
        return beta(place, strength * mean, strength * (1 - mean))

    def draw_terms(self, env_index: int, key: int, row: int) -> None:
        """Who takes part in the episode, and at what price. A group's members share one."""
        for worker in range(len(self.kind)):
            self.supply[env_index, 0, worker] = MAX_COUNT * self.mix.members[row, worker]
            if self.draws_price[worker]:
                low, high = self.mix.prices[row, worker, 0], self.mix.prices[row, worker, 1]
                payee = len(self.kind) + self.group[worker] if self.group[worker] >= 0 else worker
                price = low * exp(log(high / low) * uniform(address(key, PRICE, payee), 0))
                step = self.ticks_per_unit // DRAWN_PRICE_STEPS
                self.prices[env_index, worker] = int(price * DRAWN_PRICE_STEPS + 0.5) * step

    def perceive(self, env_index: int, item: int, place: int) -> int:
        """What one source sees in the item. It uses the draws 0 and 1 at `place`."""
        latent = self.items[env_index, item]
        if latent.hard and uniform(place, 0) < self.hard_noise:
            return _categorical(self.shares[env_index], uniform(place, 1))
        return np.int64(latent.apparent)  # type: ignore[return-value]

    @subroutine
    def reset(self, env_index: int, key: int, obs: np.ndarray) -> None:
        self.keys[env_index] = key
        if len(self.mix.chances):
            row = _categorical(self.mix.chances, uniform(address(key, PRESET, 0), 0))
            self.draw_crowd(env_index, key, self.mix.ranges[row])
            self.draw_terms(env_index, key, row)
        for slot in range(self.asked.shape[1]):
            self.asked[env_index, slot] = 0
        for item in range(self.truth.shape[1]):
            place, latent = address(key, ITEM, item), self.items[env_index, item]
            latent.apparent = _categorical(self.shares[env_index], uniform(place, 0))
            latent.hard = uniform(place, 1) < self.settings[env_index, HARD]
            chances = self.truth_given_state[env_index, 1 if latent.hard else 0, latent.apparent]
            self.truth[env_index, item] = _categorical(chances, uniform(place, 2))
            for group in range(self.views.shape[2]):
                own = address(place, CROWD, group)
                chances = self.group_confusion[
                    env_index, group, self.perceive(env_index, item, own)
                ]
                self.views[env_index, item, group] = _categorical(chances, uniform(own, 2))

    def answer(self, env_index: int, item: int, worker: int, slot: int) -> tuple[int, int]:
        pair = address(address(self.keys[env_index], ANSWER, item), WORKER, worker)
        place = address(pair, ANSWER, self.asked[env_index, slot])
        self.asked[env_index, slot] += 1
        if self.sees_truth[env_index, worker]:
            seen = np.int64(self.truth[env_index, item])
        elif self.group[worker] >= 0:
            seen = np.int64(self.views[env_index, item, self.group[worker]])
        else:
            seen = np.int64(self.perceive(env_index, item, place))
        return worker, _categorical(self.confusion[env_index, worker, seen], uniform(place, 2))

    def hidden(self, env_index: int) -> dict[str, Any]:
        tables = (
            "shares",
            "truth_given_state",
            "group_confusion",
            "confusion",
            "sees_truth",
            "views",
        )
        latent = {name: self.items[name][env_index] for name in ("apparent", "hard")}
        return {name: getattr(self, name)[env_index] for name in tables} | latent


def annotator_crowd(
    source: Mix | CrowdParameters, problem: Problem, num_envs: int
) -> AnnotatorCrowd:
    """A crowd of the problem's roster: with these parameters, or drawn from a mix."""
    roster: Roster = problem.roster  # type: ignore[assignment]
    size = problem.n_classes
    group = np.array(source.group if isinstance(source, CrowdParameters) else roster.group)
    n_groups = int(group.max()) + 1
    crowd = AnnotatorCrowd(
        np.array(roster.kind),
        group,
        float(getattr(source, "hard_noise", HARD_NOISE)),
        source if isinstance(source, Mix) else NO_MIX,
        np.isnan(roster.price),
        problem.ticks_per_unit,
        np.zeros(size),
        np.zeros((num_envs, len(Population._fields))),
        np.tile(to_ticks(roster.price, problem.ticks_per_unit), (num_envs, 1)),
        np.full((num_envs, 1, len(group)), MAX_COUNT, np.int32),
        np.tile(roster.kind == EXPERT, (num_envs, 1)),
        np.zeros((num_envs, size)),
        np.zeros((num_envs, 2, size, size)),
        np.zeros((num_envs, n_groups, size, size)),
        np.zeros((num_envs, len(group), size, size)),
        np.zeros(num_envs, np.int64),
        np.zeros((num_envs, problem.n_items), LATENT),
        np.zeros((num_envs, problem.n_items, n_groups), np.int32),
        np.zeros((num_envs, problem.n_items * len(group)), np.int16),
        np.zeros((num_envs, problem.n_items), np.int32),
    )
    if isinstance(source, CrowdParameters):
        crowd.settings[:, HARD], crowd.shares[:] = source.hard, source.shares
        crowd.truth_given_state[:], crowd.confusion[:] = source.truth, source.confusion
        crowd.group_confusion[:] = source.group_confusion[:n_groups]
    return crowd
