"""Everything that decides a training run."""

import dataclasses
import json
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import crowd_policies
from crowd_agents.features.beliefs import kinds_of, scaled_size
from crowd_agents.features.layout import WIDTH
from crowd_env.checks import MAX_CELLS, number, whole, within_limit
from crowd_env.core.problem import Problem
from crowd_env.core.registry import DEFAULT_ID, ENVIRONMENTS, known_id
from crowd_env.errors import InputError, unknown
from crowd_env.interface.imports import import_object
from crowd_env.interface.sources import is_plain, leaves_open, make_env
from crowd_policies import needs
from crowd_policies.runtime import track

_COMMON = {"n_envs": 1024, "n_steps": 16, "batch_size": 2048, "epochs": 2, "gamma": 0.98}
_COMMON |= {"learning_rate": 0.003, "gae_lambda": 0.6, "entropy": 0.005}
RECIPES: dict[tuple[str, str], dict[str, Any]] = {
    ("ppo", "shared"): _COMMON | {"hidden": 32, "learning_rate": 0.005},
    ("ppo", "mlp"): _COMMON | {"hidden": 64},
    ("a2c", "shared"): _COMMON
    | {"hidden": 32, "n_envs": 256, "n_steps": 8, "learning_rate": 0.005},
    ("a2c", "mlp"): _COMMON | {"hidden": 64, "n_envs": 256, "n_steps": 8},
    ("dqn", "mlp"): _COMMON
    | {"hidden": 64, "n_envs": 64, "n_steps": 2, "batch_size": 256, "epochs": 1}
    | {"learning_rate": 0.001, "gamma": 0.9},
    ("ppo", "graph"): _COMMON | {"hidden": 12, "n_envs": 64, "learning_rate": 0.002, "entropy": 0},
    ("es", "graph"): _COMMON | {"hidden": 12, "n_envs": 96, "learning_rate": 0.02},
}
DEFAULT_NETS = {"dqn": "mlp", "es": "graph"}
# Discounting steps would pay for haste, since a cheap label is a step too.
IN_A_MARKET = {"gamma": 1.0, "gae_lambda": 0.8}
TWO_HEADS = {"n_envs": 256, "n_steps": 32, "entropy": 0.003}
ADAM: dict[str, Any] = {"fused": True, "betas": (0.9, 0.99)}
MINIBATCHES = 8  # in a pass of PPO over a rollout
ROLLOUT_CELLS = 2**25  # numbers in a rollout of the default size


@dataclass(frozen=True)
class Settings:
    """A training run. What is left at None is chosen to suit the rest, and saved as chosen."""

    env_id: str = DEFAULT_ID
    """An id, or `module:attribute` of an id or of a function that returns an environment."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """JSON values. Without `budget`, episodes draw theirs from a wide range."""
    steps: int = 2_000_000
    seed: int = 0
    algo: str = "ppo"
    net: str | None = None
    hidden: int | None = None
    n_envs: int | None = None
    """For `es`, the pairs of episodes between updates."""
    n_steps: int | None = None
    """Steps of each sub-environment between updates."""
    batch_size: int | None = None
    epochs: int | None = None
    """Passes over a rollout for PPO, and gradient steps after it for DQN."""
    learning_rate: float | None = None
    """At the start. It falls in a line to the last step."""
    gamma: float | None = None
    gae_lambda: float | None = None
    entropy: float | None = None
    validate_every: int | None = None
    """Steps between validations. Each one also writes a checkpoint."""
    validation_episodes: int | None = None
    imitate: str = ""
    """The policy that a graph network starts from: a name, or `module:attribute` of a factory."""
    imitation_states: int = 6000
    mix: list[dict[str, Any]] = field(default_factory=list)
    """Changes to `env_kwargs`, each of which gets an equal share of the episodes."""
    label_smoothing: float = 0.3
    """In imitation, the weight of all open actions beside the expert's. At 0, a deterministic
    expert drives the logits so far apart that later training seldom tries what it never does."""
    noise: float = 1.0
    """For `es`: how far a perturbation moves the logits, in root mean square."""
    directions: int = 24
    """For `es`: the effective dimension of the perturbations."""
    track: bool = False
    """Keep to the learners' track: its distribution, its validation, and no step past `steps`."""

    def __post_init__(self) -> None:
        if not isinstance(self.env_id, str):
            raise InputError(
                "env_id is saved with the run, so name a function as module:attribute."
            )
        object.__setattr__(self, "env_id", self.env_id.removeprefix("crowd_env:"))
        if ":" not in self.env_id and known_id(self.env_id) in ENVIRONMENTS:
            kinds_of(make_env(self.env_id, {}).problem)
        if self.algo not in (algos := ["ppo", "a2c", "dqn", "es"]):
            raise unknown("algorithm", self.algo, algos)
        if not isinstance(self.track, bool):
            raise InputError(f"track must be true or false, not {self.track!r}.")
        self._check_network()
        smoothing = number("label_smoothing", self.label_smoothing, 0, 1)
        object.__setattr__(self, "label_smoothing", smoothing)
        object.__setattr__(self, "noise", number("noise", self.noise, 0, 100, "(]"))
        for name, (low, high) in _WHOLE.items():
            if (value := getattr(self, name)) is not None or name in _NEVER_NONE:
                object.__setattr__(self, name, whole(name, value, low, high))
        for name, ends in _SHARES.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, number(name, value, 0, 1, ends))
        try:
            object.__setattr__(self, "env_kwargs", {**json.loads(json.dumps(self.env_kwargs))})
            object.__setattr__(self, "mix", [{**own} for own in json.loads(json.dumps(self.mix))])
        except TypeError:
            raise InputError(
                "env_kwargs must be a dict of JSON values, and mix a list of such, since they are "
                "saved with the run. Give a data set by its name or folder, and an array as a list."
            ) from None

    def _check_network(self) -> None:
        if self.net not in (None, *(nets := ["shared", "mlp", "graph"])):
            raise unknown("network", self.net, nets)
        if not isinstance(self.imitate, str):
            raise InputError(
                "imitate is saved with the run, so name a factory as module:attribute."
            )
        if self.imitate and self.net not in (None, "graph"):
            raise InputError("Only the graph network imitates. Use --net graph.")
        net = "graph" if self.imitate else self.net
        if net and (self.algo, net) not in RECIPES:
            if self.algo == "dqn":
                raise InputError("dqn trains the MLP only. Use --net mlp, or --algo ppo.")
            others = " or ".join(algo for algo, own in RECIPES if own == net)
            raise InputError(f"{self.algo} does not train --net {net}. Use --algo {others}.")
        if self.mix and (net == "mlp" or self.algo == "dqn"):
            raise InputError("An MLP fits one size, and so trains on no mix. Use --net shared.")


