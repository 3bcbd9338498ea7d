"""Start a graph network from an expert, by DAgger (Ross, Gordon and Bagnell 2011)."""

import math
from typing import Any

import numpy as np
import torch

from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.settings import variants
from crowd_agents.training.demonstrations import CANDIDATES, States, collect, joined

ROUNDS = 3  # the expert plays the first, and the network the others
EPOCHS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 25, 128, 0.03, 0.01
LEAST_UPDATES = 200  # in a round
SLIPS = 0.03  # the share of the expert's choices that may be random, as when it explores


def _fit(network: GraphNetwork, states: States, smoothing: float, rng: np.random.Generator) -> None:
    """Raise the likelihood of the expert's choices among the candidates."""
    count = len(states.inputs)
    updates = max(EPOCHS * count // BATCH_SIZE, LEAST_UPDATES)
    actor = [*network.hidden.parameters(), *network.output.parameters()]
    optimizer = torch.optim.AdamW(actor, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True)
    slip = torch.tensor(math.log(SLIPS / CANDIDATES))
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        rows = torch.from_numpy(rng.integers(count, size=BATCH_SIZE))
        batch = States(*(part[rows] for part in states))
        optimizer.zero_grad()
        chances = batch.log_chances(network)
        loss = -chances[:, 0].logaddexp(slip).mean() - smoothing * chances[batch.is_open].mean()
        loss.backward()
        optimizer.step()
    optimizer.zero_grad()


def imitate(network: GraphNetwork, settings: Any) -> None:
    """Fit the network to the choices of `settings.imitate`, in every variant of the environment."""
    rng, parts, each = np.random.default_rng([settings.seed, 1]), [], variants(settings)
    count = max(settings.imitation_states // (ROUNDS * len(each)), 1)
    for turn in range(ROUNDS):
        for arguments in each:
            task = settings.env_id, arguments, count, rng
            parts.append(collect(network, *task, settings.imitate, expert_plays=turn == 0))
        _fit(network, joined(parts), settings.label_smoothing, rng)
