"""Writes a release's folder in `records/`, from whichever crowd-env is installed.

With that release on the path, from `tests/`: `python -m release.record RELEASE [RECORD]...`.
Never record them from newer code: a test that fails against them has found a broken promise.
"""

import inspect
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

import crowd_policies
from crowd_env.aggregation import AGGREGATORS as ALL_AGGREGATORS
from crowd_env.aggregation import find_aggregator
from crowd_env.core.registry import ENVIRONMENTS
from crowd_policies.table import find_factory

from . import episodes, market, surface
from .episodes import AGGREGATORS, ARGUMENTS, BINARY_AGGREGATORS, CASES

RECORDS = Path(__file__).parent / "records"


def plain(value):
    """`value` as JSON holds it, with ten significant digits."""
    text = json.dumps(value, default=lambda array: np.asarray(array).tolist())
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.10g}"))


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def environments():
    for name, case in CASES.items():
        yield f"single {name}", episodes.single(*case)
        for mode in ("NextStep", "SameStep"):
            yield f"{mode} {name}", episodes.vector(*case, mode)
    for name, case in ARGUMENTS.items():
        yield name, episodes.single(*case, steps=8)


def policies():
    for name, (env_id, arguments) in CASES.items():
        for policy in crowd_policies.names(env_id):
            try:
                yield f"{policy} {name}", episodes.played(policy, env_id, arguments)
            except crowd_policies.MisfitError:
                continue


def aggregators():
    for name in (*AGGREGATORS, *BINARY_AGGREGATORS):
        for n_classes in (2, 3) if name in AGGREGATORS else (2,):
            for gold in (0, 1):
                yield f"{name} {n_classes} {gold}", episodes.aggregated(name, n_classes, gold)


def names():
    return surface.names().items()


def flags():
    return surface.flags().items()


def json_keys():
    for line in surface.COMMAND_LINES[sys.argv[1]]:
        yield line, surface.json_keys(line)


def suite():
    yield "sha256", surface.digest(surface.shipped_suite())
    for cell, policy in surface.SUITE_SAMPLE:
        yield f"{policy} {cell}", surface.suite_episodes(cell, policy, 3)


def stored():
    """What other libraries store about us: Minari an environment's spec, and SB3 a model."""
    from stable_baselines3 import PPO

    import crowd_agents

    for name, (env_id, arguments) in CASES.items():
        if "dataset" not in arguments:
            yield name, gym.make(env_id, **arguments).spec.to_json()
    env_id, arguments = CASES["workers-once"]  # its problem has every optional part
    env = gym.make(env_id, **arguments)
    keywords = {"problem": env.unwrapped.problem, "hidden": 4}
    model = PPO(crowd_agents.SharedPolicy, env, policy_kwargs=keywords, n_steps=64, seed=0)
    model.learn(64).save(RECORDS / "f2e27a9" / "ppo.zip")
    yield "ppo.zip", episodes.evaluated(model, env_id, 4, 1, arguments)


def markets():
    for name, arguments in market.CASES.items():
        yield f"single {name}", market.single(market.MARKET, arguments)
        yield f"vector {name}", market.vector(arguments)
    yield "spec", gym.make(market.MARKET, **market.CASES["rounds"]).spec.to_json()


def suite_2():
    return market.suite_cells()


def agents():
    """Runs of `crowd train`, and SB3 models that hold a problem of ours."""
    from sb3_contrib import MaskablePPO

    import crowd_agents

    folder, small = RECORDS / "898da53", {"n_items": 4, "budget": 8}
    for name, own in market.GRAPH_RUNS.items():
        sizes = {"steps": 64, "n_envs": 4, "validation_episodes": 4, "imitation_states": 900}
        settings = crowd_agents.Settings(env_kwargs=small, net="graph", hidden=4, **own, **sizes)
        with tempfile.TemporaryDirectory() as run:
            crowd_agents.train(settings, run)
            unneeded = shutil.ignore_patterns("tensorboard", ".lock")
            shutil.copytree(run, folder / name, ignore=unneeded)
    yield "workers-es", episodes.evaluated(folder / "workers-es", episodes.WORKERS, 4, 1, small)
    models = {
        "shared": (*CASES["workers-once"], {"hidden": 4}),
        "mlp": (market.MARKET, market.CASES["people"], {"hidden": 4, "net": "mlp"}),
    }
    for name, (env_id, arguments, keywords) in models.items():
        envs = crowd_agents.make_vec_env(env_id, 4, seed=0, **arguments)
        keywords = {"policy_kwargs": keywords | {"problem": envs.problem}, "n_steps": 16}
        model = MaskablePPO(crowd_agents.MaskableSharedPolicy, envs, seed=0, **keywords)
        model.learn(64).save(folder / f"{name}.zip")
        obs = envs.reset()
        yield f"{name}.zip", {"obs": obs, "actions": model.predict(obs, deterministic=True)[0]}


def manual():
    """The Python examples of each page of the release's manual."""
    root = Path(crowd_policies.__file__).parents[2]
    for page in [root / "README.md", *sorted(root.glob("docs/**/*.md"))]:
        if found := examples(page):
            yield page.relative_to(root).as_posix(), found


def options():
    """The options of policies and aggregators that its manual names, with their defaults."""
    root = Path(crowd_policies.__file__).parents[2]
    text = "".join(page.read_text("utf-8") for page in root.glob("docs/*.md"))
    functions = {f"aggregator {name}": find_aggregator(name) for name in ALL_AGGREGATORS}
    for env_id in ENVIRONMENTS:
        problem = gym.make(env_id).unwrapped.problem
        for name in crowd_policies.names(env_id):
            functions[f"{env_id} {name}"] = find_factory(name, problem)
    for name, function in functions.items():
        given = list(inspect.signature(function).parameters.values())[1:]
        if found := {own.name: own.default for own in given if f"`{own.name}" in text}:
            yield name, found


RELEASES = {
    "f2e27a9": (environments, policies, aggregators, names, flags, json_keys, suite, stored),
    "898da53": (names, flags, markets, suite_2, json_keys, agents, manual, options),
}

if __name__ == "__main__":
    release, *wanted = sys.argv[1:]
    (RECORDS / release).mkdir(exist_ok=True)
    for part in RELEASES[release]:
        if part.__name__ in wanted or not wanted:
            lines = (
                f"{json.dumps(key)}:{json.dumps(plain(value), separators=(',', ':'))}"
                for key, value in part()
            )
            text = "{\n" + ",\n".join(lines) + "\n}\n"
            (RECORDS / release / f"{part.__name__}.json").write_text(text)
