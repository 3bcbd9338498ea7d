"""States of played episodes, each with the inputs of a sample of its open actions."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crowd_agents.features.layout import WIDTH
from crowd_agents.features.summary import describe
from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.networks.graph_kernel import graph_agent
from crowd_agents.settings import make_expert, variants
from crowd_env.errors import InputError
from crowd_policies.runtime.task import Task

CANDIDATES = 48  # actions kept of a state
STATES_PER_EPISODE = 40
BY_PRICE = 0.6  # the share of states that are sampled by the money spent in them, not evenly
MOST_ENVS = 32
_GOES_ON = np.zeros(0, np.float32), np.zeros((0, 3), np.int64)  # for `describe`


class States(NamedTuple):
    inputs: Tensor
    """State by candidate by input. The first candidate is the action that was chosen."""
    is_open: Tensor
    """False for the padding of a state with few open actions."""

    def log_chances(self, network: GraphNetwork) -> Tensor:
        return network.score(self.inputs).masked_fill(~self.is_open, -1e9).log_softmax(-1)


class Turn(NamedTuple):
    """Whose choices are kept, if not the network's own, and whether they are played too."""

    expert: str = ""
    expert_plays: bool = False


ALONE = Turn()


def joined(parts: list[States]) -> States:
    return States(*map(torch.cat, zip(*parts)))


def _advice(expert: Any, envs: Any, obs: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    batched = hasattr(expert, "act_batch") and not hasattr(expert, "act")
    actions = expert.act_batch(obs, envs.action_masks()) if batched else expert.act(obs, info)
    if np.shape(actions) != (len(obs),) or np.asarray(actions) not in envs.action_space:
        raise InputError(
            "A policy to imitate must take a vector environment's batch of observations, and "
            "give an action for each."
        )
    return np.asarray(actions)


class _Sampler:
    """Reads the states that one of an agent's kernels is in."""

    def __init__(self, kernel: Any, network: GraphNetwork, rng: np.random.Generator) -> None:
        self.summary, self.network, self.rng = kernel.summary, network, rng
        self.describe, availability = describe.bind(kernel.summary), kernel.availability
        slots = availability.actions if availability.limited else np.arange(availability.n_slots())
        self.actions = np.append(slots, availability.stop_action())
        self.item, self.worker = np.divmod(self.actions, availability.width)

    @torch.no_grad()
    def state(self, action: int, mask: np.ndarray, remaining: int) -> States | None:
        """Beside `action`: the network's favourites, its item's, its worker's, and others."""
        is_open, chosen = np.append(mask, False)[self.actions], self.actions == action
        is_open[-1] &= self.summary.cost_weight > 0
        if not is_open[chosen].any():
            return None
        rows = np.empty((len(self.actions), WIDTH), np.float32)
        self.describe.call(*_GOES_ON, remaining, rows)
        logits = np.where(is_open, self.network.score(torch.from_numpy(rows)).numpy(), -np.inf)
        favoured = np.exp((logits - logits.max()) / 2)
        alike = [is_open & (own == own[chosen]) for own in (self.item, self.worker)]
        weight = sum(part / part.sum() for part in (favoured, favoured, is_open, *alike))
        race = np.where(is_open, self.rng.exponential(size=len(rows)) / (weight + 1e-12), np.inf)
        race[-1], race[chosen] = -1 if is_open[-1] else np.inf, -2
        kept = np.resize(np.argsort(race)[:CANDIDATES], CANDIDATES)
        real = is_open[kept] & (np.arange(CANDIDATES) < len(rows))
        return States(torch.from_numpy(rows[None, kept]), torch.from_numpy(real[None]))


def _played(
    network: GraphNetwork, task: Task, count: int, rng: np.random.Generator, turn: Turn
) -> tuple[States, int]:
    num_envs = min(max(count // STATES_PER_EPISODE, 1), MOST_ENVS)
    envs = task.vector_env(num_envs)
    problem, found = envs.problem, list[States]()
    agent = graph_agent(problem, network.weights())
    expert = make_expert(turn.expert, problem) if turn.expert else None
    samplers, stop, sampled, steps = list[_Sampler](), problem.n_actions - 1, 0, 0
    while 2 * len(found) < count:
        obs, info = envs.reset(seed=(seed := int(rng.integers(2**62))))
        for policy in filter(None, (agent, expert)):
            policy.reset(seed)
        live, budgets = np.ones(num_envs, bool), np.maximum(obs[:, -1], 1e-9)
        while live.any():
            actions = agent.act(obs, info)
            chosen = _advice(expert, envs, obs, info) if expert else actions
            samplers = samplers or [_Sampler(own, network, rng) for own in agent.batch_kernels]
            played, masks = chosen if turn.expert_plays else actions, envs.action_masks()
            share = np.full(num_envs, 1 / problem.most_labels)
            if problem.priced:
                prices = problem.unpack(obs).prices[range(num_envs), chosen % problem.n_workers]
                share += BY_PRICE * (prices / budgets - share)
                share[(chosen == stop) | (played == stop)] = 1
            for n in np.flatnonzero(live & (rng.random(num_envs) < STATES_PER_EPISODE * share)):
                remaining = problem.ticks(info.get("remaining", obs[:, -1])[n])
                found += filter(None, [samplers[n].state(chosen[n], masks[n], remaining)])
                sampled += 1
            obs, _, terminated, truncated, info = envs.step(played)
            steps, live = steps + int(live.sum()), live & ~(terminated | truncated)
        if sampled and not found:
            raise InputError(f"The policy {turn.expert!r} chose no open action to imitate.")
    return joined(found), steps


def collect(
    network: GraphNetwork, settings: Any, count: int, rng: np.random.Generator, turn: Turn = ALONE
) -> tuple[States, int]:
    """About `count` states, from all variants of the environment, and the steps that they took."""
    tasks = [Task(settings.env_id, own) for own in variants(settings)]
    each = [_played(network, task, max(count // len(tasks), 1), rng, turn) for task in tasks]
    return joined([states for states, _ in each]), sum(steps for _, steps in each)
