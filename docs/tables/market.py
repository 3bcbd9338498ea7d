"""`voi` under losses, and fitted crowds against their real ones."""

from dataclasses import replace
from typing import Any

import crowd_env
import crowd_policies
from crowd_env.core.loss import ACCURACY
from docs.tables.common import MARKET, figure, lead, play, run, table, with_truth

TEN_TO_ONE = [[0, 1], [10, 0]]


def _unaware(problem: Any) -> Any:
    return crowd_policies.make("voi", replace(problem, loss=ACCURACY))


def losses() -> str:
    product = {"dataset": "product", "n_items": 1000, "budget": 2500, "prices": {"expert": 10}}
    summeval = {"dataset": "summeval", "n_items": 500, "budget": 1150}
    summeval["prices"] = {"model": 0.05, "expert": 10}
    lopsided = {"crowd": crowd_env.fit_crowd(with_truth("product")), "n_items": 200}
    under = [[abs(k - label) * (10 if label > k else 1) for label in range(5)] for k in range(5)]
    cases: list[tuple[str, str, Any, int, dict[str, Any]]] = [
        ("`random`", "Balanced", "balanced", 400, {"crowd": "random"}),
        ("Fitted to product", "Balanced", "balanced", 200, lopsided),
        ("`random`, 5 classes", "Absolute", "absolute", 300, {"crowd": "random", "n_classes": 5}),
        ("`random`, 2 classes", "Ten to one", TEN_TO_ONE, 300, {"crowd": "random", "n_classes": 2}),
        ("product", "Balanced", "balanced", 20, product),
        ("product", "Ten to one", TEN_TO_ONE, 20, product),
        ("summeval", "Balanced", "balanced", 20, summeval),
        ("summeval", "Absolute", "absolute", 20, summeval),
        ("summeval", "Ten to one", under, 20, summeval),
    ]
    rows = []
    for crowd, title, loss, episodes, own in cases:
        told, untold = (
            run(policy, MARKET, episodes, loss=loss, **own).loss["auto"]
            for policy in ("voi", _unaware)
        )
        rows.append([crowd, title, figure(told), figure(untold), lead(told - untold)])
    caption = (
        "The mean loss, so lower is better. In both columns `auto` gives the label of least "
        "expected loss, and only the purchases differ. On the real sets, episodes draw 1,000 and "
        "500 items, and the truth plays an expert. Ten to one is for a missed match, or for each "
        "step of too high a rating. ± is the standard error, which includes the choice of items."
    )
    return table(["Crowd", "Loss", "`voi`", "Without the loss", "Difference"], rows, caption, 2)


def fitted() -> str:
    rows = []
    for name in ["rte", "dog", "web", "product", "dbpedia", "llmjudge"]:
        labels = with_truth(name, 1000)
        counts = [n for n in (1, 3, 5) if n <= len(labels) / labels.n_items + 0.05]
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
