"""The first stage's parameters from the items' posteriors: expectation-maximisation with priors.

A *skill* is the chance of knowing the class, as against guessing. Strengths are in answers or
items. All items are read with the same parameters before any changes, so their order is no matter.
"""

from crowd_env.core.roster import EXPERT
from crowd_env.jit import inline, subroutine
from crowd_env.models.annotators.inference import (
    chance,
    count_item,
    group_likelihood,
    normalise,
    read_item,
)
from crowd_env.models.annotators.state import PRIOR, SIZES, VOTES, State

SKILLS = (0.6, 0.6, 1.0, 0.6, 0.75, 0.7)  # by role: person, model, expert, pool, member, group
MOST_SKILL = 0.999
ROLE_STRENGTH = 100.0  # holds a role's usual skill to `SKILLS`
SKILL_STRENGTH = 6.0  # holds a row's skill to its role's
CELL_STRENGTH = 3.0  # for each cell: holds a matrix to what its skill implies
CLASS_STRENGTH = 10.0  # for each class: holds the shares to even
ANCHOR = 0.3  # of the counts: holds matrices likewise, and shares to the vote's: classes keep names
SHARPNESS_PRECISION = 4.0  # of the normal prior, around 1, on the power of the predictions


@inline
def _record(model: State, row: int) -> tuple[float, float]:
    """A row's answers, and how many more of them are right than if they were given blindly.

    That is none for whoever always gives one class, however common.
    """
    counts, size = model.counts[row], len(model.shares)
    given = beyond = 0.0
    for k in range(size):
        said = 0.0
        for seen in range(size):
            said += counts[k, seen]
        given, beyond = given + said, beyond + counts[k, k] - said * model.shares[k]
    return given, beyond


@subroutine
def _learn_confusions(model: State) -> None:
    """Hierarchical Dawid-Skene: a matrix is held to its row's skill, and that to its role's."""
    size, spread = len(model.shares), 1.0  # what an answer that is always right gains on chance
    for k in range(size):
        spread -= model.shares[k] * model.shares[k]
    for role in range(len(SKILLS)):
        earned, heard = ROLE_STRENGTH * SKILLS[role], ROLE_STRENGTH
        for row in range(len(model.role)):
            if model.role[row] == role:
                given, beyond = _record(model, row)
                say = SKILL_STRENGTH / (given + SKILL_STRENGTH)  # a busy row is not its role
                earned, heard = earned + say * beyond / spread, heard + say * given
        for row in range(len(model.role) * (role != EXPERT)):
            if model.role[row] != role:
                continue
            given, beyond = _record(model, row)
            skill = (beyond / spread + SKILL_STRENGTH * earned / heard) / (given + SKILL_STRENGTH)
            skill = 0.0 if skill < 0 else skill if skill < MOST_SKILL else MOST_SKILL
            matrix, counts = model.confusion[row], model.counts[row]
            for k in range(size):
                prior = CELL_STRENGTH * size + ANCHOR * counts[size, k]
                for label in range(size):
                    matrix[label, k] = counts[label, k] + prior * (1 - skill) / size
                matrix[k, k] += prior * skill
                matrix[size, k] = counts[size, k] + prior


@inline
def _count_views(model: State, item: int) -> None:
    """Count the likely (perceived class, view) of each group that has answered the item."""
    size, posterior = len(model.shares), model.posterior[item]
    for group in range(len(model.members)):
        row, evidence = len(model.group) + group, model.evidence[item, group]
        for k in range(size if model.members[group] else 0):
            scale = posterior[k] / group_likelihood(model, item, group, k)
            for view in range(size):
                model.counts[row, view, k] += scale * chance(model, row, view, k) * evidence[view]
            model.counts[row, size, k] += posterior[k]


@subroutine
def sweep(model: State, n_items: int) -> None:
    """Read the first `n_items`, then learn all parameters. With no item, they are the priors."""
    size, scalars = len(model.shares), model.scalars[0]
    sizes, votes, prior = model.scratch[SIZES], model.scratch[VOTES], model.scratch[PRIOR]
    sizes[:size], model.counts[:] = CLASS_STRENGTH, 0.0
    slope, curvature = SHARPNESS_PRECISION * (1 - scalars["sharpness"]), SHARPNESS_PRECISION
    for item in range(n_items):
        if model.latest[item] < 0:
            continue
        sources = read_item(model, item)
        count_item(model, item, model.counts, 1.0)
        if sources < 2:  # one source cannot tell its own errors from the classes' shares
            continue
        _count_views(model, item)
        normalise(votes, size)
        mean = square = 0.0
        for k in range(size):
            sizes[k] += model.posterior[item, k] + model.posterior[item, size + k]
            sizes[k] += ANCHOR * votes[k]
            if len(model.predictions) > 0:  # they earn their weight by foretelling the votes
                score = model.predictions[item, k]
                slope += (votes[k] - prior[k]) * score
                mean, square = mean + prior[k] * score, square + prior[k] * score * score
        curvature += square - mean * mean
    for k in range(size):
        model.shares[k] = sizes[k]
    normalise(model.shares, size)
    scalars["sharpness"] = max(scalars["sharpness"] + slope / curvature, 0.0)  # Newton's step
    _learn_confusions(model)
