"""The second stage: a regression of the trusted labels on the first stage and on the answers.

With P from the first stage, and n answers of which worker j gave l_j:

    logit_k = exp(t) log P_k + b_k + w prediction_k
              + sum_j ((u_j + v_j sureness_j) [l_j = k] + B[j, l_j, k]) / sqrt(n)

It models the class given the answers, so trusted items may be chosen by their answers.
"""

import math
from typing import NamedTuple

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_env.jit import compiled, exp, inline, log, subroutine
from crowd_env.models.annotators.experts import Experts, blank_experts
from crowd_env.models.annotators.inference import chance, normalise
from crowd_env.models.annotators.state import State

# The standard deviations of the weights' normal priors, which `weights` are in units of.
SLOPE_SD, PREDICTION_SD, CLASS_SD, WORKER_SD, SURENESS_SD, CELL_SD = 0.5, 0.2, 0.3, 1.0, 0.3, 0.5
SLOPE, PREDICTION, CLASSES = range(3)  # places in `weights`. The workers' u, v and B follow.
FLOOR = 0.02  # of P, so that one surprise cannot flatten the slope
SUREST = 0.9999
MISLED = 0.04  # the weight on "anything" where a crowd meets a trusted label


@inline
def _softmax(logits: np.ndarray) -> None:
    top = -math.inf
    for k in range(len(logits)):
        top = logits[k] if logits[k] > top else top
    for k in range(len(logits)):
        logits[k] = exp(logits[k] - top)
    normalise(logits, len(logits))


@inline
def _log_first(model: State, item: int, k: int) -> float:
    return log((1 - FLOOR) * model.hedged[item, k] + FLOOR / len(model.shares))


@inline
def _sureness(model: State, answer: int) -> float:
    """The log odds of the worker's own confidence, from even odds up. 0 where they gave none."""
    own = model.confidence[answer] if len(model.confidence) else 0.5
    own = SUREST if own > SUREST else own if own > 0.5 else 0.5
    return log(own / (1 - own))


@subroutine
def _linear(model: State, item: int, weights: np.ndarray, logits: np.ndarray, back: bool) -> None:
    """The terms of the item's `logits` but the first. With `back`, the transpose: it adds to
    `weights` their gradient, given that of the logits."""
    size, count, n = len(logits), 1e-100, model.latest[item]
    for k in range(size):
        score = PREDICTION_SD * model.predictions[item, k] if len(model.predictions) else 0.0
        if back:
            weights[CLASSES + k] += CLASS_SD * logits[k]
            weights[PREDICTION] += score * logits[k]
        else:
            logits[k] = CLASS_SD * weights[CLASSES + k] + score * weights[PREDICTION]
    while n >= 0:
        count += model.weight[n] * (model.role[model.worker[n]] != EXPERT)
        n = model.earlier[n]
    n = model.latest[item]
    while n >= 0:
        if model.role[model.worker[n]] != EXPERT:
            label, scale = model.label[n], model.weight[n] / math.sqrt(count)
            own = CLASSES + size + model.worker[n] * (2 + size * size)
            cells, sure = own + 2 + label * size, SURENESS_SD * _sureness(model, n)
            if back:
                weights[own] += scale * WORKER_SD * logits[label]
                weights[own + 1] += scale * sure * logits[label]
                for k in range(size):
                    weights[cells + k] += scale * CELL_SD * logits[k]
            else:
                logits[label] += scale * (WORKER_SD * weights[own] + sure * weights[own + 1])
                for k in range(size):
                    logits[k] += scale * CELL_SD * weights[cells + k]
        n = model.earlier[n]


