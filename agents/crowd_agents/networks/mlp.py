"""The usual two layers on the whole scaled observation."""

from torch import Tensor

from crowd_agents.features.beliefs import scale_observation, scaled_size
from crowd_agents.networks.base import Network, layers
from crowd_env.core.problem import Problem


class MlpNetwork(Network):
    """It fits one size only."""

    def __init__(self, problem: Problem, hidden: int = 64) -> None:
        super().__init__()
        self.problem = problem
        self.actor = layers(scaled_size(problem), hidden, problem.n_actions, 0.01)
        self.critic = layers(scaled_size(problem), hidden, 1)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        inputs = scale_observation(self.problem, obs)
        return self.actor(inputs), self.critic(inputs).squeeze(-1)
