"""The public names, the commands' flags and JSON keys, and suite 1's shipped figures."""

import contextlib
import dataclasses
import hashlib
import importlib
import inspect
import io
import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import typer

from crowd_lab import cli

from .episodes import SHIPPED, evaluated, small_table

PACKAGES = "crowd_env", "crowd_policies", "crowd_agents", "crowd_lab", "crowd_lab.oneshot"
STORED_RUNS = Path(__file__).parents[1] / "lab"
# Users receive these, and do not construct them.
RESULT_CLASSES = "Aggregation", "Problem"


def _shown(default):
    if default is inspect.Parameter.empty:
        return None
    return "a function" if inspect.isfunction(default) else repr(default)


def signature(function):
    """Each public parameter as [name, kind, the default's repr or None]."""
    return [
        [name, each.kind.name, _shown(each.default)]
        for name, each in inspect.signature(function).parameters.items()
        if not name.startswith("_")
    ]


def describe(value):
    """A function's parameters, or a class's with its public members and outside base classes."""
    if not inspect.isclass(value):
        return {"parameters": signature(value)}
    ours = [base for base in value.__mro__ if base.__module__.startswith("crowd_")]
    members = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(value):
        members |= {field.name for field in dataclasses.fields(value)}
    constructed = value.__name__ not in RESULT_CLASSES and not issubclass(value, Exception)
    return {
        "parameters": signature(value) if constructed else [],
        "members": sorted(name for name in members if not name.startswith("_")),
        "bases": [base.__name__ for base in value.__mro__ if base not in ours],
    }


def names():
    packages = map(importlib.import_module, PACKAGES)
    return {
        f"{package.__name__}.{name}": describe(getattr(package, name))
        for package in packages
        for name in package.__all__
    }


def flags():
    """For each command, each spelling of each flag. Positional arguments are `#0`, `#1`, ..."""
    root = typer.main.get_command(cli.app)
    found = {}
    for name, command in {"crowd": root, **root.commands}.items():
        found[name], position = {}, 0
        for each in command.params:
            spellings = each.opts
            if each.param_type_name == "argument":
                spellings, position = [f"#{position}"], position + 1
            about = {"default": each.default, "required": each.required}
            about["repeatable"] = each.multiple or each.nargs == -1
            about["switch"] = getattr(each, "is_flag", False)
            found[name] |= dict.fromkeys(spellings, about)
    return found


_FIRST_LINES = (
    "aggregate labels.csv --truth truth.csv --aggregator bayes-ds",
    "assign truth.csv --per-item 2 --per-worker 3",
    "bench --set n_items=5 --budget 8 --episodes 4 --policy uniform --policy least-sure",
    "compare suite",
    "next labels.csv --count 4 --price 0.1",
    "oneshot --tasks 40 --degree 4 --trials 2",
    "oneshot --tasks 40 --q 0.9 --target-error 0.2 --trials 2",
    "oneshot --tasks 40 --target-error 0.2 --plan",
    "savings labels.csv --truth truth.csv --price 0.1 --episodes 2 --aggregator bayes-ds",
    "solve --n-items 2 --budget 4",
    "speed --only oneshot",
    "suite --quick --policy okg --jobs 1 -o suite",
    "train -o run --set n_items=4 --steps 256 --hyper n_envs=4 --hyper validation_episodes=4",
)
_LATER_LINES = (
    "aggregate labels.csv --truth truth.csv",
    "audit labels.csv --count 5 -o sample.csv",
    "bench --env CrowdMarket-v0 --set n_items=4 --budget 4 --episodes 2 --policy cascade",
    "compare suite-2",
    "fit labels.csv -o crowd.json",
    "next labels.csv --roster workers.csv --budget 4",
    "plan labels.csv --truth truth.csv --n-items 50",
    "savings labels.csv --truth truth.csv --roster workers.csv --episodes 2",
)
COMMAND_LINES = {"f2e27a9": _FIRST_LINES, "898da53": _LATER_LINES}


def _keys(value):
    """The nested keys of a JSON value. A list has those of all its members."""
    if isinstance(value, list):
        return {key: inner for member in value for key, inner in _keys(member).items()}
    return {key: _keys(inner) for key, inner in value.items()} if isinstance(value, dict) else {}


def json_keys(line):
    """The keys that a command line prints with `--json`, in a folder of small inputs."""
    table, printed = small_table(n_items=40), io.StringIO()
    labels = pd.DataFrame({"item": table.item, "worker": table.worker, "label": table.label})
    truth = pd.DataFrame({"item": range(table.n_items), "truth": table.truth})
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        labels.drop_duplicates(["item", "worker"]).to_csv("labels.csv", index=False)
        truth[(truth.truth >= 0) & truth.item.isin(labels.item)].to_csv("truth.csv", index=False)
        roster = {"worker": range(table.n_workers), "kind": "person", "price": 1}
        pd.DataFrame(roster).to_csv("workers.csv", index=False)
        for name in ("suite", "suite-2"):
            shutil.unpack_archive(STORED_RUNS / f"{name}-format-1.zip", name)
        with contextlib.redirect_stdout(printed):
            assert cli.run([*line.split(), "--json"]) == 0
    return _keys(json.loads(printed.getvalue()))


SUITE_SAMPLE = (
    ("exact-uneven", "okg"),
    ("hard-items", "gittins"),
    ("poor-workers", "joint"),
    ("overrated-workers", "okg"),
    ("four-classes", "okg"),
    ("features-50", "okg"),
    ("hammers", "least-sure"),
)


def shipped_suite():
    return json.loads(SHIPPED[0].read_bytes())


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def suite_episodes(cell_name, policy, episodes=None):
    """The first episodes of a cell, or all, as its shipped description says to play them."""
    (cell,) = (row for row in shipped_suite()["table"] if row["cell"] == cell_name)
    settings = cell["seed"], cell["arguments"], cell["aggregator"]
    return evaluated(policy, cell["env"], episodes or cell["episodes"], *settings)
