"""The first stage on one item: exact sum-product on its tree of state, views and answers."""

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.jit import exp, inline, subroutine
from crowd_env.models.annotators.state import HARD_NOISE, MESSAGE, PRIOR, VOTE_PRIOR, VOTES, State

_SAFE_FACTORS = 8  # a product of this many likelihoods cannot underflow
_TINY = 1e-200


@inline
def normalise(values: np.ndarray, size: int) -> None:
    """Scale the first `size` values to sum to 1, and keep them above zero."""
    total = 0.0
    for k in range(size):
        total += values[k]
    scale = 1 / total
    for k in range(size):
        values[k] = values[k] * scale + _TINY


@inline
def chance(model: State, row: int, label: int, k: int) -> float:
    """That a worker answers `label`, or that a group has this view, on perceiving class `k`."""
    return model.confusion[row, label, k] / model.confusion[row, len(model.shares), k]


@inline
def _absorb(belief: np.ndarray, message: np.ndarray, shares: np.ndarray) -> None:
    """Multiply `belief`, over states, by one source's likelihood of each perceived class."""
    size, mean = len(shares), 0.0
    for k in range(size):
        mean += shares[k] * message[k]
    for k in range(size):
        belief[k] *= message[k]
        belief[size + k] *= (1 - HARD_NOISE) * message[k] + HARD_NOISE * mean


@inline
def group_likelihood(model: State, item: int, group: int, perceived: int) -> float:
    """The likelihood of a group's answers if it perceives this class, with its view summed out."""
    row, total = len(model.group) + group, 0.0
    for view in range(len(model.shares)):
        total += model.confusion[row, view, perceived] * model.evidence[item, group, view]
    return total / model.confusion[row, len(model.shares), perceived]


@inline
def _read_prior(model: State, item: int) -> bool:
    """Put the prior of the apparent class in `scratch`. Returns whether it has a prediction."""
    prior, predicted = model.scratch[PRIOR], False
    for k in range(len(model.shares)):
        prior[k] = model.shares[k]
        if len(model.predictions) > 0 and model.predictions[item, k] != 0:
            prior[k] *= exp(model.scalars[0]["sharpness"] * model.predictions[item, k])
            predicted = True
    normalise(prior, len(model.shares))
    return predicted


@inline
def _hedge(model: State, item: int, sources: int) -> None:
    """The model's probabilities and the vote's, in which a group has one vote in all."""
    size, votes, n = len(model.shares), model.scratch[VOTES], model.latest[item]
    for k in range(size):
        votes[k] = 0.0
    while n >= 0:
        worker = model.worker[n]
        if model.role[worker] != EXPERT:
            group = model.group[worker]
            votes[model.label[n]] += 1 / model.members[group] if group >= 0 else 1.0
        n = model.earlier[n]
    weight = model.scalars[0]["vote"] * (sources > 0)
    for k in range(size):
        modelled = model.posterior[item, k] + model.posterior[item, size + k]
        voted = (votes[k] + VOTE_PRIOR / size) / (sources + VOTE_PRIOR)
        model.hedged[item, k] = (1 - weight) * modelled + weight * voted


@subroutine
def read_item(model: State, item: int) -> int:
    """Infer the item's state and views, and hedge. Returns its sources, a prediction among them.

    Leaves in `scratch` the prior and the votes, and in `members` each group's answers.
    """
    shares, message, hard = model.shares, model.scratch[MESSAGE], model.scalars[0]["hard"]
    size, n_groups, predicted = len(shares), len(model.members), _read_prior(model, item)
    belief, evidence = model.posterior[item], model.evidence[item]
    for k in range(size):
        belief[k] = model.scratch[PRIOR, k] * (1 - hard)
        belief[size + k] = model.scratch[PRIOR, k] * hard
    for group in range(n_groups):
        model.members[group], evidence[group] = 0, 1.0

    sources, answers, n = 0, 0, model.latest[item]
    while n >= 0:
        worker, label = model.worker[n], model.label[n]
        group, n = model.group[worker], model.earlier[n]
        if model.role[worker] == EXPERT:
            continue
        answers += 1
        for k in range(size):
            message[k] = chance(model, worker, label, k)
        if group >= 0:
            for k in range(size):
                evidence[group, k] *= message[k]
            normalise(evidence[group], size)
            model.members[group] += 1
        else:
            _absorb(belief, message, shares)
            sources += 1
            if sources % _SAFE_FACTORS == 0:
                normalise(belief, 2 * size)
    model.checked[item] = answers + predicted > 1

    for group in range(n_groups):
        if model.members[group]:
            for k in range(size):
                message[k] = group_likelihood(model, item, group, k)
            _absorb(belief, message, shares)
            normalise(belief, 2 * size)
            sources += 1
    normalise(belief, 2 * size)
    for group in range(n_groups):
        row = len(model.group) + group
        for k in range(size):
            likelihood = group_likelihood(model, item, group, k)
            message[k] = belief[k] / (likelihood * model.confusion[row, size, k])
        for view in range(size):
            total = 0.0
            for k in range(size):
                total += message[k] * model.confusion[row, view, k]
            model.views[item, group, view] = total * evidence[group, view]
    _hedge(model, item, sources)
    return sources + predicted


@subroutine
def perceive(model: State, item: int, group: int, k: int, out: np.ndarray) -> None:
    """What the next worker answers from, if the apparent class is `k`, given the item's answers.

    That is the view of their `group`, or for -1 the class that they perceive.
    """
    size, posterior = len(model.shares), model.posterior[item]
    hard = posterior[size + k] / (posterior[k] + posterior[size + k])
    if group < 0:
        for seen in range(size):
            out[seen] = HARD_NOISE * hard * model.shares[seen]
        out[k] += 1 - HARD_NOISE * hard
        return
    row, if_hard = len(model.group) + group, model.scratch[MESSAGE]
    for view in range(size):
        astray = 0.0
        for seen in range(size):
            astray += model.shares[seen] * chance(model, row, view, seen)
        direct, evidence = chance(model, row, view, k), model.evidence[item, group, view]
        out[view] = direct * evidence
        if_hard[view] = ((1 - HARD_NOISE) * direct + HARD_NOISE * astray) * evidence
    normalise(out, size)
    normalise(if_hard, size)
    for view in range(size):
        out[view] += hard * (if_hard[view] - out[view])


@subroutine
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
