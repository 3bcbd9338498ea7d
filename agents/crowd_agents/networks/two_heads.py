"""The shared network in a market: first an item, and then a worker for it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowd_agents.networks.base import CLOSED, Decision, Inputs, Network, choose, layers
from crowd_env.core.problem import Problem
from crowd_env.wrappers.features import ITEM_WIDTH, OVERALL_WIDTH, WORKER_WIDTH, FeatureReader

SHARPNESS = 4.0  # lets small weights tell the best of many items from the next
RELUCTANCE = 6.0  # taken off the logit of stopping, so that an untrained episode is not cut short


class _Head(nn.Module):
    """A score for each row, from its own inputs and from a context that all rows share."""

    def __init__(self, width: int, context: int, hidden: int) -> None:
        super().__init__()
        self.own, self.context = nn.Linear(width, hidden, bias=False), nn.Linear(context, hidden)
        self.second, self.output = nn.Linear(hidden, hidden), nn.Linear(hidden, 1, bias=False)
        self.output.weight.data *= 0.1

    def forward(self, rows: Tensor, context: Tensor) -> Tensor:
        units = (self.own(rows) + self.context(context).unsqueeze(-2)).relu_()
        return SHARPNESS * (self.second(units).relu_() @ self.output.weight[0])


class TwoHeads(Network):
    """An action's chance is that of going on, times its item's, times its worker's for that item.

    `decide` scores the workers for one item alone, and so costs items plus workers. A call
    `network(obs, masks)` gives the log chance of every action, which costs their product.
    """

    def __init__(self, problem: Problem, hidden: int) -> None:
        super().__init__()
        self.problem, self.reader = problem, FeatureReader(problem)
        self.items = _Head(ITEM_WIDTH, OVERALL_WIDTH, max(hidden // 2, 1))
        self.workers = _Head(WORKER_WIDTH + 1, ITEM_WIDTH + OVERALL_WIDTH, hidden)
        self.stop = layers(OVERALL_WIDTH + 2, hidden, 1, 0.1)
        self.critic = layers(OVERALL_WIDTH + 2, 2 * hidden, 1, 0.1)

    def read(self, obs: Any, masks: Any = None) -> Inputs:
        given = super().read(obs, masks)
        belief, masks = given["belief"], given.get("is_open", given.get("action_mask"))
        beliefs = belief.detach().float().cpu().numpy()
        masks = None if masks is None else masks.bool().cpu().numpy()
        found, cost_weight = self.reader(beliefs, masks), self.problem.cost_weight
        worth = np.log1p(9 * cost_weight * beliefs[:, -1] / self.problem.n_items)
        arrays = found._asdict() | {
            "ends": np.column_stack([found.overall, 4 * found.losses.max(axis=1) - 2, worth]),
            "losses": found.losses.sum(axis=1),
        }
        del arrays["pending"]
        inputs = {name: torch.from_numpy(own).to(belief.device) for name, own in arrays.items()}
        return {
            name: own.to(belief.dtype).contiguous() if own.is_floating_point() else own
            for name, own in inputs.items()
        }

    def _going_on(self, inputs: Inputs) -> Tensor:
        """The logits of going on and of stopping."""
        stop = SHARPNESS * self.stop(inputs["ends"]).squeeze(-1) - RELUCTANCE
        stop = stop.where(inputs["may_stop"], CLOSED).where(inputs["item_is_open"].any(-1), -CLOSED)
        return torch.stack([torch.zeros_like(stop), stop], -1)

    def _item_logits(self, inputs: Inputs) -> Tensor:
        return self.items(inputs["items"], inputs["overall"]).where(inputs["item_is_open"], CLOSED)

    def _worker_logits(self, inputs: Inputs, items: Tensor) -> Tensor:
        """Batch by item by worker, for some `items` of each row."""
        rows = torch.arange(len(items), device=items.device).unsqueeze(-1)
        groups = inputs["by_group"][rows, items][..., self.reader.group].unsqueeze(-1)
        workers = inputs["workers"].unsqueeze(1).expand(-1, items.shape[1], -1, -1)
        overall = inputs["overall"].unsqueeze(1).expand(-1, items.shape[1], -1)
        context = torch.cat([inputs["items"][rows, items], overall], -1)
        logits = self.workers(torch.cat([workers, groups], -1), context)
        return logits.where(inputs["is_open"][rows, items], CLOSED)

    def _values(self, inputs: Inputs) -> Tensor:
        """What is left to gain is a share of the expected loss, and nothing without money."""
        reach = (inputs["overall"][:, 1] + 1) / 2
        return inputs["losses"] * reach * (1 + self.critic(inputs["ends"]).squeeze(-1))

    def decide(
        self, inputs: Inputs, actions: Tensor | None = None, greedy: bool = False
    ) -> Decision:
        n_workers, stop_action = self.problem.n_workers, self.problem.n_actions - 1
        given: list[Any] = [None] * 3
        if actions is not None:
            requests = actions % stop_action
            given = [actions // stop_action, requests // n_workers, requests % n_workers]
        stops, of_stop, stop_entropy = choose(self._going_on(inputs), given[0], greedy)
        item, of_item, item_entropy = choose(self._item_logits(inputs), given[1], greedy)
        logits = self._worker_logits(inputs, item.unsqueeze(-1)).squeeze(1)
        worker, of_worker, worker_entropy = choose(logits, given[2], greedy)
        goes_on = stops == 0
        return Decision(
            (item * n_workers + worker).where(goes_on, stop_action),
            of_stop + (of_item + of_worker).where(goes_on, 0.0),
            stop_entropy + (item_entropy + worker_entropy).where(goes_on, 0.0),
            self._values(inputs),
        )

    def logits_and_values(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        ends, items = self._going_on(inputs).log_softmax(-1), self._item_logits(inputs)
        every = torch.arange(items.shape[1], device=items.device).expand_as(items)
        pairs = self._worker_logits(inputs, every).log_softmax(-1)
        pairs = (ends[:, :1] + items.log_softmax(-1)).unsqueeze(-1) + pairs
        return torch.cat([pairs.flatten(1), ends[:, 1:]], -1), self._values(inputs)

    def forward(self, obs: Any, masks: Any = None) -> tuple[Tensor, Tensor]:
        return self.logits_and_values(self.read(obs, masks))
