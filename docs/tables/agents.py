"""The learned agents against their rivals. Missing runs are trained first, into runs/agents."""

from functools import partial
from typing import Any

import crowd_agents
from crowd_policies.runtime.samples import Sample, averaged
from docs.tables.common import MARKET, WORKERS, figure, lead, play, run, table
from docs.tables.learners import RUNS, SEEDS, stock, stock_trained, trained


def chooser(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "mixed"}, 400_000, seed)
    return partial(stock, run=stock_trained(RUNS / f"chooser-{seed}", settings).name)


def ppo(seed: int) -> Any:
    settings = crowd_agents.Settings(MARKET, {"crowd": "random", "n_items": 50}, seed=seed)
    return trained(RUNS / f"ppo-{seed}", settings)


def _row(
    learner: str, policies: list[Any], rival: str, env_id: str, episodes: int, **arguments: Any
) -> list[str]:
    def played(policy: Any) -> Sample:
        if env_id in (MARKET, WORKERS):
            return play(
                policy, env_id, episodes, "auto" if env_id == MARKET else "joint", **arguments
            )
        return Sample(run(policy, env_id, episodes, "belief", **arguments).expected_accuracy)

    theirs, ours = played(rival), averaged(list(map(played, policies)))
    setting = ", ".join(f"`{key}={value}`" for key, value in arguments.items())
    digits = 3 if env_id in (MARKET, WORKERS) else 4
    figures = [f"{episodes:,}", figure(theirs, digits), lead(ours - theirs, digits)]
    return [learner, f"`{env_id}`", setting, f"`{rival}`", *figures]


def leads() -> str:
    choosers, shipped = list(map(chooser, SEEDS)), partial(_row, "Shipped", ["agent"])
    rows = [
        _row("`ChooseWorker`, MLP", choosers, "thompson", MARKET, 400, crowd="mixed"),
        _row("`ChooseWorker`, MLP", choosers, "voi", MARKET, 400, crowd="mixed"),
        _row("Shared, PPO", list(map(ppo, SEEDS)), "voi", MARKET, 400, crowd="random"),
        shipped("voi", MARKET, 800, crowd="random"),
        shipped("voi", MARKET, 30, crowd="random", n_items=1000),
        shipped("joint", WORKERS, 2000, budget=200),
        shipped("joint", WORKERS, 60, n_items=250, n_workers=40, budget=1250),
        shipped("joint", WORKERS, 500, worker_prior=[2, 1], budget=300),
        shipped("gittins", "KCoin-v0", 2000, budget=500),
        shipped("gittins", "KCoin-v0", 50, n_items=500, budget=5000),
        shipped("okg", "MultiClass-v0", 500, budget=500),
        shipped("okg", "ContextualCoin-v0", 200, budget=200),
    ]
    header = ["Learner", "Environment", "Arguments", "Rival", "Episodes", "Its accuracy", "Lead"]
    caption = (
        "Markets are scored by `auto`, workers by `joint`, and the rest in expected accuracy. The "
        "first three rows are means over three seeds of training. ± is the standard error over "
        "episodes, and leads are paired."
    )
    return table(header, rows, caption, 4)
