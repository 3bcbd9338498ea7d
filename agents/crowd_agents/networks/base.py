"""What a learner asks of any network: to read observations once, and then to decide on them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from crowd_env.core.problem import Problem

CLOSED = -1e9  # the logit of a closed action: finite, so that its share of the entropy is 0

Inputs = dict[str, Tensor]
"""A row for each observation."""


class Decision(NamedTuple):
    actions: Tensor
    log_chances: Tensor
    entropy: Tensor
    values: Tensor


def layers(inputs: int, hidden: int, outputs: int, gain: float = 1.0) -> nn.Sequential:
    last = nn.Linear(hidden, outputs)
    last.weight.data *= gain
    last.bias.data.zero_()
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), last
    )


def sample(log_chances: Tensor) -> Tensor:
    """One action a row, from one uniform draw in (0, 1]. It never has a chance of zero."""
    running = log_chances.exp().cumsum(-1)
    total = running[:, -1:]
    return torch.searchsorted(running, total * (1 - torch.rand_like(total))).squeeze(-1)


def choose(logits: Tensor, given: Tensor | None, greedy: bool) -> tuple[Tensor, Tensor, Tensor]:
    """A column of each row: the `given`, the best or a drawn one. Its log chance and the entropy.

    The best is found in float32, so that a network in float64 ties equal states in any batch.
    """
    log_chances = logits.log_softmax(-1)
    if given is None:
        given = logits.float().argmax(-1) if greedy else sample(log_chances)
    bounded = log_chances.clamp(min=-60)  # exp is slow where it underflows
    entropy = -(bounded.exp() * bounded).sum(-1)
    return given, log_chances.gather(1, given.unsqueeze(-1)).squeeze(-1), entropy


class Network(nn.Module):
    """`network(obs)` gives the logits, batch by action, and the values, one per observation."""

    problem: Problem

    def read(self, obs: Any, masks: Any = None) -> Inputs:
        """All that `decide` needs of a batch of observations and action masks."""
        weight = next(self.parameters())
        parts = obs if isinstance(obs, dict) else {"belief": obs}
        inputs = {name: torch.as_tensor(own, device=weight.device) for name, own in parts.items()}
        inputs["belief"] = inputs["belief"].to(weight.dtype)
        if masks is not None:
            is_open = torch.as_tensor(masks, dtype=torch.bool, device=weight.device)
            inputs["is_open"] = is_open.reshape(len(inputs["belief"]), -1)
        return inputs

    def logits_and_values(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        logits, values = self(inputs if "history" in inputs else inputs["belief"])
        return logits.where(inputs["is_open"], CLOSED) if "is_open" in inputs else logits, values

    def decide(
        self, inputs: Inputs, actions: Tensor | None = None, greedy: bool = False
    ) -> Decision:
        """Draw an open action for each row, or take the best, or judge the given `actions`."""
        logits, values = self.logits_and_values(inputs)
        return Decision(*choose(logits, actions, greedy), values)
