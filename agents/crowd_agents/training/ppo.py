"""PPO (Schulman et al. 2017) on our vector environments, for any of the networks.

A network reads each observation once, and no step builds a dict for each sub-environment, which is
what Stable-Baselines3's loop spends its time on here. A2C is the case of one pass in one minibatch
(Huang et al. 2022).
"""

from typing import Any, NamedTuple

import torch
from gymnasium.vector import AutoresetMode
from torch import Tensor

from crowd_agents.networks.base import Inputs, Network
from crowd_agents.networks.table import NETWORKS
from crowd_agents.settings import ADAM, variants
from crowd_env.interface.sources import make_vector_env
from crowd_env.wrappers.answer_history import VectorAnswerHistory

CLIP, MAX_GRADIENT = 0.2, 0.5
VALUE_WEIGHT = 0.01  # actor and critic share no weights, so this only keeps the critic unclipped


class Rollout(NamedTuple):
    """Sub-environment by step."""

    inputs: Inputs
    actions: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor


class _Actor:
    """The sub-environments of one variant, with a network for their size."""

    def __init__(self, settings: Any, arguments: dict[str, Any], num_envs: int, seed: int) -> None:
        envs = make_vector_env(settings.env_id, num_envs, arguments, AutoresetMode.SAME_STEP)
        self.settings = settings
        self.network: Network = NETWORKS[settings.net](envs.problem, settings.hidden)
        self.envs = VectorAnswerHistory(envs) if settings.net == "graph" else envs
        self.inputs = self._read(*self.envs.reset(seed=seed))

    def _read(self, obs: Any, info: dict[str, Any]) -> Inputs:
        return self.network.read(obs, info.get("action_mask"))

    @torch.no_grad()
    def collect(self) -> Rollout:
        seen, steps, gamma = [], [], self.settings.gamma
        for _ in range(self.settings.n_steps):
            actions, log_chances, _, values = self.network.decide(self.inputs)
            obs, rewards, terminated, truncated, info = self.envs.step(actions.numpy())
            outcome = (torch.from_numpy(own).float() for own in (rewards, terminated | truncated))
            seen.append(self.inputs)
            steps.append((actions, log_chances, values, *outcome))
            self.inputs = self._read(obs, info)
        actions, log_chances, values, rewards, over = (torch.stack(own, 1) for own in zip(*steps))
        advantages, ahead = torch.empty_like(values), self.network.decide(self.inputs).values
        for t in reversed(range(len(steps))):  # GAE (Schulman et al. 2016)
            advantages[:, t] = rewards[:, t] + gamma * (1 - over[:, t]) * ahead - values[:, t]
            ahead = values[:, t] + self.settings.gae_lambda * advantages[:, t]
        inputs = {name: torch.stack([own[name] for own in seen], 1) for name in seen[0]}
        return Rollout(inputs, actions, log_chances, advantages, advantages + values)

    def loss(self, rollout: Rollout, rows: Tensor) -> Tensor:
        inputs = {name: own.flatten(0, 1)[rows] for name, own in rollout.inputs.items()}
        actions, old, advantages, returns = (own.flatten()[rows] for own in rollout[1:])
        _, log_chances, entropy, values = self.network.decide(inputs, actions)
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        ratio = (log_chances - old).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        error = (values - returns).square()
        return (VALUE_WEIGHT * error - gain - self.settings.entropy * entropy).mean()


class Ppo:
    """A `Learner`. Each variant of the environment has an equal share of every minibatch."""

    def __init__(self, settings: Any, seed: int) -> None:
        torch.manual_seed(seed)
        each = variants(settings)
        num_envs = -(-settings.n_envs // len(each))
        self.actors = [_Actor(settings, own, num_envs, seed + n) for n, own in enumerate(each)]
        self.settings, self.network = settings, self.actors[0].network
        for actor in self.actors[1:]:  # they all get the layers of the first
            for name, layer in self.network.named_children():
                setattr(actor.network, name, layer)
        self.optimizer = torch.optim.Adam(self.network.parameters(), **ADAM)

    def _minibatches(self, rollout: Rollout) -> tuple[Tensor, ...]:
        """Whole trajectories, whose consecutive steps share all states but one."""
        settings, (num_envs, n_steps) = self.settings, rollout.actions.shape
        rows = (torch.randperm(num_envs).unsqueeze(-1) * n_steps + torch.arange(n_steps)).flatten()
        count = -(-settings.n_envs * n_steps // settings.batch_size)
        return rows.chunk(1 if settings.algo == "a2c" else count)

    def update(self, rate: float, progress: float) -> int:
        self.optimizer.param_groups[0]["lr"] = rate
        rollouts = [actor.collect() for actor in self.actors]
        for _ in range(1 if self.settings.algo == "a2c" else self.settings.epochs):
            for parts in zip(*map(self._minibatches, rollouts)):
                self.optimizer.zero_grad()
                for actor, rollout, rows in zip(self.actors, rollouts, parts):
                    (actor.loss(rollout, rows) / len(parts)).backward()
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
                self.optimizer.step()
        return sum(rollout.actions.numel() for rollout in rollouts)
