"""A trained network as a policy: greedy, in batches, at any size."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowd_agents import storage
from crowd_agents.features.beliefs import kinds_of
from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.networks.graph_kernel import graph_agent
from crowd_agents.networks.shared import SharedNetwork
from crowd_agents.networks.table import NETWORKS
from crowd_env.core.problem import Problem, problem_of
from crowd_env.wrappers.answer_history import belief_of
from crowd_policies.table import MisfitError, misfit

SHIPPED = Path(__file__).with_name("shipped")


class Agent:
    """Takes the open action with the highest logit, and the lowest index among equals.

    It computes in float64 and compares in float32, so that equal states tie in any batch.
    """

    def __init__(self, network: Any) -> None:
        self.problem = problem = network.problem
        self.network = copy.deepcopy(network, {id(problem): problem}).double().requires_grad_(False)

    def reset(self, seed: int | None = None) -> None:
        """Its choices follow from the observation and the mask alone."""

    @torch.inference_mode()
    def act_batch(self, obs: Any, masks: np.ndarray | None = None) -> np.ndarray:
        inputs = self.network.read(np.array(belief_of(obs)), masks)
        return self.network.decide(inputs, greedy=True).actions.numpy()

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        """The action for an observation, or an array of them for a batch."""
        obs, mask = belief_of(obs), info.get("action_mask")
        if np.ndim(obs) == 2:
            return self.act_batch(obs, mask)
        return int(self.act_batch(obs[None], None if mask is None else np.asarray(mask)[None])[0])


class SharedAgent(Agent):
    """It computes only what the last answer changed, and on real labels only recorded pairs."""

    def __init__(self, network: SharedNetwork) -> None:
        super().__init__(network)
        problem = self.problem
        self._seen: dict[str, tuple[np.ndarray, Tensor]] = {}
        self._kinds = kinds_of(problem)
        self._recorded: Any = None
        self._pairs: tuple[Tensor, Tensor] | None = None
        if problem.picks_workers and problem.capacity and problem.replay:  # few pairs were recorded
            self._recorded = problem.capacity.actions.astype(np.int64)
            items, workers = np.divmod(self._recorded, problem.n_workers)
            self._pairs = torch.from_numpy(items), torch.from_numpy(workers)

    def reset(self, seed: int | None = None) -> None:
        self._seen.clear()

    def _terms(self, name: str, parts: Any) -> Tensor:
        """The actor's outputs, computed anew only for states that changed since the last call."""
        kind, actor = self._kinds[name], self.network.actor[f"of_{name}"]
        states = kind.states(parts)
        now = states.numpy()
        before, terms = self._seen.get(name, (now[:0], states))
        if kind.independent and before.shape == now.shape:
            changed = torch.from_numpy(np.flatnonzero(before != now) // now.shape[-1])
            changed = changed.unique_consecutive()
            fresh = actor(kind.inputs(states.flatten(0, 1).index_select(0, changed)))
            terms.flatten(1)[:, changed] = fresh.T
        else:
            terms = actor(kind.inputs(states)).permute(2, 0, 1).contiguous()
        self._seen[name] = now, terms
        return terms

    @torch.inference_mode()
    def act_batch(self, obs: Any, masks: np.ndarray | None = None) -> np.ndarray:
        parts = self.problem.unpack(torch.from_numpy(np.array(belief_of(obs), np.float64)))
        terms, recorded = {name: self._terms(name, parts) for name in self._kinds}, self._recorded
        logits = self.network.logits(terms, parts.remaining, self._pairs).float().numpy()
        if masks is not None:
            is_open = masks if recorded is None else np.take(masks, recorded, axis=1)
            if not np.all(is_open):
                logits = np.where(is_open, logits, -np.inf)
        best = logits.argmax(1)
        return best if recorded is None else recorded[best]


def greedy(network: Any, of_market: bool = False) -> Any:
    """The policy that takes the network's best open action."""
    if isinstance(network, GraphNetwork):
        return graph_agent(network.problem, network.weights(), of_market)
    return SharedAgent(network) if isinstance(network, SharedNetwork) else Agent(network)


def player(settings: Any, weights: Any, problem: Problem, of_market: bool = False) -> Any:
    """The policy of a run with these weights."""
    with torch.random.fork_rng([]):
        network = NETWORKS[settings.net](problem, settings.hidden)
    network.load_state_dict(weights)
    return greedy(network, of_market)


def _factory(folder: Path) -> Callable[[Problem], Any]:
    record, (weights, _) = (
        storage.read_record(folder),
        storage.read_tensors(folder / storage.WEIGHTS),
    )
    settings, parts = record["settings"], record["parts"]
    of_market = settings.net == "graph" and "prices" in parts

    def agent(problem: Problem) -> Any:
        problem = problem_of(problem)
        if list(problem.layout) != parts and not (of_market and problem.picks_workers):
            raise MisfitError(
                f"The agent in {folder} was trained on {settings.env_id}, not {problem.env_id}. "
                f"Use it there, or train one with --env {problem.env_id}."
            )
        sizes = [problem.n_items, problem.n_actions]
        if settings.net == "mlp" and sizes != (trained := record["sizes"]):
            raise MisfitError(
                f"The agent in {folder} is an MLP for {trained[0]:,} items and {trained[1]:,} "
                f"actions, not {sizes[0]:,} and {sizes[1]:,}. The other networks fit any size."
            )
        with storage.intact(folder / storage.WEIGHTS, RuntimeError):
            return player(settings, weights, problem, of_market)

    return agent


def _shipped(problem: Problem) -> Any:
    """Real workers lean to a class, which the market's agent allows for and the coins' does not."""
    problem = problem_of(problem)
    if problem.picks_workers and problem.replay:
        return _factory(SHIPPED / "CrowdMarket-v0")(problem)
    for folder in sorted(SHIPPED.iterdir()):
        if storage.read_record(folder)["parts"] == list(problem.layout):
            return _factory(folder)(problem)
    raise misfit("agent", problem)


def load_agent(folder: str | Path | None = None) -> Callable[[Problem], Any]:
    """A policy factory: of the best agent of a training run, or else of the shipped agents."""
    return _shipped if folder is None else _factory(Path(folder))
