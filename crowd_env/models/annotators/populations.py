"""The market's presets: distributions from which each episode draws a crowd.

docs/environments/crowd-market.md has the source of their figures. A *skill* is the chance of
knowing the class; otherwise one guesses, by a bias of one's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, KINDS, MODEL, PERSON, Roster, people


class Population(NamedTuple):
    """Each field is a range, from which an episode draws its own value."""

    balance: tuple[float, float] = (12.0, 12.0)
    """The Dirichlet concentration of each class's share. Less is more lopsided."""
    hard: tuple[float, float] = (0.1, 0.1)
    misled: tuple[float, float] = (0.04, 0.04)
    """The chance that a clear item is not of its apparent class."""
    misled_if_hard: tuple[float, float] = (0.22, 0.22)
    spammers: tuple[float, float] = (0.12, 0.12)
    """The share of people with no skill."""
    person_skill: tuple[float, float] = (0.62, 0.62)
    """The mean of the others'."""
    group_skill: tuple[float, float] = (0.6, 0.6)
    member_skill: tuple[float, float] = (0.83, 0.83)
    """In reporting the group's view. More is more shared errors."""
    evenness: tuple[float, float] = (2.0, 2.0)
    """The Dirichlet concentration of a guess. Less is more biased."""
    shift: tuple[float, float] = (0.0, 0.0)
    """The chance that a group's view moves to the next class. Each episode draws the direction."""
    discerning: tuple[float, float] = (0.0, 0.0)
    """The share of models who see the true class, whatever misleads the others."""


DISCERNING_SKILL = 0.75
SKILL_STRENGTH, GROUP_STRENGTH, MEMBER_STRENGTH = 5.0, 10.0, 15.0  # a + b of the skills' Betas
PRICES = {PERSON: 1.0, MODEL: 0.05, EXPERT: 10.0}
DRAWN_PRICES = {MODEL: (0.01, 0.5), EXPERT: (3.0, 20.0)}  # log-uniform, where none is fixed


class Preset(NamedTuple):
    people: int
    groups: tuple[int, ...]
    """The number of models in each."""
    experts: int
    populations: tuple[Population, ...]
    """Each episode draws one."""
    draws_prices: bool = False


PRESETS = {
    "people": Preset(12, (), 0, (Population(),)),
    "judges": Preset(0, (3, 3, 3), 1, (Population(misled=(0.12, 0.12)),)),
    "mixed": Preset(8, (3, 3), 1, (Population(),)),
    "random": Preset(
        8,
        (3, 3),
        1,
        (
            Population(
                balance=(1.5, 12.0),
                hard=(0.0, 0.25),
                misled=(0.0, 0.16),
                misled_if_hard=(0.1, 0.35),
                spammers=(0.0, 0.3),
                person_skill=(0.4, 0.85),
                group_skill=(0.35, 0.85),
                member_skill=(0.6, 0.97),
                evenness=(0.5, 4.0),
            ),
        ),
        draws_prices=True,
    ),
    "biased": Preset(
        0,
        (3, 3, 3),
        1,
        (
            Population(group_skill=(0.7, 0.9), shift=(0.5, 0.9)),
            Population(
                misled=(0.4, 0.6),
                misled_if_hard=(0.4, 0.6),
                group_skill=(0.7, 0.9),
                discerning=(0.15, 0.35),
            ),
        ),
    ),
}


class Mix(NamedTuple):
    """The populations of some presets. Each table has a row for each."""

    chances: np.ndarray
    ranges: np.ndarray
    members: np.ndarray
    """Whether each worker is in the population's preset."""
    prices: np.ndarray
    """Each worker's lowest and highest."""


def union_of(presets: Sequence[Preset]) -> tuple[list[str], Roster, np.ndarray]:
    """The ids and the roster of all their workers, and for each preset whether it has them."""
    n_groups = max(len(preset.groups) for preset in presets)
    sizes = np.array(
        [
            (each.people, *each.groups, *[0] * (n_groups - len(each.groups)), each.experts)
            for each in presets
        ]
    )
    most = sizes.max(axis=0)
    block = np.repeat(np.arange(len(most)), most)
    members = np.concatenate([np.arange(size) for size in most]) < sizes[:, block]
    kind = np.array([PERSON, *[MODEL] * n_groups, EXPERT])[block]
    ids = [f"{KINDS[each]}-{n}" for each in np.unique(kind) for n in range(np.sum(kind == each))]
    group = np.where(kind == MODEL, block - 1, -1)
    return ids, people(len(ids))._replace(kind=kind, group=group), members


def usual_prices(roster: Roster, draws: bool) -> np.ndarray:
    """Each worker's lowest and highest price: the roster's, or else that of their kind."""
    usual = np.array([[PRICES.get(kind, PRICES[PERSON])] * 2 for kind in range(len(KINDS))])
    if draws:
        usual[list(DRAWN_PRICES)] = list(DRAWN_PRICES.values())
    return np.where(np.isnan(roster.price)[:, None], usual[roster.kind], roster.price[:, None])


def mix_of(presets: Sequence[Preset], members: np.ndarray, roster: Roster) -> Mix:
    counts = np.array([len(preset.populations) for preset in presets])
    owner = np.repeat(np.arange(len(presets)), counts)
    ranges = np.array([each for preset in presets for each in preset.populations])
    prices = np.array([usual_prices(roster, preset.draws_prices) for preset in presets])
    return Mix(1 / (len(presets) * counts[owner]), ranges, members[owner], prices[owner])
