"""The market's presets: distributions from which each episode draws a crowd.

Their figures lie within those of the annotator model fitted to public sets, with the truth. A
*skill* is the chance of knowing the class; otherwise one guesses, by a bias of one's own.
"""

from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT, MODEL, PERSON, Roster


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


SKILL_STRENGTH, GROUP_STRENGTH, MEMBER_STRENGTH = 5.0, 10.0, 15.0  # a + b of the skills' Betas
PRICES = {PERSON: 1.0, MODEL: 0.05, EXPERT: 10.0}
DRAWN_PRICES = {MODEL: (0.01, 0.5), EXPERT: (3.0, 20.0)}  # log-uniform, where none is fixed


class Preset(NamedTuple):
    people: int
    groups: tuple[int, ...]
    """The number of models in each."""
    experts: int
    population: Population
    draws_prices: bool = False

    def roster(self) -> tuple[list[str], Roster]:
        """The workers' ids, and their roster."""
        counts = {"person": self.people, "model": sum(self.groups), "expert": self.experts}
        ids = [f"{kind}-{n}" for kind, count in counts.items() for n in range(count)]
        kind = np.repeat([PERSON, MODEL, EXPERT], list(counts.values()))
        group = np.full(len(ids), -1)
        group[kind == MODEL] = np.repeat(np.arange(len(self.groups)), self.groups)
        return ids, Roster(kind, group, np.full(len(ids), np.nan), np.full(len(ids), -1))


PRESETS = {
    "people": Preset(12, (), 0, Population()),
    "judges": Preset(0, (3, 3, 3), 1, Population(misled=(0.12, 0.12))),
    "mixed": Preset(8, (3, 3), 1, Population()),
    "random": Preset(
        8,
        (3, 3),
        1,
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
        draws_prices=True,
    ),
}
