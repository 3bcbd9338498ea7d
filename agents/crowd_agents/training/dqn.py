"""Stable-Baselines3's DQN, with the MLP's value and logits as the streams of a dueling network."""

from typing import Any

from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from crowd_agents.networks.mlp import MlpNetwork
from crowd_agents.settings import ADAM, ROLLOUT_CELLS
from crowd_agents.vec_env import make_vec_env

EXPLORING, LAST_EXPLORATION = 0.3, 0.05  # the share of a run over which it falls, and to what


class _QValues(nn.Module):
    def __init__(self, network: MlpNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Tensor) -> Tensor:
        logits, values = self.network(obs)
        return values.unsqueeze(-1) + logits - logits.mean(-1, keepdim=True)

    def _predict(self, obs: Tensor, deterministic: bool = True) -> Tensor:
        return self(obs).argmax(-1)

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class Dqn:
    """A `Learner`."""

    def __init__(self, settings: Any, seed: int) -> None:
        env = make_vec_env(settings.env_id, settings.n_envs, **settings.env_kwargs)
        env.every_info = False

        class Policy(DQNPolicy):
            def make_q_net(self) -> Any:
                return _QValues(MlpNetwork(env.problem, settings.hidden))

        self.model: Any = DQN(
            Policy,
            env,
            buffer_size=min(200_000, max(ROLLOUT_CELLS // env.problem.observation_size, 64)),
            learning_starts=settings.batch_size,
            batch_size=settings.batch_size,
            gamma=settings.gamma,
            train_freq=settings.n_steps,
            gradient_steps=settings.epochs,
            target_update_interval=50 * settings.n_envs * settings.n_steps,
            policy_kwargs={"optimizer_kwargs": ADAM},
            seed=seed,
            device="cpu",
        )
        self.steps = settings.steps
        self.model.set_logger(Logger(None, []))
        self.network, self.optimizer = self.model.q_net.network, self.model.policy.optimizer

    def update(self, rate: float, progress: float) -> int:
        model, before = self.model, round(progress * self.steps)
        if model.num_timesteps == 0:  # the run may have been restored
            model.q_net_target.load_state_dict(model.q_net.state_dict())
            model.num_timesteps = before
        model.lr_schedule = lambda _: rate
        model.exploration_schedule = lambda _: max(1 - progress / EXPLORING, LAST_EXPLORATION)
        return model.learn(1, log_interval=None, reset_num_timesteps=False).num_timesteps - before
