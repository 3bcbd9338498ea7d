"""The learned agents against their rivals. Missing runs are trained first, into runs/agents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import crowd_agents
from crowd_agents import storage
from crowd_agents.play import SHIPPED
from crowd_policies.runtime.samples import Sample, averaged
from docs.tables.common import DOCS, MARKET, WORKERS, dataset, figure, lead, play, run, table

RUNS = DOCS.parent / "runs" / "agents"
SHIPPED_RUNS = {MARKET: "CrowdMarket-v0", WORKERS: WORKERS}
SEEDS = (0, 1, 2)
_PAIRED = "± is the standard error over episodes, and leads are paired."


def trained(env_id: str, name: str, **changes: Any) -> Path:
    """A run with the shipped agent's settings and these changes."""
    folder = RUNS / env_id / name
    if not (folder / storage.RECORD).exists():
        settings = storage.read_record(SHIPPED / SHIPPED_RUNS[env_id])["settings"]
        crowd_agents.train(replace(settings, **changes), folder)
    return folder


def _seeds(env_id: str) -> list[Path]:
    return [trained(env_id, f"seed-{seed}", seed=seed) for seed in SEEDS]


def _against(rival: str, env_id: str, by: str, cases: dict[str, tuple[int, dict[str, Any]]]) -> str:
    rows = []
    for name, (episodes, arguments) in cases.items():
        theirs, *ours = (
            play(p, env_id, episodes, by, **arguments) for p in [rival, *_seeds(env_id)]
        )
        each = [f"{(own - theirs).mean:+z.4f}" for own in ours]
        rows.append(
            [name, f"{episodes:,}", figure(theirs, 4), *each, lead(averaged(ours) - theirs, 4)]
        )
    header = ["Setting", "Episodes", f"`{rival}`", *(f"Seed {seed}" for seed in SEEDS), "Mean lead"]
    caption = f"The accuracy of `{rival}` under the aggregator `{by}`, and each agent's lead on it."
    return table(header, rows, f"{caption} {_PAIRED}")


def workers() -> str:
    cases: dict[str, tuple[int, dict[str, Any]]] = {
        "T = 200": (2500, {"budget": 200}),
        "T = 500": (1200, {"budget": 500}),
        "K = 250, M = 40, T = 1,250": (60, {"n_items": 250, "n_workers": 40, "budget": 1250}),
        "`worker_prior=[2,1]`, T = 300": (500, {"worker_prior": [2, 1], "budget": 300}),
        "`true_worker_prior=[4,2]`, T = 300": (500, {"true_worker_prior": [4, 2], "budget": 300}),
        "`repeats=false`, T = 200": (500, {"repeats": False, "budget": 200}),
    }
    return _against("joint", WORKERS, "joint", cases)


def market() -> str:
    cases: dict[str, tuple[int, dict[str, Any]]] = {}
    for n_items, episodes in [(100, 800), (500, 120), (1000, 40)]:
        for crowd in ("people", "judges", "mixed", "random"):
            cases[f"{crowd}, {n_items:,} items"] = episodes, {"crowd": crowd, "n_items": n_items}
    cases["random, 8 classes"] = 300, {"crowd": "random", "n_classes": 8}
    cases["random, rounds of 50"] = 500, {"crowd": "random", "round_size": 50}
    return _against("voi", MARKET, "auto", cases)


def real() -> str:
    prices = {"model": 0.05, "person": 1, "expert": 10}
    cases: dict[str, tuple[int, dict[str, Any]]] = {
        name: (episodes, {"dataset": dataset(name), "budget": each * dataset(name).n_items})
        for name, each, episodes in [
            *[("rte", 2, 8), ("bluebird", 4, 20), ("dog", 2, 8), ("web", 2, 4)],
            *[("music", 2, 8), ("product", 2, 2), ("trec", 2, 2)],
        ]
    }
    for name, budget, episodes in [("dbpedia", 1114, 8), ("llmjudge", 4423, 2)]:
        cases[name] = episodes, {"dataset": dataset(name), "budget": budget, "prices": prices}
    cases["sketch"] = 4, {"dataset": dataset("sketch"), "budget": 100, "prices": {"model": 0.05}}
    found = _against("voi", MARKET, "auto", cases)
    return found.replace("over episodes,", "over episodes and items,")


def _ablated(env_id: str, task: dict[str, Any], es_steps: int) -> dict[str, Path]:
    """Runs that each lack a part of the recipe. PPO has no mix, so it trains on `task`."""

    def variant(name: str, changes: dict[str, Any]) -> Path:
        once = {"seed": 0, "validate_every": 10**9, "validation_episodes": 200}
        return trained(env_id, name, **once | changes)

    ppo: dict[str, Any] = {"algo": "ppo", "mix": [], "env_kwargs": task}
    ppo |= dict.fromkeys(["n_envs", "learning_rate", "batch_size"])
    blind = {"net": "mlp", "imitate": "", "hidden": None, "steps": 200_000}
    small = {"env_kwargs": task | {"n_items": 20, "budget": 80 if env_id == WORKERS else 40}}
    return {
        "No history: PPO on the belief": (
            SHIPPED / WORKERS if env_id == WORKERS else variant("belief", ppo | blind)
        ),
        "Imitation alone": variant("imitation", {"steps": 1}),
        "Imitation, then PPO": variant("ppo", ppo | small | {"steps": 20_000}),
        "No imitation: a short evolution": variant("evolution", {"imitate": "", "steps": es_steps}),
        "Imitation, then the same evolution": variant("short", {"steps": es_steps}),
        "The whole recipe": _seeds(env_id)[0],
    }


def ablations() -> str:
    columns = []
    cases: list[tuple[str, str, str, dict[str, Any], int]] = [
        (WORKERS, "joint", "joint", {"budget": 200}, 1_500_000),
        (MARKET, "voi", "auto", {"crowd": "random"}, 4_000_000),
    ]
    for env_id, rival, by, task, es_steps in cases:
        theirs, runs = play(rival, env_id, 600, by, **task), _ablated(env_id, task, es_steps)
        columns.append([lead(play(run, env_id, 600, by, **task) - theirs) for run in runs.values()])
    caption = (
        "The lead on `joint` or `voi`, from one training seed and 600 episodes. A short evolution "
        "has 1.5 million steps with workers, and 4 million in the market. PPO has 20,000 steps on "
        f"20 items after imitation, and 200,000 for the market's MLP on the belief. {_PAIRED}"
    )
    return table(["Training", "Workers, T = 200", "Market, random"], zip(runs, *columns), caption)


def coins() -> str:
    rows = []
    for n_items, budget, episodes in [(50, 200, 2000), (50, 500, 2000), (500, 5000, 50)]:
        sizes: dict[str, Any] = {"n_items": n_items, "budget": budget}
        okg, *others = (
            Sample(run(policy, "KCoin-v0", episodes, "belief", **sizes).expected_accuracy)
            for policy in ("okg", "gittins", "agent")
        )
        rows.append(
            [f"{n_items}, {budget:,}", f"{episodes:,}", *(lead(own - okg, 4) for own in others)]
        )
    caption = f"The lead on `okg` in expected accuracy. {_PAIRED}"
    return table(["K, T", "Episodes", "`gittins`", "`agent`"], rows, caption)
