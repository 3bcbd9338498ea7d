"""The model's parameters from the items' posteriors: expectation-maximisation with priors.

Strengths are in answers or items. All items are read with the same parameters before any is
changed, so their order does not matter.
"""

import numpy as np

from crowd_env.jit import inline, jit, subroutine
from crowd_env.models.annotators.inference import (
    MESSAGE,
    PREVIOUS,
    PRIOR,
    SIZES,
    TRUSTED,
    WINS,
    count_item,
    group_likelihood,
    normalise,
    read_item,
    trusted_likelihood,
)
from crowd_env.models.annotators.state import State

# By role (person, model, expert, pool, member, group): the prior chance of knowing the class, as
# against guessing. An expert's answers are not read through a learned matrix.
KNOWS = (0.6, 0.6, 1.0, 0.6, 0.75, 0.7)
N_ROLES = len(KNOWS)
MOST_ACCURATE = 0.999  # for a role as a whole
ROLE_STRENGTH = 20.0  # holds a role's accuracy to `KNOWS`, and its errors to even ones
SKILL_STRENGTH = 20.0  # holds a row's accuracy to its role's
MATRIX_STRENGTH = 8.0  # holds a row's matrix to what its accuracy and role imply
BALANCE = 20.0  # a class with this many answers has half its say in a row's balanced accuracy
EVEN_STRENGTH, VOTE_STRENGTH = 30.0, 50.0  # hold the classes' shares to even, and to the vote's
HARD, HARD_STRENGTH, MOST_HARD = 0.1, 10.0, 0.5
MISLED_IF_HARD = 0.07  # added to the prior chance that the apparent class is not the true one
MISLED_STRENGTH, TRUTH_STRENGTH = 4.0, 10.0
LEAST_DOUBT = 0.02  # added to a mean doubt, which below this rests on a few items
SHARPNESS_PRECISION = 4.0  # of the normal prior, around 1, on the power of the predictions
# A matrix is mixed with the one-coin matrix of its accuracy, at odds that grow with dependence.
LEAST_ODDS, MOST_ODDS, DEPENDENCE_AT_EVEN_ODDS = 0.2, 3.0, 0.15


@inline
def one_coin_odds(dependence: float, n_trusted: float, n_items: float) -> float:
    """How little to trust full matrices: more as errors depend, less as items are trusted."""
    ratio = dependence / DEPENDENCE_AT_EVEN_ODDS
    odds = LEAST_ODDS + ratio * ratio
    return (odds if odds < MOST_ODDS else MOST_ODDS) * (1 - n_trusted / (n_items + 1))


@inline
def trusted_weight(doubt_of_all: float, doubt_of_trusted: float) -> float:
    """What a trusted item counts for in `truth`, from the crowd's mean doubt about items.

    Items that were checked because the crowd was unsure overstate how often it is misled on others.
    """
    weight = 3 * (doubt_of_all + LEAST_DOUBT) / (doubt_of_trusted + LEAST_DOUBT) - 2
    return 0.0 if weight < 0 else weight if weight < 1 else 1.0


@inline
def _one_coin(accuracy: float, label: int, k: int, size: int) -> float:
    return accuracy if label == k else (1 - accuracy) / (size - 1)


@inline
def _record(counts: np.ndarray, row: int) -> tuple[float, float]:
    """A row's number of answers, and its accuracy: one part plain, two parts balanced.

    The first alone favours who always says the common class, the second who overuses a rare one.
    """
    size = counts.shape[2]
    given, plain, balanced, weights = 0.0, 0.0, 0.0, 1e-100
    for k in range(size):
        seen = counts[row, size, k]
        given, plain = given + seen, plain + counts[row, k, k]
        balanced += counts[row, k, k] / (seen + BALANCE)
        weights += seen / (seen + BALANCE)
    return given, (plain / (given + 1e-100) + 2 * balanced / weights) / 3


