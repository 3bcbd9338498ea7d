"""What the single and the vector environment share: a spec, an engine and the reset options."""

import copy
import difflib
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from crowd_env.checks import MAX_BYTES, check_memory, whole
from crowd_env.core.engine import Engine
from crowd_env.core.money import money_range
from crowd_env.core.problem import Problem
from crowd_env.core.randomness import MAX_KEY
from crowd_env.core.spec import Spec, bytes_of, is_small
from crowd_env.errors import InputError, unknown
from crowd_env.interface.custom import argument_names, build_spec
from crowd_env.interface.infos import make_infos, write_infos
from crowd_env.interface.render import checked_mode, render
from crowd_env.jit import jit

OWN_BUDGET = -1  # for `Engine.reset`


@jit
def _judge(engine: Engine, env_index: int, verdicts: np.ndarray) -> tuple[float, float]:
    engine.write_verdicts(env_index, verdicts)
    return engine.accuracy(env_index), engine.mean_loss(env_index)


def checked_key(key: Any) -> int:
    return whole("episode", key, 0, MAX_KEY)


def budget_in_ticks(problem: Problem, budget: Any) -> int:
    """One episode's budget, or `OWN_BUDGET` for None."""
    if budget is None:
        return OWN_BUDGET
    if problem.priced and problem.roster:
        cheapest = np.nan_to_num(problem.roster.price, nan=np.inf).min()
        wanted = money_range([budget] * 2, cheapest if np.isfinite(cheapest) else 0)[0]
    else:
        wanted = whole("budget", budget)
    if wanted > problem.budget:
        raise InputError(
            f"The option budget={budget:,} is past this environment's largest, "
            f"{problem.budget:,}. Make the environment with a larger budget."
        )
    return problem.ticks(wanted)


def _check_memory(spec: Spec, num_envs: int) -> None:
    """Refuse too many sub-environments, going by what a second one adds."""
    problem = spec.problem
    # A space holds bounds as large as the observations, and a step copies them.
    each = 14 * problem.observation_size + 2 * problem.n_actions * problem.actions_close
    if num_envs > 2 and num_envs * each <= MAX_BYTES:
        each += bytes_of(spec.engine(2)) - bytes_of(spec.engine(1))
    check_memory(f"{num_envs:,} sub-environments", num_envs * each)


class EnvBase:
    """Owns the engine. A subclass names its id's `make_spec`, which checks the arguments."""

    make_spec: ClassVar[Callable[..., Spec]]
    crowd_spec: Spec
    problem: Problem
    render_mode: str | None

    def _build(self, num_envs: int, render_mode: str | None, arguments: Mapping[str, Any]) -> None:
        """Nothing is compiled until it is called."""
        self.render_mode = checked_mode(render_mode)
        self.crowd_spec = spec = build_spec(type(self).make_spec, arguments)
        self.problem = spec.problem
        _check_memory(spec, num_envs)
        self._engine = spec.engine(num_envs)
        self._small = is_small(self.problem, num_envs)
        self._infos = make_infos(self.problem, self._engine)
        self._closes = self.problem.actions_close
        self._write_infos = write_infos.bind(self._infos, small=self._small)
        self.judge = _judge.bind(self._engine, small=self._small)
        """Its `call(env_index, verdicts)` fills those in, and returns the accuracy and the loss."""

    def item_accuracy(self, env_index: int = 0) -> np.ndarray:
        """For evaluators: 1 where the belief is right, 1/n in a tie of n, and 0 without a truth."""
        env_index = whole("env_index", env_index, 0, len(self._engine.obs) - 1)
        truth = self._engine.crowd.truth[env_index]
        verdicts = np.zeros((len(truth), self.problem.n_classes))
        self.judge.call(env_index, verdicts)
        return verdicts[np.arange(len(truth)), truth] * (truth >= 0)

    def _checked_options(self, options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
        """Refuse a misspelt option. Others are let through, since wrappers pass their own down."""
        for name in options or {}:
            if name in known:
                continue
            if name in argument_names(type(self).make_spec):
                warnings.warn(
                    f"The reset option {name!r} is ignored. It is an argument of the "
                    "environment: give it to gymnasium.make.",
                    stacklevel=3,
                )
            elif difflib.get_close_matches(str(name), known):
                raise unknown("option of reset", name, known)
        return options or {}

    def _checked_budget(self, budget: Any) -> int:
        return budget_in_ticks(self.problem, budget)

    def _masks(self) -> np.ndarray:
        """Sub-environment by action: whether it is open."""
        if self._closes:
            return self._infos.masks.copy()
        return np.ones((len(self._engine.obs), self.problem.n_actions), bool)

    def _hidden(self, env_index: int) -> dict[str, Any]:
        crowd = self._engine.crowd
        truth = crowd.truth[env_index].astype(np.int64)
        return {"truth": truth} | copy.deepcopy(crowd.hidden(env_index))

    def _frame(self, env_index: int) -> Any:
        parts = self.problem.unpack(self._engine.obs[env_index])
        left = "{:,.2f} left" if self.problem.priced else "{:,.0f} labels left"
        title = f"{self.problem.env_id}: {left.format(parts.remaining)}"
        return render(self.render_mode, title, self.crowd_spec.panels(parts))
