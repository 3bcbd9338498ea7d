"""What a network sees: a few numbers of order one for each item and worker, from the belief alone.

They do not depend on the number of items, workers, classes or features, nor on which class leads.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from torch import Tensor

from crowd_env.core.problem import Problem, problem_of
from crowd_env.errors import InputError

TINY = 1e-12


def _contest(a: Tensor, b: Tensor) -> list[Tensor]:
    """How far apart two counts are: in standard deviations, in labels, and whether at all."""
    gap = (a - b).abs()
    z = gap * (a + b).rsqrt()
    return [2 * z.clamp(max=8) - 2, 2 * gap.log1p() - 2, 2 / (1 + gap) - 1]


def _evidence(n: Tensor) -> list[Tensor]:
    return [n.log() - 2, 8 / (1 + n) - 1]


def coin_inputs(states: Tensor) -> Tensor:
    a, b = states.clamp(min=TINY).unbind(-1)
    return torch.stack([*_evidence(a + b), *_contest(a, b)], -1)


def worker_inputs(states: Tensor) -> Tensor:
    """How much a worker's answer tells, and how well that is known."""
    c, d = states.clamp(min=TINY).unbind(-1)
    n = c + d
    edge, spread = (c - d).abs() / n, (c / n * d / n / (n + 1)).sqrt()
    return torch.stack([8 * edge - 5, 20 * spread - 2, (n.log() - 2).clamp(max=3)], -1)


def class_inputs(alpha: Tensor) -> Tensor:
    """The leader against the two classes behind it."""
    alpha = alpha.clamp(min=TINY)
    ranked = torch.nn.functional.pad(alpha, (0, 1)).topk(3).values
    first, second, third = ranked.unbind(-1)
    share = 4 * (first + second) / alpha.sum(-1) - 3
    contests = [*_contest(first, second), *_contest(first, third)]
    return torch.stack([*_evidence(first + second), *contests, share], -1)


def feature_states(parts: Any) -> Tensor:
    """Each item's mean, variance, squared length, and likeness to the uncertain items."""
    length = parts.features.square().sum(-1)
    directions = parts.features * (length + TINY).rsqrt().unsqueeze(-1)
    uncertainty = 1 / (1 + parts.mean.square() / (parts.variance + TINY)).square() + TINY
    weighted = directions * (uncertainty / uncertainty.sum(-1, keepdim=True)).unsqueeze(-1)
    if directions.shape[-1] <= directions.shape[-2]:
        likeness = (directions @ (weighted.mT @ directions) * directions).sum(-1)
    else:
        likeness = (directions @ weighted.mT * (directions @ directions.mT)).sum(-1)
    return torch.stack([parts.mean, parts.variance, length, likeness], -1)


def feature_inputs(states: Tensor) -> Tensor:
    mean, variance, length, likeness = states.unbind(-1)
    size, variance = mean.abs(), variance + TINY
    unknown, z = variance / (length + TINY), size * variance.rsqrt()
    logs = [variance.log(), unknown.log() + 2, 2 * (likeness + TINY).log() + 3]
    scaled = [2 * z.log1p() - 2, 2 * size.log1p() - 1, *logs]
    return torch.stack(scaled, -1).clamp(-8, 8)


def budget_inputs(remaining: Tensor, n_items: int) -> Tensor:
    return torch.stack([(remaining / n_items).log1p() - 1, 2 * (1 + remaining).rsqrt()], -1)


class Kind(NamedTuple):
    """Items or workers: how to read their states from an observation's parts, and scale them."""

    states: Callable[[Any], Tensor]
    inputs: Callable[[Tensor], Tensor]
    width: int
    independent: bool = True
    """Whether an answer changes the state of one of them only."""


COIN = Kind(lambda parts: torch.stack([parts.a, parts.b], -1), coin_inputs, 5)
WORKER = Kind(lambda parts: torch.stack([parts.c, parts.d], -1), worker_inputs, 3)
# By the names of the parts of an observation.
KINDS = {
    ("a", "b"): {"items": COIN},
    ("a", "b", "c", "d"): {"items": COIN, "workers": WORKER},
    ("alpha",): {"items": Kind(lambda parts: parts.alpha, class_inputs, 9)},
    ("mean", "variance", "features"): {
        "items": Kind(feature_states, feature_inputs, 5, independent=False)
    },
}


def symmetric_log(states: Tensor) -> Tensor:
    return states.sign() * states.abs().log1p()


def _side_by_side(shapes: dict[str, tuple[int, ...]], count: int, parts: Any) -> Tensor:
    batch = parts.remaining.shape
    rows = [parts[name].reshape(*batch, count, -1) for name in shapes]
    return torch.cat(rows or [parts.remaining.new_zeros(*batch, count, 1)], -1)


def _generic(problem: Problem, count: int) -> Kind:
    """For a user's belief: all parts of the observation that have `count` rows, as they are."""
    shapes = {name: shape for name, shape in problem.layout.items() if shape[:1] == (count,)}
    width = max(sum(math.prod(shape[1:]) for shape in shapes.values()), 1)
    return Kind(partial(_side_by_side, shapes, count), symmetric_log, width, independent=False)


def check_single_requests(problem: Problem) -> None:
    if problem.picks_batches:
        raise InputError(
            f"The networks choose one request at a time. For {problem.env_id}, give "
            "crowd_agents.make_vec_env to a stock Stable-Baselines3 policy."
        )


def kinds_of(problem: Problem) -> dict[str, Kind]:
    check_single_requests(problem)
    known = KINDS.get(tuple(problem.layout), {"items": _generic(problem, problem.n_items)})
    if problem.picks_workers and "workers" not in known:
        return known | {"workers": _generic(problem, problem.n_workers)}
    return known


def scaled_size(problem: Problem) -> int:
    counts = {"items": problem.n_items, "workers": problem.n_workers}
    return sum(counts[name] * kind.width for name, kind in kinds_of(problem).items()) + 2


def scale_observation(problem: Problem, obs: Any) -> Any:
    """The inputs of every item, then of every worker, then two for the remaining budget.

    `obs` is an array or a tensor, one observation or a batch, and so is the result.
    """
    if not isinstance(obs, Tensor):
        return scale_observation(problem, torch.tensor(obs, dtype=torch.float32)).numpy()
    parts = problem.unpack(obs)
    each = [kind.inputs(kind.states(parts)) for kind in kinds_of(problem).values()]
    budget = budget_inputs(parts.remaining, problem.n_items)
    return torch.cat([*(inputs.flatten(-2) for inputs in each), budget], -1)


class ScaleObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Gives any network the inputs of the shared one, as a flat vector."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.problem = problem_of(env)
        shape = (scaled_size(self.problem),)
        self.observation_space = gymnasium.spaces.Box(-128, 128, shape, np.float32)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return scale_observation(self.problem, observation)
