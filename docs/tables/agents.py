"""The learned agents against their rivals. Missing runs are trained first, into runs/agents."""

from functools import partial
from typing import Any

import crowd_agents
from crowd_policies.runtime.samples import Sample, averaged
from docs.tables.common import MARKET, WORKERS, dataset, figure, lead, play, run, table
from docs.tables.learners import RUNS, SEEDS, stock, stock_trained, trained

_PAIRED = "± is the standard error over episodes, and leads are paired."
Cases = dict[str, tuple[int, dict[str, Any]]]


def chooser(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "mixed"}, 400_000, seed)
    return partial(stock, run=stock_trained(RUNS / f"chooser-{seed}", settings).name)


def ppo(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "random", "n_items": 50}, seed=seed)
    return trained(RUNS / f"ppo-{seed}", settings)


def _leads(name: str, policies: list[Any], rivals: list[str], crowd: str) -> list[list[str]]:
    ours, rows = [play(own, MARKET, 400, crowd=crowd) for own in policies], []
    for rival in rivals:
        theirs = play(rival, MARKET, 400, crowd=crowd)
        each = ", ".join(f"{(own - theirs).mean:+z.3f}" for own in ours)
        figures = [figure(averaged(ours)), each, lead(averaged(ours) - theirs)]
        rows.append([name, f"`{crowd}`", f"`{rival}`", *figures])
    return rows


def ways() -> str:
    rows = [
        *_leads("`ChooseWorker`, MLP", list(map(chooser, SEEDS)), ["thompson", "voi"], "mixed"),
        *_leads("Shared network, PPO", list(map(ppo, SEEDS)), ["voi"], "random"),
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
        "T = 200": (2000, {"budget": 200}),
        "T = 500": (600, {"budget": 500}),
        "K = 250, M = 40, T = 1,250": (60, {"n_items": 250, "n_workers": 40, "budget": 1250}),
        "`worker_prior=[2,1]`, T = 300": (500, {"worker_prior": [2, 1], "budget": 300}),
        "`true_worker_prior=[4,2]`, T = 300": (500, {"true_worker_prior": [4, 2], "budget": 300}),
        "`repeats=false`, T = 200": (500, {"repeats": False, "budget": 200}),
    }
    return _against("joint", WORKERS, "joint", cases)


def market() -> str:
    cases: Cases = {
        crowd: (episodes, {"crowd": crowd})
        for crowd, episodes in [
            ("people", 400),
            ("judges", 100),
            ("mixed", 300),
            ("random", 800),
            ("biased", 200),
        ]
    }
    variants: list[tuple[str, int, dict[str, Any]]] = [
        ("1,000 items", 30, {"n_items": 1000}),
        ("rounds of 50", 300, {"round_size": 50}),
        ("a delay of 20", 300, {"delay": 20}),
        ("a presence of 0.5", 200, {"presence": 0.5}),
    ]
    for name, episodes, changes in variants:
        cases[f"random, {name}"] = episodes, {"crowd": "random"} | changes
    return _against("voi", MARKET, "auto", cases)


def real() -> str:
    cases: Cases = {}
    for name in ("rte", "web", "product", "music", "dbpedia", "llmjudge", "summeval"):
        labels = dataset(name)
        arguments = {"dataset": labels, "budget": 2 * labels.n_items}
        if name in ("dbpedia", "llmjudge", "summeval"):
            scored = int((labels.truth >= 0).sum())  # an expert leaves out the others
            arguments |= {"prices": {"model": 0.05, "expert": 10}, "budget": scored}
        cases[name] = min(max(20_000 // arguments["budget"], 4), 20), arguments
    error = _PAIRED.replace("episodes,", "episodes and items,")
    return _against("voi", MARKET, "auto", cases, error)


def coins() -> str:
    cases = [
        ("KCoin-v0", 50, 200, 2000),
        ("KCoin-v0", 50, 500, 2000),
        ("KCoin-v0", 500, 5000, 50),
        ("MultiClass-v0", 50, 500, 500),
        ("ContextualCoin-v0", 50, 200, 200),
    ]
    rows = []
    for env_id, n_items, budget, episodes in cases:
        sizes: dict[str, Any] = {"n_items": n_items, "budget": budget}
        found = {
            policy: Sample(run(policy, env_id, episodes, "belief", **sizes).expected_accuracy)
            for policy in ("okg", "gittins", "agent")
            if policy != "gittins" or env_id == "KCoin-v0"
        }
        leads = {policy: lead(own - found["okg"], 4) for policy, own in found.items()}
        sized = f"{n_items}, {budget:,}", f"{episodes:,}"
        rows.append([f"`{env_id}`", *sized, leads.get("gittins", ""), leads["agent"]])
    caption = f"The lead on `okg` in expected accuracy. {_PAIRED}"
    return table(["Environment", "K, T", "Episodes", "`gittins`", "`agent`"], rows, caption)
