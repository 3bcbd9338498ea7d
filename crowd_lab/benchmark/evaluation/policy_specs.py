"""The many ways to name a policy, reduced to one: a function from a problem to a policy."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import crowd_policies
from crowd_env.core.problem import Problem
from crowd_env.errors import InputError, unknown
from crowd_env.interface.imports import import_object
from crowd_lab.benchmark.evaluation.models import Model
from crowd_lab.benchmark.evaluation.settings import parse_settings, split_options

AGENT = "agent"
OWN_AGGREGATORS = {"joint": "joint", "least-sure": "bayes-ds", "voi": "auto"}


@dataclass(frozen=True)
class PolicySpec:
    build: Callable[[Problem], Any]
    aggregator: str = "belief"
    """What turns its answers into labels, unless the user says otherwise."""

    def __call__(self, problem: Problem) -> Any:
        return self.build(problem)

    def aggregator_for(self, problem: Problem) -> str:
        """In a market every policy is scored by the default aggregator, which reads the roster."""
        return "auto" if problem.priced else self.aggregator


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Turn an error in a user's code into one line that says where it was raised."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        culprit = getattr(error, "culprit", f"The policy {name!r}")
        raise InputError(
            f"{culprit} raised {type(error).__name__}: {error} "
            f"({Path(place.filename).name}, line {place.lineno})."
        ) from error


def _agent(folder: Path | None, options: dict[str, Any]) -> PolicySpec:
    import crowd_agents

    return _from_object(crowd_agents.load_agent(folder), options)


def _from_object(policy: Any, options: dict[str, Any]) -> PolicySpec:
    plays = hasattr(policy, "act") or hasattr(policy, "act_batch")
    if not isinstance(policy, type) and (plays or hasattr(policy, "predict")):
        if options:
            raise InputError("Options go with a factory, not with a policy that is already built.")
        return PolicySpec(lambda problem: policy if plays else Model(policy, problem))
    if not callable(policy):
        raise InputError(f"{policy!r} is no policy name, factory, policy or model.")
    return PolicySpec(lambda problem: crowd_policies.make(policy, problem, **options))


def policy_spec(policy: Any) -> PolicySpec:
    """A name with options, `module:attribute`, a trained folder, a factory, policy or model."""
    if isinstance(policy, PolicySpec):
        return policy
    if isinstance(policy, Path):
        return _agent(policy, {})
    if not isinstance(policy, str):
        return _from_object(policy, {})
    name, pairs = split_options(policy)
    if name in crowd_policies.names():
        options = parse_settings(pairs)
        return PolicySpec(
            lambda problem: crowd_policies.make(name, problem, **options),
            OWN_AGGREGATORS.get(name, "belief"),
        )
    if name == AGENT:
        return _agent(None, parse_settings(pairs))
    if Path(policy).is_dir():
        return _agent(Path(policy), {})
    if ":" in name:
        with blamed(name):
            return _from_object(import_object(name, "policy"), parse_settings(pairs))
    if "/" in name:
        raise InputError(f"There is no folder {policy}. Name one that crowd train wrote.")
    raise unknown("policy", name, [*crowd_policies.names(), AGENT])


def names_folder(policy: str) -> bool:
    """Whether `policy` is a folder. A built-in name never is."""
    return policy not in [*crowd_policies.names(), AGENT] and Path(policy).is_dir()


def members(policy: str) -> list[PolicySpec]:
    """The policies of one row: several for a folder of training runs, else one."""
    holds_runs = names_folder(policy) and not Path(policy, "agent.json").exists()
    runs = sorted(Path(policy).glob("*/agent.json")) if holds_runs else []
    return [policy_spec(run.parent) for run in runs] or [policy_spec(policy)]
