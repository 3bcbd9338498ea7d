"""The shared network."""

from typing import Any

import torch
from torch import Tensor, nn

from crowd_agents.features.beliefs import budget_inputs, kinds_of
from crowd_agents.networks.base import Network, layers
from crowd_agents.networks.distinct import distinct
from crowd_agents.networks.two_heads import TwoHeads
from crowd_env.core.problem import problem_of

HORIZONS = {"items": (2.0, 16.0), "workers": (16.0, 128.0)}
"""A score is a constant plus one term that fades over each of these numbers of labels left."""
POOLED = 6  # numbers that the critic keeps of an item or worker
SHARPNESS = 4.0  # lets small weights tell the best of many items from the next


def _spread(table: Tensor, codes: Tensor) -> Tensor:
    """A row for each distinct state, as channel by batch by item."""
    index = codes.view(1, -1).expand(table.shape[1], -1)
    return table.T.contiguous().gather(1, index).view(-1, *codes.shape)


class SharedNetwork(Network):
    """Scores every item, and every worker, with the same weights, which so fit any size.

    `network(obs)` gives the logits, batch by action, and the values, one per observation. A pair's
    logit is its item's score, plus its worker's, plus a product of one number from each.

    In a market it has two heads, for an item and then for its worker, and takes the action masks
    too: `network(obs, masks)`.
    """

    def __new__(cls, problem: Any = None, hidden: int = 32) -> Any:
        if problem is not None and problem_of(problem).priced:
            return TwoHeads(problem_of(problem), hidden)
        return super().__new__(cls)

    def __init__(self, problem: Any, hidden: int = 32) -> None:
        super().__init__()
        self.problem = problem_of(problem)
        kinds = kinds_of(self.problem)
        channels = 3 + self.problem.picks_workers
        self.actor = nn.ModuleDict(
            {f"of_{name}": layers(own.width, hidden, channels, 0.1) for name, own in kinds.items()}
        )
        self.critic = nn.ModuleDict(
            {f"of_{name}": layers(own.width, hidden, POOLED) for name, own in kinds.items()}
        )
        self.head = layers(len(kinds) * POOLED + 2, hidden, 1, 0.1)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.problem.unpack(obs)
        terms, pooled = {}, [budget_inputs(parts.remaining, self.problem.n_items)]
        for name, kind in kinds_of(self.problem).items():
            states = kind.states(parts)
            if kind.independent:
                states, codes = distinct(states)
            else:
                codes = torch.arange(states[..., 0].numel(), device=obs.device).view(len(obs), -1)
            inputs = kind.inputs(states.flatten(0, -2))
            terms[name] = _spread(self.actor[f"of_{name}"](inputs), codes)
            summary = _spread(self.critic[f"of_{name}"](inputs), codes)
            # All items count towards the score, but only the best workers are asked.
            pooled.append((summary.mean(-1) if name == "items" else summary.max(-1).values).T)
        return self.logits(terms, parts.remaining), self._value(pooled, parts.remaining)

    def _value(self, pooled: list[Tensor], remaining: Tensor) -> Tensor:
        """What is left to gain grows with the labels left, and levels off at the items."""
        reach = remaining / (1 + remaining / self.problem.n_items)
        return reach * (0.25 + self.head(torch.cat(pooled, -1)).squeeze(-1))

    def logits(
        self,
        terms: dict[str, Tensor],
        remaining: Tensor,
        pairs: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """From the actor's outputs: of all actions, or only of the (items, workers) in `pairs`."""
        left, scores, factors = remaining.unsqueeze(-1), [], []
        for name, channels in terms.items():
            constant, short, long, *factor = channels.unbind()
            near, far = (horizon / (horizon + left) for horizon in HORIZONS[name])
            scores.append(SHARPNESS * constant.addcmul(short, near).addcmul(long, far))
            factors += factor
        if not factors:
            return scores[0]
        if pairs is not None:
            item, worker, u, v = (
                own.index_select(1, chosen) for own, chosen in zip(scores + factors, pairs * 2)
            )
            return (item + worker).addcmul(u, v)
        items = torch.stack([scores[0], torch.ones_like(scores[0]), factors[0]], 2)
        workers = torch.stack([torch.ones_like(scores[1]), scores[1], factors[1]], 1)
        return (items @ workers).flatten(1)