@compiled
class Correction(NamedTuple):
    """Tables over trusted items follow `items`."""

    gold: np.ndarray
    """Per item, or -1."""
    items: np.ndarray
    """The trusted items that teach. `count` has their number."""
    count: np.ndarray  # type: ignore[assignment]
    taught: np.ndarray
    """Per class: whether the trusted items teach about it."""
    experts: Experts
    weights: np.ndarray
    gradient: np.ndarray
    direction: np.ndarray
    likelihood: np.ndarray
    """Of each class, by the trusted labels."""
    first: np.ndarray
    """log P."""
    linear: np.ndarray
    """The other terms of the logits, at `weights`."""
    change: np.ndarray
    """Those terms at `direction`."""
    fitted: np.ndarray

    def reset(self) -> None:
        self.count[0], self.weights[:] = 0, 0.0

    def read_trusted(self, model: State, item: int, out: np.ndarray) -> bool:
        """Multiply `out` by the likelihood of gold and experts. Returns whether there are any."""
        gold, n = self.gold[item], model.latest[item]
        for k in range(len(out) * (gold >= 0)):
            out[k] = 1.0 * (k == gold)
        found = gold >= 0
        while n >= 0 and gold < 0:
            if model.role[model.worker[n]] == EXPERT:
                for k in range(len(out)):
                    out[k] *= chance(model, model.worker[n], model.label[n], k) ** model.weight[n]
                normalise(out, len(out))
                found = True
            n = model.earlier[n]
        return found

    @subroutine
    def probabilities(self, model: State, item: int, is_trusted: bool, out: np.ndarray) -> None:
        """Of the item's true class. With no trusted item they are the first stage's."""
        if self.count[0] == 0:
            for k in range(len(out)):
                out[k] = model.hedged[item, k]
        else:
            _linear(model, item, self.weights, out, False)
            slope = exp(SLOPE_SD * self.weights[SLOPE])
            for k in range(len(out)):
                out[k] += slope * _log_first(model, item, k)
            _softmax(out)
        if is_trusted:  # no crowd is sure enough to overrule an expert who is in good standing
            for k in range(len(out)):
                out[k] += MISLED * (1 / len(out) - out[k])
            self.read_trusted(model, item, out)

    @subroutine
    def loss(self, step: float) -> float:
        """Less the log posterior, a `step` along `direction`. It leaves the `fitted` classes."""
        slope, total = exp(SLOPE_SD * (self.weights[SLOPE] + step * self.direction[SLOPE])), 0.0
        for n in range(len(self.weights)):
            weight = self.weights[n] + step * self.direction[n]
            total += weight * weight / 2
        for n in range(self.count[0]):
            fitted, joint = self.fitted[n], 0.0
            for k in range(len(fitted)):
                logit = slope * self.first[n, k] + self.linear[n, k] + step * self.change[n, k]
                fitted[k] = logit if self.taught[k] else -math.inf
            _softmax(fitted)
            for k in range(len(fitted)):
                joint += fitted[k] * self.likelihood[n, k]
            total -= log(joint)
        return total

    def find_gradient(self, model: State) -> float:
        """Returns its squared length."""
        slope, length = SLOPE_SD * exp(SLOPE_SD * self.weights[SLOPE]), 0.0
        for n in range(len(self.weights)):
            self.gradient[n] = self.weights[n]
        for n in range(self.count[0]):
            residual = self.change[n]
            for k in range(len(residual)):
                residual[k] = self.fitted[n, k] * self.likelihood[n, k]
            normalise(residual, len(residual))
            for k in range(len(residual)):
                residual[k] = self.fitted[n, k] - residual[k]
                self.gradient[SLOPE] += slope * self.first[n, k] * residual[k]
            _linear(model, self.items[n], self.gradient, residual, True)
        for n in range(len(self.weights)):
            length += self.gradient[n] * self.gradient[n]
        return length

    def newton_step(self, model: State) -> float:
        """To the least loss along `direction`, by the Gauss-Newton curvature."""
        turn = SLOPE_SD * exp(SLOPE_SD * self.weights[SLOPE]) * self.direction[SLOPE]
        descent, curvature = 0.0, 1e-100
        for n in range(len(self.weights)):
            descent -= self.gradient[n] * self.direction[n]
            curvature += self.direction[n] * self.direction[n]
        for n in range(self.count[0]):
            _linear(model, self.items[n], self.direction, self.change[n], False)
            mean = square = 0.0
            for k in range(len(self.taught)):
                move = self.change[n, k] + turn * self.first[n, k]
                mean += self.fitted[n, k] * move
                square += self.fitted[n, k] * move * move
            curvature += square - mean * mean
        return descent / curvature

    @subroutine
    def learn(self, model: State, iterations: int) -> float:
        """Conjugate gradients (Fletcher and Reeves 1964) from the present weights.

        Each step is halved until the loss falls. Returns the last loss.
        """
        self.experts.learn(model, self.items, self.count[0], self.gold)
        if self.count[0] == 0:
            return 0.0
        for n in range(self.count[0]):
            item = self.items[n]
            _linear(model, item, self.weights, self.linear[n], False)
            for k in range(len(self.taught)):
                self.first[n, k], self.likelihood[n, k] = _log_first(model, item, k), 1.0
            self.read_trusted(model, item, self.likelihood[n])
        loss, length = self.loss(0.0), math.inf
        for iteration in range(iterations):
            previous, length = length, self.find_gradient(model)
            if length < 1e-3:
                break
            kept = length / previous if iteration % 10 else 0.0
            for n in range(len(self.weights)):
                self.direction[n] = kept * self.direction[n] - self.gradient[n]
            step, before = 2 * self.newton_step(model), loss
            for _ in range(30):
                step /= 2
                loss = self.loss(step)
                if loss <= before:
                    break
            for n in range(len(self.weights)):
                self.weights[n] += step * self.direction[n]
            for n in range(self.count[0]):
                for k in range(len(self.taught)):
                    self.linear[n, k] += step * self.change[n, k]
        return loss


def blank_correction(model: State, gold: np.ndarray, most_trusted: int) -> Correction:
    """Room for so many trusted items."""
    size = len(model.shares)
    n_weights = CLASSES + size + len(model.group) * (2 + size * size) if most_trusted else 0
    return Correction(
        np.array(gold, np.int64),
        np.zeros(most_trusted, np.int64),
        np.zeros(1, np.int64),
        np.ones(size, np.bool_),
        blank_experts(model),
        *(np.zeros(n_weights) for _ in range(3)),
        *(np.zeros((most_trusted, size)) for _ in range(5)),
    )
