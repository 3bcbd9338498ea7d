"""An environment with its arguments, as an evaluation sees it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crowd_env.core.problem import Problem
from crowd_env.core.spec import Spec
from crowd_env.interface.base import budget_in_ticks
from crowd_env.interface.sources import Source, is_plain, make_env, make_vector_env, name_of, takes
from crowd_policies.runtime.rollout import Episodes, blank_episodes


@dataclass(frozen=True)
class Task:
    source: Source
    """An id, a function that returns an environment, or `module:attribute` of either."""
    arguments: dict[str, Any]

    @property
    def name(self) -> str:
        return name_of(self.source)

    @cached_property
    def options(self) -> dict[str, Any]:
        """Of every reset. A function that takes no budget gets it here."""
        if "budget" not in self.arguments or takes(self.source, "budget"):
            return {}
        return {"budget": self.arguments["budget"]}

    @property
    def _own_arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if name not in self.options}

    @cached_property
    def env(self) -> Any:
        env = make_env(self.source, self._own_arguments)
        if self.options:  # a budget that is too large shows now
            env.reset(seed=0, options=self.options)
        return env

    def vector_env(self, num_envs: int) -> Any:
        return make_vector_env(self.source, num_envs, self._own_arguments)

    @property
    def spec(self) -> Spec:
        return self.env.unwrapped.crowd_spec

    @cached_property
    def problem(self) -> Problem:
        problem, budget = self.spec.problem, self.options.get("budget")
        if budget is None:
            return problem
        own = replace(problem, budget=budget, min_budget=budget)
        vars(own)["ticks_per_unit"] = problem.ticks_per_unit  # the engine's
        return own

    @property
    def budget_in_ticks(self) -> int:
        """For `Engine.reset`."""
        return budget_in_ticks(self.spec.problem, self.options.get("budget"))

    @property
    def scored_items(self) -> np.ndarray | None:
        """Of a replay: whether each item has a truth."""
        table = self.spec.table
        return table.truth >= 0 if table and table.truth is not None else None

    def drawn_items(self, keys: np.ndarray) -> tuple[np.ndarray, int]:
        """Where episodes are drawn: their items' places among the scored ones, and how many are."""
        crowd: Any = self.spec.crowd(1)
        places = np.zeros((len(keys), self.problem.n_items), np.int64)
        for n, key in enumerate(keys.tolist()):
            crowd.draw(0, key)
            places[n] = np.searchsorted(crowd.scored, crowd.items[0])
        return places, len(crowd.scored)

    @property
    def cost_of_all(self) -> float:
        """Of a replay: the budget that buys every recorded label."""
        problem = self.problem
        if not (problem.priced and problem.roster and problem.capacity):
            return len(self.spec.table or ())
        prices = problem.roster.price[problem.capacity.actions % problem.n_workers]
        return round(float(prices @ problem.capacity.counts), 9)

    @property
    def is_wrapped(self) -> bool:
        """Whether a wrapper or a subclass may change what the engine does."""
        return not is_plain(self.env)

    def blank(self, count: int, with_history: bool, with_verdicts: bool = False) -> Episodes:
        problem = self.problem
        length, n_classes = problem.most_labels * with_history, problem.n_classes * with_verdicts
        return blank_episodes(count, problem.n_items, length, n_classes)
