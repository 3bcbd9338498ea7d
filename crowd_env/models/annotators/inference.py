"""The posterior of one item: exact sum-product on its tree of class, state, views and answers.

An answer is read with its worker's counts from the other items alone, so that it cannot vouch for
itself (the zero-order collapsed variational update of Asuncion et al. 2009).
"""

import math

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.jit import exp, inline, log, subroutine
from crowd_env.models.annotators.state import EXPERT_ERROR, HARD_NOISE, State

# The rows of `State.scratch`.
PRIOR, TRUSTED, MESSAGE, LOGS, PREVIOUS, SIZES, WINS = range(7)
SCRATCH_ROWS = 7

_SAFE_FACTORS = 16  # a product of this many likelihoods cannot underflow
_TINY = 1e-200


@inline
def normalise(values: np.ndarray, size: int) -> None:
    """Scale the first `size` values to sum to 1, and keep them above zero."""
    total = 0.0
    for k in range(size):
        total += values[k]
    for k in range(size):
        values[k] = values[k] / total + _TINY


@inline
def expert_chance(label: int, true_class: int, n_classes: int) -> float:
    """The chance that an expert gives `label`."""
    return 1 - EXPERT_ERROR if label == true_class else EXPERT_ERROR / (n_classes - 1)


@inline
def _absorb(belief: np.ndarray, message: np.ndarray, shares: np.ndarray, weight: float) -> None:
    """Multiply `belief`, over states, by one source's likelihood of each perceived class."""
    size, mean = len(shares), 0.0
    for k in range(size):
        mean += shares[k] * message[k]
    scale = 1 / mean
    for k in range(size):
        ratio = message[k] * scale
        blurred = (1 - HARD_NOISE) * ratio + HARD_NOISE
        belief[k] *= ratio if weight == 1 else ratio**weight
        belief[size + k] *= blurred if weight == 1 else blurred**weight


@inline
def read_item(model: State, item: int) -> tuple[float, bool]:
    """Infer the item's state and views. Returns its number of sources, and if one is trusted.

    Leaves in `scratch` the prior of the apparent class, and the posterior as it was before.
    """
    shares, confusion = model.shares, model.confusion
    size, n_workers, n_groups = len(shares), len(model.group), model.views.shape[1]
    prior, message = model.scratch[PRIOR], model.scratch[MESSAGE]
    logs, previous = model.scratch[LOGS], model.scratch[PREVIOUS]
    belief, evidence, views = model.posterior[item], model.evidence[item], model.views[item]
    gold, hard = model.gold[item], model.scalars[0]["hard"]

    predicted = False
    for k in range(size):
        prior[k] = shares[k]
        if len(model.predictions) > 0 and model.predictions[item, k] != 0:
            prior[k] *= exp(model.scalars[0]["sharpness"] * model.predictions[item, k])
            predicted = True
        for group in range(n_groups):
            evidence[group, k] = 1.0
    normalise(prior, size)
    for k in range(size):
        previous[k], previous[size + k] = belief[k], belief[size + k]
        belief[k], belief[size + k] = prior[k] * (1 - hard), prior[k] * hard
        logs[k] = logs[size + k] = 0.0

    is_trusted, factors = gold >= 0, 0
    sources, from_members = 1.0 * predicted + 1.0 * is_trusted, 0.0
    n = model.latest[item]
    while n >= 0:
        worker, label, weight = model.worker[n], model.label[n], model.weight[n]
        group, n = model.group[worker], model.earlier[n]
        if model.role[worker] == EXPERT:
            is_trusted, sources = True, sources + weight
            continue
        for k in range(size):
            own = model.checked[item] * weight * (previous[k] if group < 0 else views[group, k])
            message[k] = (confusion[worker, label, k] - own) / (confusion[worker, size, k] - own)
        if group >= 0:
            for k in range(size):
                evidence[group, k] *= message[k] if weight == 1 else message[k] ** weight
            normalise(evidence[group], size)
            from_members += weight
            continue
        _absorb(belief, message, shares, weight)
        sources, factors = sources + weight, factors + 1
        if factors % _SAFE_FACTORS == 0:
            for state in range(2 * size):
                logs[state] += log(belief[state])
                belief[state] = 1.0
    model.checked[item] = sources + from_members > 1.5
    if factors >= _SAFE_FACTORS:
        top = -math.inf
        for state in range(2 * size):
            logs[state] += log(belief[state])
            top = logs[state] if logs[state] > top else top
        for state in range(2 * size):
            belief[state] = exp(logs[state] - top)

    for group in range(n_groups):
        if evidence[group, 0] + evidence[group, 1] < 2:  # a member has answered
            for k in range(size):
                message[k] = group_likelihood(model, item, group, k)
            _absorb(belief, message, shares, 1.0)
            normalise(belief, 2 * size)
            sources += 1
    if is_trusted:
        read_trusted(model, item)
        for state in range(2 * size):
            belief[state] *= trusted_likelihood(model, state)
    normalise(belief, 2 * size)

    for group in range(n_groups):
        row = n_workers + group
        for k in range(size):
            likelihood = group_likelihood(model, item, group, k)
            message[k] = belief[k] / (likelihood * confusion[row, size, k])
        for view in range(size):
            chance = 0.0
            for k in range(size):
                chance += message[k] * confusion[row, view, k]
            views[group, view] = chance * evidence[group, view]
    return sources, is_trusted


