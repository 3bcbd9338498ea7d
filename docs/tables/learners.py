"""Train and score the learners of the track: python -m docs.tables.learners [NAME]...

A NAME is a recipe, its millions of steps and a seed, such as `shared-2-0`. With none, those
that ship are made. Runs are kept in runs/agents, and only missing ones are trained. Each one's row
then replaces that of its name among the suite's shipped results, and the curves are drawn again.
"""

import itertools
import json
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO

import crowd_agents
from crowd_agents.training.validation import Validation
from crowd_env import ChooseWorker
from crowd_lab.benchmark.evaluation.models import Model
from crowd_lab.benchmark.suite import learners, plots
from crowd_lab.benchmark.suite.cells import FOLDER
from crowd_lab.reporting.figures import save_figure
from crowd_policies.runtime import track
from docs.tables.common import DOCS, MARKET, command

RUNS = DOCS.parent / "runs" / "agents"
SEEDS, POINTS = (0, 1, 2), 5  # of a curve, after its first
TITLES = {"stock": "stock PPO, ChooseWorker", "shared": "PPO, shared", "graph": "evolution, graph"}
SMALL = track.ARGUMENTS | {"n_items": 40}
AGAIN = [{}, {}, {"n_items": 300}, {"round_size": 50}, {"delay": 20}]  # they get a larger share
MIX = track.MIX + [{"crowd": "random"} | own for own in AGAIN]
RECIPES: dict[str, dict[str, Any]] = {
    "stock": {"env_kwargs": SMALL},
    "shared": {"env_kwargs": SMALL},
    "graph": {"algo": "es", "imitate": "voi", "mix": MIX},
}
STOCK: dict[str, Any] = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "gamma": 0.5}
STOCK_ENVS, STOCK_REWARD = 64, {"cost_weight": 0.06, "reward": "expected"}
# With the larger budget, both kinds of PPO pass over each rollout once.
LONG_STOCK, LONG_STOCK_ENVS = STOCK | {"batch_size": 2048, "n_epochs": 1}, 512


def trained(folder: Path, settings: Any) -> Path:
    """A run that was cut short goes on, and a finished one is left as it is."""
    done = folder / "finished"
    if not done.exists():
        crowd_agents.train(settings, folder, resume=(folder / "agent.json").exists())
        done.touch()
    return folder


def stock_trained(folder: Path, settings: Any) -> Path:
    """Stock MaskablePPO on `ChooseWorker`. On the track it is validated as the others are."""
    if (folder / "record.json").exists():
        return folder
    arguments, began = settings.env_kwargs | STOCK_REWARD, time.process_time()
    long = settings.steps > min(track.BUDGETS)
    recipe, n_envs = (LONG_STOCK, LONG_STOCK_ENVS) if long else (STOCK, STOCK_ENVS)
    envs = crowd_agents.make_vec_env(
        MARKET, n_envs, settings.seed, wrapper=ChooseWorker, **arguments
    )
    envs.every_info = False
    model = MaskablePPO("MlpPolicy", envs, 0.002, seed=settings.seed, **recipe)
    rollout, curve = n_envs * recipe["n_steps"], []
    for part in range(POINTS + 1):
        if part:
            model.learn(settings.steps // POINTS // rollout * rollout, reset_num_timesteps=False)
        if settings.track:
            found = Validation(settings).of(partial(Model, model))
            curve.append({"steps": model.num_timesteps, "validation": found})
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder / "model.zip")
    record = {"steps": model.num_timesteps, "seconds": time.process_time() - began, "curve": curve}
    (folder / "record.json").write_text(json.dumps(record))
    return folder


def stock(problem: Any, run: str) -> Model:
    return Model(MaskablePPO.load(RUNS / run / "model.zip"), problem)


def run_of(name: str) -> Path:
    recipe, millions, seed = name.split("-")
    steps = int(millions) * 10**6
    settings = crowd_agents.Settings(MARKET, steps=steps, seed=int(seed), **RECIPES[recipe])
    long = steps > min(track.BUDGETS)
    sizes: dict[str, Any] = {
        "validate_every": steps // POINTS,
        "validation_episodes": 300 if long else 100,
    }
    if recipe == "graph":
        sizes["n_envs"] = len(MIX) * (4 if long else 2)
    if recipe == "shared" and long:
        sizes["epochs"] = 1
    settings = replace(settings, track=True, **sizes)
    return (stock_trained if recipe == "stock" else trained)(RUNS / name, settings)


def row_of(name: str) -> dict[str, Any]:
    folder, recipe = run_of(name), name.partition("-")[0]
    policy, own = f"'{folder}'", {"learner": TITLES[recipe], "run": name}
    if recipe == "stock":
        record = json.loads((folder / "record.json").read_bytes())
        policy = f"docs.tables.learners:stock,run={name} --steps {record['steps']}"
        own["curve"] = record["curve"]
    with tempfile.TemporaryDirectory() as out:
        (row,) = command(f"suite --group track --jobs 1 -o '{out}' --policy {policy}")["learners"]
    return row | own


def main(names: list[str]) -> None:
    every = itertools.product([own // 10**6 for own in track.BUDGETS], RECIPES, SEEDS)
    known = [f"{recipe}-{millions}-{seed}" for millions, recipe, seed in every]
    if unknown := set(names) - set(known):
        sys.exit(f"There is no run {unknown.pop()}. The runs are: {', '.join(known)}.")
    for name in names or [row["run"] for row in learners.shipped()]:
        row, path = row_of(name), FOLDER / "results" / "learners.json"
        rows = {own["run"]: own for own in json.loads(path.read_bytes())} | {name: row}
        lines = ",\n".join(json.dumps(rows[own]) for own in known if own in rows)
        path.write_text(f"[\n{lines}\n]\n")
    if curves := plots.learning(learners.shipped()):
        save_figure(curves, DOCS / "images" / "learning.png")


if __name__ == "__main__":
    main(sys.argv[1:])