@subroutine
def _learn_confusions(model: State, odds: float) -> None:
    """Hierarchical Dawid-Skene. Each matrix is mixed, at these `odds`, with a one-coin one."""
    counts, size, n_rows = model.counts, len(model.shares), len(model.role)
    for role in range(N_ROLES):
        pooled = counts[n_rows + role]  # no one busy row can pass for its role
        right, total = ROLE_STRENGTH * (KNOWS[role] + (1 - KNOWS[role]) / size), ROLE_STRENGTH
        for row in range(n_rows):
            if model.role[row] == role:
                given, accuracy = _record(counts, row)
                say = given * SKILL_STRENGTH / (given + SKILL_STRENGTH)
                right, total = right + say * accuracy, total + say
                for k in range(size):
                    say = MATRIX_STRENGTH / (counts[row, size, k] + MATRIX_STRENGTH)
                    for label in range(size):
                        pooled[label, k] += say * counts[row, label, k]
                    pooled[size, k] += say * counts[row, size, k]
        usual = MOST_ACCURATE if right > MOST_ACCURATE * total else right / total
        for row in range(n_rows):
            if model.role[row] != role:
                continue
            given, accuracy = _record(counts, row)
            accuracy = (given * accuracy + SKILL_STRENGTH * usual) / (given + SKILL_STRENGTH)
            matrix = model.confusion[row]
            for k in range(size):
                seen, implied = counts[row, size, k], 0.0
                for label in range(size):
                    tilt = pooled[label, k] / _one_coin(usual, label, k, size)
                    tilt += ROLE_STRENGTH + odds * pooled[size, k]
                    matrix[label, k] = tilt * _one_coin(accuracy, label, k, size)
                    implied += matrix[label, k]
                for label in range(size):
                    matrix[label, k] *= MATRIX_STRENGTH / implied
                    matrix[label, k] += odds * seen * _one_coin(accuracy, label, k, size)
                    matrix[label, k] += counts[row, label, k]
                matrix[size, k] = MATRIX_STRENGTH + (odds + 1) * seen


@inline
def _count_vote(model: State, item: int) -> None:
    """Add the winner of the item's majority vote to `scratch[WINS]`. A tie is shared."""
    size, votes, top, tied = len(model.shares), model.scratch[MESSAGE], 0.0, 0
    for k in range(size):
        votes[k] = 0.0
    n = model.latest[item]
    while n >= 0:
        votes[model.label[n]] += model.weight[n]
        top = votes[model.label[n]] if votes[model.label[n]] > top else top
        n = model.earlier[n]
    for k in range(size):
        tied += votes[k] > top - 1e-9
    for k in range(size):
        model.scratch[WINS, k] += (votes[k] > top - 1e-9) / tied


@subroutine
def _learn_truth(model: State, weight: float) -> None:
    """The true class given the state, with each trusted item counted at this `weight`.

    A row's prior keeps the apparent class, or else draws one as the trusted items' classes go.
    """
    counts, size, classes = model.truth_counts, len(model.shares), model.scratch[TRUSTED]
    for k in range(size):
        classes[k] = 1.0
        for state in range(2 * size):
            counts[state, k] *= weight
            classes[k] += counts[state, k]
    normalise(classes, size)
    for hard in range(2):
        wrong = MISLED_STRENGTH * (model.scalars[0]["misled"] + hard * MISLED_IF_HARD)
        wrong_by_chance = MISLED_STRENGTH * (1 - 1 / size)
        for seen in range(size):
            for k in range(size):
                wrong += counts[hard * size + seen, k] * (k != seen)
                wrong_by_chance += counts[hard * size + seen, k] * (1 - classes[seen])
        drawn = wrong / wrong_by_chance if wrong < wrong_by_chance else 1.0
        for seen in range(size):
            state = hard * size + seen
            for k in range(size):
                prior = drawn * classes[k] + (1 - drawn) * (k == seen)
                model.truth[state, k] = counts[state, k] + TRUTH_STRENGTH * prior
            normalise(model.truth[state], size)