_WHOLE: dict[str, tuple[int, int | None]] = {
    "steps": (1, None),
    "seed": (0, None),
    "hidden": (1, 4096),
    "n_envs": (1, None),
    "n_steps": (2, None),
    "batch_size": (2, None),
    "epochs": (1, None),
    "validate_every": (1, None),
    "validation_episodes": (1, 1_000_000),
    "imitation_states": (1, 200_000),
    "directions": (1, None),
}
_NEVER_NONE = ("steps", "seed", "imitation_states", "directions")
_SHARES = {"learning_rate": "(]", "gamma": "[]", "gae_lambda": "[]", "entropy": "[]"}


def changed(settings: Settings, changes: dict[str, Any]) -> Settings:
    """`settings` with `changes`, and the nearest name suggested for an unknown one."""
    known = [each.name for each in dataclasses.fields(Settings)]
    for name in changes:
        if name not in known:
            raise unknown("setting", name, known)
    return dataclasses.replace(settings, **changes)


def make_problem(settings: Settings) -> Problem:
    env = make_env(settings.env_id, settings.env_kwargs)
    if not is_plain(env) and not np.array_equal(env.reset(seed=0)[0], env.unwrapped.observation()):
        raise InputError(
            f"A wrapper of {settings.env_id} changes the observation, which the networks scale for "
            "themselves. Leave it out, or give crowd_agents.make_vec_env to a stock policy."
        )
    return env.unwrapped.problem


def variants(settings: Settings) -> list[dict[str, Any]]:
    """The arguments of each environment that the run trains on."""
    return [settings.env_kwargs | changes for changes in settings.mix or [{}]]


def make_expert(name: str, problem: Problem) -> Any:
    return crowd_policies.make(import_object(name, "policy") if ":" in name else name, problem)


