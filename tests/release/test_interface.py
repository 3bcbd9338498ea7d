"""A program or a command line written against an earlier release still means the same."""

import pkgutil

import pytest

from . import surface
from .compare import assert_kept, recorded
from .record import RELEASES

VARIADIC = "VAR_POSITIONAL", "VAR_KEYWORD"


def each_of(record):
    """Run a test on every entry of this record, in every release."""
    entries = [
        pytest.param(name, then, id=f"{release} {name}")
        for release in RELEASES
        for name, then in recorded(record, release).items()
    ]
    return pytest.mark.parametrize(("name", "then"), entries)


def same_default(name, today, then):
    """Two defaults have moved on: the aggregator of users' own files, and the suite's version."""
    moved = {"aggregator": [("bayes-ds", "auto"), ("'bayes-ds'", "'auto'")], "suite": [(1, None)]}
    return today == then or (then, today) in moved.get(name, [])


@each_of("names")
def test_a_public_name_takes_the_same_calls(name, then):
    package, _, attribute = name.rpartition(".")
    if package == "crowd_agents":
        pytest.importorskip("stable_baselines3")
    assert attribute in pkgutil.resolve_name(package).__all__
    today = surface.describe(pkgutil.resolve_name(f"{package}:{attribute}"))
    for part in ("members", "bases"):
        assert set(today.get(part, [])) >= set(then.get(part, []))
    now = {parameter: (kind, default) for parameter, kind, default in today["parameters"]}
    for position, (parameter, kind, default) in enumerate(then["parameters"]):
        if kind in VARIADIC:
            assert kind in [each for each, _ in now.values()]
            continue
        assert kind == "KEYWORD_ONLY" or today["parameters"][position][:2] == [parameter, kind]
        assert default is None or same_default(parameter, now[parameter][1], default), parameter
        del now[parameter]
    assert all(default is not None or kind in VARIADIC for kind, default in now.values())


@each_of("flags")
def test_a_command_takes_the_same_flags(name, then):
    today = surface.flags()[name]
    for flag, old in then.items():
        now = today.pop(flag)
        assert now["switch"] == old["switch"], flag
        assert now["repeatable"] >= old["repeatable"], flag
        assert now["required"] <= old["required"], flag
        assert same_default(flag.lstrip("-"), now["default"], old["default"]), flag
    assert not any(new["required"] for new in today.values())


@each_of("json_keys")
def test_a_command_prints_the_same_keys(name, then):
    if name.startswith("train"):
        pytest.importorskip("stable_baselines3")
    if name == "compare suite-2":  # an older `auto` scored that run, so no shipped row stands by it
        then = then | {"shipped": {}}
    assert_kept(surface.json_keys(name), then)
