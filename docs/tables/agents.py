"""The learned agents against their rivals. Missing runs are trained first, into runs/agents."""

from functools import partial
from typing import Any

import crowd_agents
from crowd_policies.runtime.samples import Sample, averaged
from docs.tables.common import MARKET, WORKERS, figure, lead, play, run, table
from docs.tables.learners import RUNS, SEEDS, stock, stock_trained, trained

SCORED_BY = {MARKET: "auto", WORKERS: "joint"}  # other ids, in expected accuracy


def chooser(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "mixed"}, 400_000, seed)
    return partial(stock, run=stock_trained(RUNS / f"chooser-{seed}", settings).name)


def ppo(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "random", "n_items": 50}, seed=seed)
    return trained(RUNS / f"ppo-{seed}", settings)


def _rows(
    learner: str,
    policies: list[Any],
    rivals: list[str],
    env_id: str,
    episodes: int,
    **arguments: Any,
) -> list[list[str]]:
    """A row for each rival."""
    by, rows = SCORED_BY.get(env_id), []

    def played(policy: Any) -> Sample:
        if by:
            return play(policy, env_id, episodes, by, **arguments)
        return Sample(run(policy, env_id, episodes, "belief", **arguments).expected_accuracy)

    ours, digits = averaged(list(map(played, policies))), 3 if by else 4
    setting = ", ".join(f"`{key}={value}`" for key, value in arguments.items())
    for rival in rivals:
        theirs = played(rival)
        figures = [f"{episodes:,}", figure(theirs, digits), lead(ours - theirs, digits)]
        rows.append([learner, f"`{env_id}`", setting, f"`{rival}`", *figures])
    return rows


def leads() -> str:
    choosers, shipped = list(map(chooser, SEEDS)), partial(_rows, "Shipped", ["agent"])
    rows = [
        *_rows("`ChooseWorker`, MLP", choosers, ["thompson", "voi"], MARKET, 400, crowd="mixed"),
        *_rows("Shared, PPO", list(map(ppo, SEEDS)), ["voi"], MARKET, 400, crowd="random"),
        *shipped(["voi"], MARKET, 800, crowd="random"),
        *shipped(["voi"], MARKET, 30, crowd="random", n_items=1000),
        *shipped(["joint"], WORKERS, 2000, budget=200),
        *shipped(["joint"], WORKERS, 60, n_items=250, n_workers=40, budget=1250),
        *shipped(["joint"], WORKERS, 500, worker_prior=[2, 1], budget=300),
        *shipped(["gittins"], "KCoin-v0", 2000, budget=500),
        *shipped(["gittins"], "KCoin-v0", 50, n_items=500, budget=5000),
        *shipped(["okg"], "MultiClass-v0", 500, budget=500),
        *shipped(["okg"], "ContextualCoin-v0", 200, budget=200),
    ]
    header = ["Learner", "Environment", "Arguments", "Rival", "Episodes", "Rival's score", "Lead"]
    caption = (
        "Markets are scored by `auto`, workers by `joint`, and the rest in expected accuracy. The "
        "first three rows are means over three seeds of training. ± is the standard error over "
        "episodes, and leads are paired."
    )
    return table(header, rows, caption, 4)
