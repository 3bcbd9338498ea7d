"""The networks as Stable-Baselines3 policies. A model that SB3 saved names this module."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from crowd_agents.networks.base import Decision
from crowd_agents.networks.table import NETWORKS
from crowd_env.core.problem import Problem


class _NetworkPolicy(nn.Module):
    """Stands in for SB3's layers, and for its distribution objects, which cost more than ours."""

    action_dist: Any

    def __init__(
        self, *args: Any, problem: Problem, net: str = "shared", hidden: int = 32, **kwargs: Any
    ) -> None:
        self._network_arguments = {"problem": problem, "net": net, "hidden": hidden}
        super().__init__(*args, **kwargs)

    def _build(self: Any, lr_schedule: Any) -> None:
        self.network = NETWORKS[self._network_arguments["net"]](
            self._network_arguments["problem"], self._network_arguments["hidden"]
        )
        self.optimizer = self.optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._network_arguments  # type: ignore[misc]

    def _decide(self: Any, obs: Any, masks: Any, **choice: Any) -> Decision:
        return self.network.decide(self.network.read(obs, masks), **choice)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_chances, _, values = self._decide(obs, action_masks, greedy=deterministic)
        return actions, values.unsqueeze(-1), log_chances

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self._decide(observation, action_masks, greedy=deterministic).actions

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        found = self._decide(obs, action_masks, actions=actions.long().flatten())
        return found.values.unsqueeze(-1), found.log_chances, found.entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self._decide(obs, None, greedy=True).values.unsqueeze(-1)

    def get_distribution(self: Any, obs: Any, action_masks: Any = None) -> Any:
        logits, _ = self.network.logits_and_values(self.network.read(obs, action_masks))
        return self.action_dist.proba_distribution(logits)


class SharedPolicy(_NetworkPolicy, ActorCriticPolicy):
    """The shared network for PPO and A2C. Give `policy_kwargs={"problem": env.problem}`."""


class MaskableSharedPolicy(_NetworkPolicy, MaskableActorCriticPolicy):
    """The shared network for MaskablePPO. Give `policy_kwargs={"problem": env.problem}`."""
