"""An evolution strategy (Salimans et al. 2017) on the final accuracy itself.

A market's episode has hundreds of steps, each worth far less than the noise of its return, which
leaves a policy gradient little to go on. Here two opposite perturbations of the weights play the
same episode, with the same answers, and are scored by `oracle.py`, so that most of the noise
cancels. The perturbations are shaped by the inverse of the policy's Fisher information, so that the
few directions that change its choices are searched alike.
"""

import itertools
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from scipy.optimize import brentq

from crowd_agents.graph.demonstrations import States, collect, joined
from crowd_agents.graph.episodes import GraphEpisodes, follows_prior
from crowd_agents.graph.network import GraphNetwork
from crowd_agents.settings import LAST_RATE, make_problem, variants
from crowd_env.core.randomness import PLAY, episode_keys
from crowd_env.interface.sources import make_env

FISHER_STATES = 1200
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
    """It has those parts of a Stable-Baselines3 model that a training run uses."""

    def __init__(self, settings: Any, seed: int) -> None:
        self.settings, self.rng, self.num_timesteps = settings, np.random.default_rng(seed), 0
        torch.manual_seed(seed)
        network = GraphNetwork(make_problem(settings), settings.hidden)
        self.policy = SimpleNamespace(network=network, optimizer=SimpleNamespace(state={}))

    def set_logger(self, logger: Any) -> None:
        self.logger = logger

    def _basis(self) -> np.ndarray:
        settings, network, each = self.settings, self.policy.network, variants(self.settings)
        count = FISHER_STATES // len(each)
        states = joined([collect(network, settings.env_id, own, count, self.rng) for own in each])
        basis = search_basis(fisher_information(network, states), settings.directions)
        return settings.noise * basis

    def _gradient(
        self, episodes: GraphEpisodes, weights: np.ndarray, basis: np.ndarray, pairs: int
    ) -> np.ndarray:
        """In the basis: the sum of the draws, each times its pair's standardised difference."""
        draws, scores = self.rng.standard_normal((pairs, len(basis))), np.zeros((pairs, 2))
        keys = episode_keys(PLAY, int(self.rng.integers(2**62)), pairs)
        for n, change in enumerate((draws @ basis.T).reshape(pairs, *weights.shape)):
            for side, sign in enumerate((1, -1)):
                scores[n, side] = episodes.fitness(weights + sign * change, keys[n])
                self.num_timesteps += max(int(episodes.played.labels[0]), 1)
        differences = scores[:, 0] - scores[:, 1]
        return differences @ draws / (np.sqrt(np.mean(differences**2)) + 1e-12)

    def learn(self, steps: int, callback: Any, **_: Any) -> None:
        settings, network, last = self.settings, self.policy.network, self.num_timesteps + steps
        each = [
            GraphEpisodes(
                make_env(settings.env_id, own).unwrapped.crowd_spec,
                network.weights(),
                follows_prior(own),
            )
            for own in variants(settings)
        ]
        pairs, updates = -(-settings.n_envs // len(each)), itertools.count()
        while self.num_timesteps < last:
            if next(updates) % FISHER_UPDATES == 0:
                basis = self._basis()
            callback.on_rollout_start()
            rate = settings.learning_rate * max(1 - self.num_timesteps / last, LAST_RATE)
            weights = network.weights()
            gradient = sum(self._gradient(episodes, weights, basis, pairs) for episodes in each)
            network.set_weights(weights + rate * (basis @ gradient).reshape(weights.shape))