def _check_graph(settings: Any) -> None:
    """Refuse what would otherwise fail once the run is under way."""
    within_limit("The graph network's hidden layer", settings.hidden, 128)
    for arguments in variants(settings):
        env = make_env(settings.env_id, arguments)
        if settings.imitate:
            make_expert(settings.imitate, env.unwrapped.problem)
        if settings.algo == "es" and not (is_plain(env) and env.unwrapped.crowd_spec.has_truth):
            raise InputError(
                "es scores whole episodes by their truth, so it needs gold labels and cannot see "
                "a wrapper's rewards. Use --algo ppo."
            )
    if settings.algo == "ppo":
        problem = make_problem(settings)
        history = settings.n_envs * settings.n_steps * problem.most_labels * 3
        within_limit("The size of a rollout's histories, in numbers,", history, MAX_CELLS // 10)
        inputs = settings.batch_size * _open_actions(problem) * WIDTH
        within_limit("The size of a minibatch's inputs, in numbers,", inputs, MAX_CELLS)


def _open_actions(problem: Problem) -> int:
    return len(problem.capacity.actions) if problem.capacity else problem.n_actions


def row_size(problem: Problem) -> int:
    """The most numbers that one step takes in any table."""
    return max(problem.observation_size, problem.n_actions, scaled_size(problem))


def _budgets(problem: Problem) -> list[int]:
    low, high = (
        each * problem.n_items for each in ((1, 5) if needs.features(problem) else (2, 12))
    )
    if problem.replay and problem.capacity:  # buying every label leaves nothing to choose
        recorded = int(problem.capacity.counts.sum())
        low, high = max(1, min(low, recorded // 5)), max(1, min(high, recorded * 3 // 5))
    return [low, high]


def _filled(settings: Settings, defaults: dict[str, Any]) -> Any:
    return changed(settings, {k: v for k, v in defaults.items() if getattr(settings, k) is None})


def _on_track(settings: Settings) -> Settings:
    """Left to itself, a graph network meets the whole mix, and any other the track's own cell."""
    if settings.env_id not in (DEFAULT_ID, track.ENV_ID):
        raise InputError(f"The track is of {track.ENV_ID}, not {settings.env_id}. Leave out --env.")
    settings = changed(settings, {"env_id": track.ENV_ID})
    if settings.net == "graph" and not (settings.mix or settings.env_kwargs):
        settings = changed(settings, {"mix": track.MIX})
    elif not settings.mix:
        settings = changed(settings, {"env_kwargs": track.ARGUMENTS | settings.env_kwargs})
    for arguments in variants(settings):
        if {name: own for name, own in arguments.items() if name != "reward"} not in track.MIX:
            raise InputError(
                f"The track's distribution has no {json.dumps(arguments)}. Train on parts of "
                "crowd_policies.runtime.track.MIX, or leave out --track."
            )
    return settings


def completed(settings: Settings) -> Any:
    """`settings` with nothing left at None."""
    net = settings.net or DEFAULT_NETS.get(settings.algo, "graph" if settings.imitate else "shared")
    settings = changed(settings, {"net": net})
    settings = _on_track(settings) if settings.track else settings
    problem = make_problem(settings)
    # With features, a label's worth shows at once, in all the items that it moves. In a market,
    # the luck of answers and of refits would drown it.
    immediate = needs.features(problem)
    reward = "expected" if immediate or (problem.priced and settings.algo != "es") else "gain"
    arguments = {"budget": _budgets(problem), "reward": reward}
    arguments = {
        name: value for name, value in arguments.items() if leaves_open(settings.env_id, name)
    }
    if problem.priced:  # the range of labels does not carry over to money
        arguments.pop("budget", None)
    settings = changed(settings, {"env_kwargs": arguments | settings.env_kwargs})
    problem = make_problem(settings)
    recipe: dict[str, Any] = dict(RECIPES[settings.algo, net])
    if immediate:
        recipe["gamma"] = 0.9
    if problem.priced:
        recipe |= IN_A_MARKET | (TWO_HEADS if (settings.algo, net) == ("ppo", "shared") else {})
    short = max(settings.steps // 100, min(settings.steps, 1024))  # a short run needs updates too
    widest = row_size(problem)
    if net == "graph":
        widest = max(
            widest, _open_actions(problem) * WIDTH // MINIBATCHES, 3 * problem.most_labels * 2
        )
    rows = min(ROLLOUT_CELLS // widest, short)
    recipe["n_steps"] = settings.n_steps or max(2, min(recipe["n_steps"], rows))
    recipe["n_envs"] = settings.n_envs or max(1, min(recipe["n_envs"], rows // recipe["n_steps"]))
    rollout = recipe["n_envs"] * recipe["n_steps"]
    within_limit("The size of a rollout, in numbers,", rollout * row_size(problem), MAX_CELLS)
    if settings.algo == "ppo":
        recipe["batch_size"] = recipe["n_steps"] * -(-recipe["n_envs"] // MINIBATCHES)
    every = settings.validate_every or min(max(settings.steps // 10, rollout), 2_000_000)
    length = problem.most_labels if problem.priced else problem.budget
    length *= 10 if net == "graph" or problem.priced else 2  # of the steps that an episode is worth
    episodes = min(max(every // length, 8 if problem.replay else 64), 4096)
    full = _filled(settings, recipe | {"validate_every": every, "validation_episodes": episodes})
    if net == "mlp":
        within_limit("The size of an MLP's layer", full.hidden * row_size(problem), MAX_CELLS // 10)
    if net == "graph":
        _check_graph(full)
    if problem.priced and not problem.cost_weight and full.gamma < 1 and full.algo != "es":
        warnings.warn(
            f"gamma={full.gamma:g} pays the agent for haste: a cheap label is a step too, and "
            "money has no worth of its own here. Use gamma=1, or --set cost_weight=0.06.",
            stacklevel=3,
        )
    return full
