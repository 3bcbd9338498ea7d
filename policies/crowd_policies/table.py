"""The built-in policies by name, and what each one needs of a problem."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from crowd_env.errors import InputError, check_keywords, unknown
from crowd_policies import needs

if TYPE_CHECKING:
    from crowd_env.core.problem import Problem


def _one_label_ahead(function: str) -> dict[Callable[[Problem], bool], str]:
    return {needs.independent_items: f"knowledge_gradient.items:{function}"}


# name -> need -> "module:function", a factory in this package. The first need that is met decides.
POLICIES: dict[str, dict[Callable[[Problem], bool], str]] = {
    "random": {
        needs.single_requests: "baselines.random_choice:build",
        needs.batches: "oneshot.batches:RandomBatches",
    },
    "uniform": {needs.single_requests: "baselines.overlap:uniform"},
    "tiebreak": {needs.equal_prices: "baselines.overlap:tiebreak"},
    "regular": {needs.counted_batches: "oneshot.batches:RegularBatches"},
    "uncertainty": {needs.features: "knowledge_gradient.features:uncertainty"},
    "kg": _one_label_ahead("kg") | {needs.features: "knowledge_gradient.features:kg"},
    "rkg": _one_label_ahead("rkg"),
    "okg": _one_label_ahead("okg") | {needs.features: "knowledge_gradient.features:okg"},
    "cvar": dict.fromkeys([needs.coins, needs.coins_and_workers], "knowledge_gradient.items:cvar"),
    "gittins": {needs.coins: "gittins.index:build"},
    "dp": {needs.coins: "exact.dp:build"},
    "joint": {needs.coins_and_workers: "workers.joint:build"},
    "least-sure": {
        needs.independent_items: "workers.least_sure:build",
        needs.batches: "oneshot.least_sure:LeastSureBatches",
    },
    "cascade": {needs.prices: "baselines.cascade:build"},
    "thompson": {needs.chosen_workers: "baselines.thompson:build"},
    "iethresh": {needs.chosen_workers: "baselines.iethresh:build"},
    "activelab": {needs.prices: "baselines.activelab:build"},
    "voi": {needs.single_requests: "voi.policy:build", needs.batches: "voi.anonymous:VoiBatches"},
}


class Policy(Protocol):
    def reset(self, seed: int | None = None) -> None: ...

    def act(self, obs: Any, info: dict[str, Any]) -> Any: ...


class MisfitError(InputError):
    """The policy cannot play this problem."""


def fitting(problem: Problem) -> list[str]:
    """The built-in policies whose needs the problem meets."""
    return [name for name, forms in POLICIES.items() if any(need(problem) for need in forms)]


def names(env_id: str | None = None) -> list[str]:
    """The built-in policies, or those that fit one environment with its default arguments."""
    if env_id is None:
        return list(POLICIES)
    from crowd_env.interface.sources import make_env

    return fitting(make_env(env_id, {}).unwrapped.problem)


def misfit(name: str, problem: Problem, reason: str = "") -> MisfitError:
    """The error for a policy that does not fit, with those that do."""
    others = ", ".join(other for other in fitting(problem) if other != name)
    where = reason or problem.env_id
    return MisfitError(f"The policy {name!r} does not fit {where}. These do: {others}.")


def find_factory(name: str, problem: Problem) -> Callable[..., Policy]:
    if not isinstance(name, str) or name not in POLICIES:
        raise unknown("policy", name, POLICIES)
    for need, factory in POLICIES[name].items():
        if need(problem):
            return pkgutil.resolve_name(f"crowd_policies.{factory}")
    raise misfit(name, problem)


def make(policy: str | Callable[..., Policy], env: Any, **options: Any) -> Policy:
    """Build a policy for `env` from a built-in name or a factory `f(problem, **options)`.

    A built-in policy's `act` takes one observation, or a vector environment's batch.
    """
    from crowd_env.core.problem import problem_of

    problem = problem_of(env)
    factory = policy if callable(policy) else find_factory(policy, problem)
    check_keywords(factory, options, "policy option")
    return factory(problem, **options)
