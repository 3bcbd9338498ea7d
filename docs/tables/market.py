"""`voi` against its rivals, and fitted crowds against their real ones."""

from typing import Any

import numpy as np

import crowd_env
from crowd_env.core.roster import MODEL
from crowd_lab.benchmark.suite.cells import find_suite
from docs.tables.common import (
    MARKET,
    SETS,
    answers,
    dataset,
    figure,
    lead,
    play,
    run,
    table,
    with_truth,
)

BASELINES = ["cascade", "thompson", "iethresh", "activelab"]
PRESETS = ["people", "judges", "mixed", "random"]
_REAL = "± is the standard error over episodes and the choice of items, and a lead is paired."


def presets() -> str:
    rows = []
    for episodes, sizes in [(400, {"n_items": 100}), (60, {"n_items": 400, "n_classes": 5})]:
        for crowd in PRESETS:
            arguments: dict[str, Any] = sizes | {"crowd": crowd}
            runs = {name: run(name, MARKET, episodes, **arguments) for name in ["voi", *BASELINES]}
            found = {name: own.accuracy["auto"] for name, own in runs.items()}
            best, voi = max(BASELINES, key=lambda name: found[name].mean), found["voi"]
            half = play("voi", MARKET, episodes, budget=sizes["n_items"], **arguments)
            rounds = play("voi", MARKET, episodes, round_size=50, **arguments)
            spent = ", ".join(f"{runs[name].extras['spent'].mean():.1f}" for name in (best, "voi"))
            rows.append([
                *(f"{crowd}, {sizes['n_items']}", f"`{best}`", figure(voi), spent),
                *(lead(voi - found[best]), lead(half - found[best]), lead(rounds - voi)),
            ])  # fmt: skip
    header = ["Crowd, items", "Best baseline", "`voi`", "Spent by each", "Lead"]
    caption = (
        "Accuracy under `auto` with a budget of 2 an item: 400 episodes of 100 items in 3 classes, "
        "and 60 of 400 items in 5. ± is the standard error, and differences are paired."
    )
    return table([*header, "Lead with half the money", "Change in rounds of 50"], rows, caption, 2)


def expert() -> str:
    rows = []
    for name, episodes in [("dbpedia", 40), ("llmjudge", 6), ("cifar10h", 10)]:
        labels = dataset(name)
        arguments: dict[str, Any] = {"dataset": labels, "budget": 400}
        if name != "cifar10h":
            arguments["dataset"] = answers(labels, labels.roster.kind[labels.worker] == MODEL)
            arguments["budget"] = int((labels.truth >= 0).sum()) // 10
            arguments["prices"] = {"model": 0, "expert": 1}
        voi, cascade = (play(own, MARKET, episodes, **arguments) for own in ("voi", "cascade"))
        rows.append([name, arguments["budget"], figure(cascade), figure(voi), lead(voi - cascade)])
    header = ["Set", "Paid labels", "`cascade`", "`voi`", "Lead"]
    return table(header, rows, f"Accuracy under `auto`. {_REAL}")


def people() -> str:
    cells = [
        (c.name, c.env_id, c.arguments, min(c.episodes, 12)) for c in find_suite(1).cells.values()
    ]
    cells += [("rte-workers-25", "WorkerReliability-v0", {"dataset": "rte", "budget": 2000}, 20)]
    rows, leads = [], []
    for name, env_id, arguments, episodes in (cell for cell in cells if "dataset" in cell[2]):
        own = arguments | {"dataset": dataset(arguments["dataset"])}
        episodes = 3 if own["budget"] > 10_000 else episodes
        found = [play(p, env_id, episodes, **own) for p in ("uniform", "least-sure", "voi")]
        rows.append([name, f"{own['budget']:,}", *map(figure, found), lead(found[2] - found[1])])
        leads.append(found[2].mean - found[1].mean)
    rows.append(["Mean", "", "", "", "", f"{np.mean(leads):+z.3f}"])
    for name, budget in [("dog", 2421), ("web", 4670)]:
        own = {"dataset": dataset(name), "budget": budget}
        uniform, voi = (figure(play(policy, MARKET, 12, **own)) for policy in ("uniform", "voi"))
        rows.append([f"{name}-workers-30", f"{budget:,}", uniform, "", voi, ""])
    header = ["Cell", "Labels", "`uniform`", "`least-sure`", "`voi`", "Lead on `least-sure`"]
    caption = (
        "Accuracy under `auto`. A cell is named after its set and its per cent of the labels; "
    )
    return table(header, rows, f'{caption}in those with "workers", the policy picks them. {_REAL}')


def fitted() -> str:
    rows = []
    for name in SETS:
        labels = with_truth(name, 2500)
        counts = [n for n in (1, 2, 3, 5, 10) if n <= len(labels) / labels.n_items + 0.05]
        prices = dict.fromkeys(["person", "model", "pool"], 1)
        simulated = {"crowd": crowd_env.fit_crowd(labels), "n_items": labels.n_items}
        real, own = (
            [
                play("uniform", MARKET, 6, budget=n * labels.n_items, prices=prices, **where)
                for n in counts
            ]
            for where in ({"dataset": labels}, simulated)
        )
        gap = max((b.mean - a.mean for a, b in zip(real, own)), key=abs)
        curves = [
            ", ".join(f"{each.mean:.3f}" for each in curve)
            + f" (± {max(each.error or 0 for each in curve):.3f})"
            for curve in (real, own)
        ]
        rows.append([name, ", ".join(map(str, counts)), *curves, f"{100 * gap:+z.1f}"])
    header = ["Set", "Labels an item", "Replayed", "Simulated", "Largest gap, in points"]
    caption = "Six episodes. ± is the largest standard error, which in a replay includes the items."
    return table(header, rows, caption, 4)