@inline
def _count_latent(model: State, item: int, is_trusted: bool) -> None:
    """Count the item's likely (perceived class, view) of each group, and (state, true class)."""
    size, posterior = len(model.shares), model.posterior[item]
    for group in range(model.views.shape[1]):
        row, evidence = len(model.group) + group, model.evidence[item, group]
        if evidence[0] + evidence[1] >= 2:
            continue
        for k in range(size):
            scale = posterior[k] / group_likelihood(model, item, group, k)
            for view in range(size):
                chance = model.confusion[row, view, k] / model.confusion[row, size, k]
                model.counts[row, view, k] += scale * chance * evidence[view]
            model.counts[row, size, k] += posterior[k]
    for state in range(2 * size if is_trusted else 0):
        scale = posterior[state] / trusted_likelihood(model, state)
        for k in range(size):
            chance = model.truth[state, k] * model.scratch[TRUSTED, k]
            model.truth_counts[state, k] += scale * chance


@inline
def _doubt(model: State, item: int, is_trusted: bool) -> float:
    """The chance that the likeliest apparent class is not the one, by the crowd's answers alone."""
    size, top, total = len(model.shares), 0.0, 0.0
    for k in range(size):
        chance = 0.0
        for state in range(k, 2 * size, size):
            known = trusted_likelihood(model, state) if is_trusted else 1.0
            chance += model.posterior[item, state] / known
        top, total = chance if chance > top else top, total + chance
    return 1 - top / total


@subroutine
def _sweep(model: State, n_items: int) -> float:
    size, scalars = len(model.shares), model.scalars[0]
    sizes, wins, prior = model.scratch[SIZES], model.scratch[WINS], model.scratch[PRIOR]
    for k in range(size):
        sizes[k], wins[k] = EVEN_STRENGTH / size, 0.0
        for state in range(2 * size):
            model.truth_counts[state, k] = 0.0
    for row in range(len(model.counts)):
        for label in range(size + 1):
            for k in range(size):
                model.counts[row, label, k] = 0.0
    moved, n_compared, n_trusted, n_hard = 0.0, 0.0, 0.0, 0.0
    all_doubt = trusted_doubt = 0.0
    slope, curvature = SHARPNESS_PRECISION * (1 - scalars["sharpness"]), SHARPNESS_PRECISION
    for item in range(n_items):
        sources, is_trusted = read_item(model, item)
        count_item(model, item, model.counts, 1.0)
        posterior = model.posterior[item]
        for k in range(size):
            before = model.scratch[PREVIOUS, k] + model.scratch[PREVIOUS, size + k]
            moved += abs(posterior[k] + posterior[size + k] - before)
        if sources < 1.5:  # one source cannot tell its own errors from the classes' shares
            continue
        _count_latent(model, item, is_trusted)
        _count_vote(model, item)
        n_compared, n_trusted = n_compared + 1, n_trusted + is_trusted
        doubt = _doubt(model, item, is_trusted)
        all_doubt, trusted_doubt = all_doubt + doubt, trusted_doubt + doubt * is_trusted
        mean = square = 0.0
        for k in range(size):
            sizes[k] += posterior[k] + posterior[size + k]
            n_hard += posterior[size + k]
            if len(model.predictions) > 0:
                score = model.predictions[item, k]
                slope += (posterior[k] + posterior[size + k] - prior[k]) * score
                mean, square = mean + prior[k] * score, square + prior[k] * score * score
        curvature += square - mean * mean
    odds = one_coin_odds(scalars["dependence"], n_trusted, n_compared)
    for k in range(size):
        model.shares[k] = sizes[k] + (odds + VOTE_STRENGTH / (n_compared + VOTE_STRENGTH)) * wins[k]
    normalise(model.shares, size)
    hard = (n_hard + HARD_STRENGTH * HARD) / (n_compared + HARD_STRENGTH)
    scalars["hard"] = hard if hard < MOST_HARD else MOST_HARD
    # A Newton step, which may at most halve the power.
    sharpness, least = scalars["sharpness"] + slope / curvature, scalars["sharpness"] / 2
    scalars["sharpness"] = sharpness if sharpness > least else least
    _learn_confusions(model, odds)
    weight = trusted_weight(all_doubt / (n_compared + 1e-9), trusted_doubt / (n_trusted + 1e-9))
    _learn_truth(model, weight)
    return moved / (2 * len(model.gold))


@jit
def sweep(model: State, n_items: int) -> float:
    """Read the first `n_items`, then learn all parameters. Returns the classes' mean change."""
    return _sweep(model, n_items)  # a helper counts no references, which is quicker to compile
