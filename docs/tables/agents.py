"""The learned agents against their rivals. Missing runs are trained first, into runs/agents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO

import crowd_agents
from crowd_agents import storage
from crowd_env import ChooseWorker
from crowd_policies.runtime.samples import Sample, averaged
from docs.tables.common import DOCS, MARKET, WORKERS, dataset, figure, lead, play, run, table

RUNS = DOCS.parent / "runs" / "agents"
SEEDS = (0, 1, 2)
_PAIRED = "± is the standard error over episodes, and leads are paired."
Cases = dict[str, tuple[int, dict[str, Any]]]


def _trained(name: str, settings: Any) -> list[Path]:
    """A run for each seed."""
    for seed in SEEDS:
        if not (RUNS / f"{name}-{seed}" / storage.RECORD).exists():
            crowd_agents.train(replace(settings, seed=seed), RUNS / f"{name}-{seed}")
    return [RUNS / f"{name}-{seed}" for seed in SEEDS]


def _chooser(seed: int) -> MaskablePPO:
    """Stock MaskablePPO on `ChooseWorker`, as the page trains it."""
    if not (path := RUNS / f"chooser-{seed}.zip").exists():
        envs = crowd_agents.make_vec_env(MARKET, 64, seed, wrapper=ChooseWorker, cost_weight=0.06)
        recipe: dict[str, Any] = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "gamma": 0.5}
        model = MaskablePPO("MlpPolicy", envs, learning_rate=0.002, seed=seed, **recipe)
        model.learn(400_000).save(path)
    return MaskablePPO.load(path)


def _leads(name: str, policies: list[Any], rivals: list[str], crowd: str) -> list[list[str]]:
    ours, rows = [play(own, MARKET, 400, crowd=crowd) for own in policies], []
    for rival in rivals:
        theirs = play(rival, MARKET, 400, crowd=crowd)
        each = ", ".join(f"{(own - theirs).mean:+z.3f}" for own in ours)
        figures = [figure(averaged(ours)), each, lead(averaged(ours) - theirs)]
        rows.append([name, f"`{crowd}`", f"`{rival}`", *figures])
    return rows


def ways() -> str:
    ppo = crowd_agents.Settings(MARKET, {"crowd": "random", "n_items": 50})
    rows = [
        *_leads("`ChooseWorker`, MLP", list(map(_chooser, SEEDS)), ["thompson", "voi"], "mixed"),
        *_leads("Shared network, PPO", _trained("ppo", ppo), ["voi"], "random"),
    ]
    header = ["Learner", "Crowd", "Rival", "Accuracy", "Lead of each seed", "Mean lead"]
    caption = f"400 episodes of 100 items and a budget of 200, under `auto`. {_PAIRED}"
    return table(header, rows, caption, 3)


def _against(rival: str, env_id: str, by: str, cases: Cases, error: str = _PAIRED) -> str:
    rows = []
    for name, (episodes, arguments) in cases.items():
        theirs, ours = (play(own, env_id, episodes, by, **arguments) for own in (rival, "agent"))
        rows.append([name, f"{episodes:,}", figure(theirs), lead(ours - theirs)])
    caption = f"The accuracy of `{rival}` under the aggregator `{by}`, and the agent's lead on it."
    return table(["Setting", "Episodes", f"`{rival}`", "Lead"], rows, f"{caption} {error}")


def workers() -> str:
    cases: Cases = {
        "T = 200": (2500, {"budget": 200}),
        "T = 500": (1200, {"budget": 500}),
        "K = 250, M = 40, T = 1,250": (60, {"n_items": 250, "n_workers": 40, "budget": 1250}),
        "`worker_prior=[2,1]`, T = 300": (500, {"worker_prior": [2, 1], "budget": 300}),
        "`true_worker_prior=[4,2]`, T = 300": (500, {"true_worker_prior": [4, 2], "budget": 300}),
        "`repeats=false`, T = 200": (500, {"repeats": False, "budget": 200}),
    }
    return _against("joint", WORKERS, "joint", cases)


def market() -> str:
    cases: Cases = {
        crowd: (400, {"crowd": crowd})
        for crowd in ("people", "judges", "mixed", "random", "biased")
    }
    for name, episodes, changes in [
        ("1,000 items", 40, {"n_items": 1000}),
        ("rounds of 50", 400, {"round_size": 50}),
        ("a delay of 20", 400, {"delay": 20}),
        ("a presence of 0.5", 400, {"presence": 0.5}),
    ]:
        cases[f"random, {name}"] = episodes, {"crowd": "random"} | changes
    return _against("voi", MARKET, "auto", cases)


def _real(names: list[str]) -> str:
    cases: Cases = {}
    for name in names:
        labels = dataset(name)
        arguments = {"dataset": labels, "budget": 2 * labels.n_items}
        if name in ("dbpedia", "llmjudge", "summeval"):
            arguments |= {"prices": {"model": 0.05, "expert": 10}, "budget": labels.n_items}
        cases[name] = min(max(6000 // labels.n_items, 2), 20), arguments
    error = _PAIRED.replace("episodes,", "episodes and items,")
    return _against("voi", MARKET, "auto", cases, error)


def met() -> str:
    return _real(["rte", "bluebird", "dog", "web", "product", "dbpedia", "llmjudge"])


def unmet() -> str:
    return _real(["face", "weather", "polarity", "music", "trec", "summeval"])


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
