"""An evolution strategy (Salimans et al. 2017) on the final accuracy itself.

A test of a worker pays long after it was bought, which leaves a policy gradient little to go on
beside the noise of the return. Here two opposite perturbations of the weights play the
same episode, with the same answers, and are scored by `fitness.py`, so that most of the noise
cancels. The perturbations are shaped by the inverse of the policy's Fisher information, so that the
few directions that change its choices are searched alike.
"""

from typing import Any

import numpy as np
import torch
from scipy.optimize import brentq

from crowd_agents.networks.graph import GraphNetwork
from crowd_agents.settings import make_problem, variants
from crowd_agents.training.demonstrations import States, collect
from crowd_agents.training.fitness import Fitness
from crowd_env.core.randomness import PLAY, episode_keys
from crowd_policies.runtime.task import Task

FISHER_STATES = 1200
SPREAD_PAIRS = 24  # a variant's differences are standardised by about its last so many
FISHER_UPDATES = 150  # between estimates of the information, which moves with the policy


@torch.no_grad()
def fisher_information(network: GraphNetwork, states: States) -> np.ndarray:
    """Of the softmax over each state's candidates, for `network.weights()` in a row."""
    total = torch.zeros(2 * [network.weights().size], dtype=torch.float64)
    for part in zip(*(each.split(128) for each in states)):
        inputs, chances = part[0], States(*part).log_chances(network).exp().unsqueeze(-1)
        units = network.hidden(inputs)
        active = units > 0
        active[..., 0] = True
        inputs = torch.nn.functional.pad(inputs, (0, 1), value=1.0)
        first = inputs.unsqueeze(-1) * (active * network.output.weight[0]).unsqueeze(-2)
        gradients = torch.cat([first.flatten(-2), units * active], -1)
        centred = gradients - (chances * gradients).sum(1, keepdim=True)
        rows = (centred * chances.sqrt())[chances[..., 0] > 1e-4]
        total += rows.T @ rows
    return total.numpy() / len(states.inputs)


def search_basis(fisher: np.ndarray, directions: int) -> np.ndarray:
    """Columns whose standard normal mixture moves a state's logits by 1, in root mean square.

    The information is damped so that its effective dimension is `directions`.
    """
    values, vectors = np.linalg.eigh(fisher)
    values = np.maximum(values, 0) + 1e-9 * max(values[-1], 1e-9)
    wanted = min(directions, len(values) / 2)

    def excess(log_damping: float) -> float:
        return (values / (values + np.exp(log_damping))).sum() - wanted

    damping = np.exp(brentq(excess, -60, 60))
    return vectors / np.sqrt(wanted * (values + damping))


class Evolution:
    """A `Learner`."""

    def __init__(self, settings: Any, seed: int) -> None:
        self.settings, self.rng, self.updates = settings, np.random.default_rng(seed), 0
        torch.manual_seed(seed)
        self.network, self.optimizer = GraphNetwork(make_problem(settings), settings.hidden), None
        weights = self.network.weights()
        self.spreads = np.zeros(len(variants(settings)))
        self.variants = [Fitness(Task(settings.env_id, own), weights) for own in variants(settings)]

    def _basis(self) -> tuple[np.ndarray, int]:
        """Also the steps that it took."""
        states, steps = collect(self.network, self.settings, FISHER_STATES, self.rng)
        basis = search_basis(fisher_information(self.network, states), self.settings.directions)
        return self.settings.noise * basis, steps

    def _gradient(self, variant: int, weights: np.ndarray) -> tuple[np.ndarray, int]:
        """In the basis: the draws, each times its pair's standardised difference. And the steps."""
        fitness, steps = self.variants[variant], 0
        pairs = -(-self.settings.n_envs // len(self.variants))
        draws, scores = self.rng.standard_normal((pairs, len(self.basis))), np.zeros((pairs, 2))
        keys = episode_keys(PLAY, int(self.rng.integers(2**62)), pairs)
        for n, change in enumerate((draws @ self.basis.T).reshape(pairs, *weights.shape)):
            for side, sign in enumerate((1, -1)):
                scores[n, side] = fitness(weights + sign * change, keys[n])
                steps += max(int(fitness.played.labels[0]), 1)
        differences = scores[:, 0] - scores[:, 1]
        news = max(1 / self.updates, min(pairs / SPREAD_PAIRS, 1))
        self.spreads[variant] += news * (np.mean(differences**2) - self.spreads[variant])
        return differences @ draws / (np.sqrt(self.spreads[variant]) + 1e-12), steps

    def update(self, rate: float, progress: float) -> int:
        surveyed = 0
        if self.updates % FISHER_UPDATES == 0:
            self.basis, surveyed = self._basis()
        self.updates += 1
        weights = self.network.weights()
        gradients, steps = zip(*(self._gradient(n, weights) for n in range(len(self.variants))))
        change = self.basis @ np.sum(gradients, axis=0)
        self.network.set_weights(weights + rate * change.reshape(weights.shape))
        return sum(steps) + surveyed
