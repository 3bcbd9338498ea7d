"""Start a graph network from an expert, by DAgger (Ross, Gordon and Bagnell 2011)."""

import math
from typing import Any

import numpy as np
import torch

from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.training.demonstrations import CANDIDATES, States, Turn, collect, joined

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


def imitate(network: GraphNetwork, settings: Any) -> int:
    """Fit the network to the choices of `settings.imitate`. Returns the steps played."""
    rng, parts, steps = np.random.default_rng([settings.seed, 1]), list[States](), 0
    for n in range(ROUNDS):
        turn = Turn(settings.imitate, expert_plays=n == 0)
        states, played = collect(network, settings, settings.imitation_states // ROUNDS, rng, turn)
        parts, steps = [*parts, states], steps + played
        _fit(network, joined(parts), settings.label_smoothing, rng)
    return steps
