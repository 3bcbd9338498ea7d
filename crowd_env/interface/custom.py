"""Building a spec from an id's arguments, with a user's own crowd or belief in place of ours."""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from crowd_env.core.problem import Problem
from crowd_env.core.spec import Panel, Spec
from crowd_env.errors import InputError, unknown_keyword
from crowd_env.interface.imports import import_object
from crowd_env.models.user.belief import LARGEST, PUBLIC_PARTS, layout_of, python_belief
from crowd_env.models.user.crowd import python_crowd

SHARED_ARGUMENTS = ("crowd", "belief", "render_mode")
_OF_OUR_CROWDS = ("dataset", "theta", "true_prior", "rho", "true_worker_prior", "q")


def argument_names(make_spec: Callable[..., Spec]) -> list[str]:
    return list(dict.fromkeys([*inspect.signature(make_spec).parameters, *SHARED_ARGUMENTS]))


def _names_an_object(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[\w.]+:\w+", value))


def _factory(what: str, value: Any) -> Callable[[Problem], Any]:
    factory = import_object(value, what) if _names_an_object(value) else value
    if not callable(factory):
        raise InputError(
            f"{what} must be a factory f(problem), such as a class, or 'module:attribute' of one, "
            f"not {reprlib.repr(value)}."
        )
    return factory


def _panels(parts: Any) -> list[Panel]:
    """Whichever parts have a number, or a row of numbers, for each bar."""
    shown = {name: part for name, part in parts._asdict().items() if part.ndim in (1, 2)}
    columns = {name: part.reshape(len(part), -1).T for name, part in shown.items()}
    return [
        Panel("row", name, {f"{name} {n}": column for n, column in enumerate(each)})
        for name, each in columns.items()
    ]


def _with_belief(spec: Spec, factory: Callable[[Problem], Any]) -> Spec:
    kept = {name: shape for name, shape in spec.problem.layout.items() if name in PUBLIC_PARTS}
    layout = layout_of(factory, spec.problem) | kept
    problem = replace(spec.problem, _layout=tuple(layout.items()))
    belief = partial(python_belief, factory, problem)
    sample = belief(1).beliefs[0]
    predicts = hasattr(sample, "expected_gain")
    return replace(
        spec,
        problem=problem,
        belief=belief,
        reward="gain" if spec.reward == "expected" and not predicts else spec.reward,
        panels=_panels,
        bounds=(-LARGEST, LARGEST) if hasattr(sample, "observation") else spec.bounds,
        aggregator=None,
        exact_belief=False,
        in_python=True,
    )


def _with_crowd(spec: Spec, factory: Callable[[Problem], Any]) -> Spec:
    crowd = partial(python_crowd, factory, spec.problem, spec.features is None)
    return replace(spec, crowd=crowd, exact_belief=False, in_python=True)


def build_spec(make_spec: Callable[..., Spec], given: Mapping[str, Any]) -> Spec:
    """`make_spec(**given)`, with the arguments that every id takes."""
    arguments, known = dict(given), argument_names(make_spec)
    env_id = arguments.pop("env_id", None)  # of `crowd_env.register`
    for name in arguments:
        if name not in known:
            raise unknown_keyword("argument", name, known, "__init__()")
    belief, crowd = arguments.pop("belief", None), arguments.pop("crowd", None)
    has_named_crowds = "crowd" in inspect.signature(make_spec).parameters
    if crowd is not None and has_named_crowds and not (callable(crowd) or _names_an_object(crowd)):
        arguments["crowd"], crowd = crowd, None
    for name in _OF_OUR_CROWDS if crowd is not None else ():
        if arguments.get(name) is not None:
            raise InputError(
                f"{name} describes a built-in crowd. Leave it out, or leave out crowd."
            )
    spec = make_spec(**arguments)
    if env_id is not None:
        spec = replace(spec, problem=replace(spec.problem, env_id=env_id))
    if belief is not None:
        spec = _with_belief(spec, _factory("belief", belief))
    return spec if crowd is None else _with_crowd(spec, _factory("crowd", crowd))