@inline
def group_likelihood(model: State, item: int, group: int, perceived: int) -> float:
    """The likelihood of a group's answers if it perceives this class, with its view summed out."""
    row, total = len(model.group) + group, 0.0
    for view in range(len(model.shares)):
        total += model.confusion[row, view, perceived] * model.evidence[item, group, view]
    return total / model.confusion[row, len(model.shares), perceived]


@inline
def read_trusted(model: State, item: int) -> None:
    """Put in `scratch` the likelihood that gold and experts give to each true class."""
    size, trusted, gold = len(model.shares), model.scratch[TRUSTED], model.gold[item]
    for k in range(size):
        trusted[k] = 1.0 if gold < 0 or gold == k else 0.0
    n = model.latest[item]
    while n >= 0 and gold < 0:
        if model.role[model.worker[n]] == EXPERT:
            for k in range(size):
                trusted[k] *= expert_chance(model.label[n], k, size) ** model.weight[n]
            normalise(trusted, size)
        n = model.earlier[n]


@inline
def trusted_likelihood(model: State, state: int) -> float:
    """The likelihood in this state of the gold and the experts' answers that `scratch` holds."""
    total = 0.0
    for k in range(len(model.shares)):
        total += model.truth[state, k] * model.scratch[TRUSTED, k]
    return total


@subroutine
def class_probabilities(model: State, item: int, out: np.ndarray) -> None:
    """Fill `out` with the posterior of the item's true class."""
    size = len(model.shares)
    read_trusted(model, item)
    for k in range(size):
        out[k] = 0.0
    for state in range(2 * size):
        scale = model.posterior[item, state] / trusted_likelihood(model, state)
        for k in range(size):
            out[k] += scale * model.truth[state, k] * model.scratch[TRUSTED, k]


@inline
def count_item(model: State, item: int, counts: np.ndarray, sign: float) -> None:
    """Add the item's answers to `counts`, by the class that each worker likely perceived."""
    size, n = len(model.shares), model.latest[item] if model.checked[item] else -1
    while n >= 0:
        worker, label, weight = model.worker[n], model.label[n], sign * model.weight[n]
        group, n = model.group[worker], model.earlier[n]
        for k in range(size if model.role[worker] != EXPERT else 0):
            seen = model.posterior[item, k] if group < 0 else model.views[item, group, k]
            counts[worker, label, k] += weight * seen
            counts[worker, size, k] += weight * seen
