"""The graph network as a plain torch module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowd_agents.features.beliefs import check_single_requests
from crowd_agents.features.layout import WIDTH
from crowd_agents.features.summary import describe, summary_of
from crowd_agents.networks.base import CLOSED, Network
from crowd_env.checks import MAX_CELLS, within_limit
from crowd_env.core.problem import problem_of
from crowd_env.errors import InputError

CRITIC_UNITS = 16


class GraphNetwork(Network):
    """Scores each (item, worker) with the same weights, which so fit any size and any classes.

    `network(obs)` takes a batch of `AnswerHistory`'s observations, and gives the logits, batch by
    action, and the values. Messages pass between items and workers along the answers, by the rules
    of Bayesian inference. What is learned is one hidden layer on the result, for each pair.
    """

    def __init__(self, problem: Any, hidden: int = 12) -> None:
        super().__init__()
        self.problem = problem_of(problem)
        check_single_requests(self.problem)
        self.hidden, self.output = nn.Linear(WIDTH, hidden), nn.Linear(hidden, 1, bias=False)
        self.output.weight.data[0, 0] = 1.0
        self.critic = nn.Sequential(
            nn.Linear(WIDTH, CRITIC_UNITS), nn.SiLU(), nn.Linear(CRITIC_UNITS, 1)
        )

    def score(self, inputs: Tensor) -> Tensor:
        """The logit of each row of inputs. The first hidden unit is linear, and the rest ReLUs."""
        units = self.hidden(inputs)
        return self.output(torch.cat([units[..., :1], units[..., 1:].relu()], -1)).squeeze(-1)

    def weights(self) -> np.ndarray:
        """The actor as a kernel takes it: a row for each input, then the bias and the output."""
        rows = [self.hidden.weight.T, self.hidden.bias[None], self.output.weight]
        return torch.cat(rows).detach().cpu().double().numpy()

    @torch.no_grad()
    def set_weights(self, weights: np.ndarray) -> None:
        rows = torch.from_numpy(weights)
        self.hidden.weight.copy_(rows[:WIDTH].T)
        self.hidden.bias.copy_(rows[WIDTH])
        self.output.weight.copy_(rows[WIDTH + 1 :])

    def _checked(self, obs: Any) -> tuple[np.ndarray, np.ndarray]:
        problem = self.problem
        if not isinstance(obs, dict) or not {"belief", "history"} <= set(obs):
            raise InputError(
                "The graph network reads answers. Wrap the environment: AnswerHistory."
            )
        belief, history = (
            torch.as_tensor(obs[name]).cpu().numpy() for name in ("belief", "history")
        )
        batch, sizes = belief.shape[:1], [problem.n_items, problem.n_workers, problem.n_classes]
        shapes = (*batch, problem.observation_size), (*batch, problem.most_labels, 3)
        if (belief.shape, history.shape) != shapes:
            raise InputError(
                f"The graph network of this {problem} takes a batch of observations of the shapes "
                f"{shapes[0][1:]} and {shapes[1][1:]}, not {belief.shape} and {history.shape}."
            )
        in_range = ((history >= -1) & (history < sizes)).all() and np.isfinite(belief).all()
        if not in_range or ((history[..., 0] < 0) & (history[..., 2] >= 0)).any():
            raise InputError("The graph network takes observations as they are, unscaled.")
        return np.array(belief, np.float32, order="C"), history.astype(np.int64)

    def inputs(self, obs: Any) -> Tensor:
        """Batch by row by input: a row for each action that was ever open, and a last for stopping.

        Each history is read from its start. Agents that play keep their place in it instead.
        """
        beliefs, histories = self._checked(obs)
        summary = summary_of(self.problem)
        shape = len(beliefs), summary.availability.n_slots() + 1, WIDTH
        within_limit("The number of the graph network's inputs", int(np.prod(shape)), MAX_CELLS)
        out, read = np.empty(shape, np.float32), describe.bind(summary)
        for belief, history, rows in zip(beliefs, histories, out):
            read.call(belief, history[history[:, 2] >= 0], self.problem.ticks(belief[-1]), rows)
        return torch.from_numpy(out).to(self.hidden.weight)

    def forward(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        problem, inputs = self.problem, self.inputs(obs)
        scores = self.score(inputs)
        logits = scores.new_full((len(scores), problem.n_actions), CLOSED)
        if problem.capacity:
            logits[:, problem.capacity.actions.astype(np.int64)] = scores[:, :-1]
        else:
            logits[:, : scores.shape[1] - 1] = scores[:, :-1]
        if problem.priced and problem.cost_weight:
            logits[:, -1] = scores[:, -1]
        return logits, problem.n_items * self.critic(inputs[:, :-1].mean(1)).squeeze(-1) / 10
