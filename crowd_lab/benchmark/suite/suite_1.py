"""Suite 1. Frozen: any change to a cell, or to how it is scored, makes a new version."""

from typing import Any

from crowd_lab.benchmark.suite.cells import BATCHES, CLASSES, COINS, FEATURES, WORKERS, Suite, group


def _real(name: str, episodes: int, budgets: dict[int, int], tag: str = "") -> list[Any]:
    """`budgets` are by the per cent of the set's labels."""
    return [
        (f"{name}{tag}-{share}", episodes, {"dataset": name, "budget": budget})
        for share, budget in budgets.items()
    ]


_UNEVEN = [[1, 1], [2, 1], [0.5, 0.5], [3, 3.5]]

# fmt: off
_TABLE = [
    *group(
        "exact", COINS, "optimum", "belief",
        ("exact-5x15", 16_000, {"n_items": 5, "budget": 15}),
        ("exact-10x30", 16_000, {"n_items": 10, "budget": 30}),
        ("exact-uneven", 16_000, {"prior": _UNEVEN, "budget": 16}),
    ),
    *group(
        "coins", COINS, "bound", "belief",
        ("coins-100", 4000, {"budget": 100}),
        ("coins-200", 4000, {"budget": 200}),
        ("coins-500", 4000, {"budget": 500}),
        ("large-4000", 80, {"n_items": 1000, "budget": 4000}),
        ("large-10000", 80, {"n_items": 1000, "budget": 10_000}),
    ),
    *group(
        "wrong prior", COINS, "bound", "belief",
        ("hard-items", 4000, {"true_prior": [4, 4], "budget": 300}),
        ("easy-items", 4000, {"true_prior": [0.4, 0.4], "budget": 200}),
        ("skewed-items", 4000, {"true_prior": [5, 2], "budget": 200}),
    ),
    *group(
        "workers", WORKERS, "oracle", "joint",
        ("workers-200", 1000, {"budget": 200}),
        ("workers-500", 1000, {"budget": 500}),
        ("poor-workers", 1000, {"n_workers": 20, "worker_prior": [2, 1], "budget": 400}),
        ("overrated-workers", 1000, {"true_worker_prior": [4, 2], "budget": 400}),
    ),
    *group(
        "classes", CLASSES, "bound", "belief",
        ("four-classes", 2000, {"n_classes": 4, "budget": 200}),
        ("three-classes", 2000, {"n_classes": 3, "budget": 400}),
    ),
    *group(
        "features", FEATURES, "oracle", "belief",
        ("features-50", 800, {"budget": 50}),
        ("features-150", 800, {"budget": 150}),
    ),
    *group(
        "one shot", BATCHES, "oracle", "belief",
        ("hammers", 400, {"q": 0.3, "budget": 800, "aggregator": "one-coin"}),
        ("rare-hammers", 400, {"q": 0.15, "budget": 1500, "aggregator": "one-coin"}),
    ),
    *group(
        "real items", COINS, "all labels", "bayes-ds",
        *_real("rte", 20, {20: 1600, 30: 2400, 50: 4000}),
        *_real("bluebird", 100, {10: 421, 20: 842}),
        *_real("product", 8, {50: 12_472}),
        *_real("trec", 8, {40: 35_354}),
    ),
    *group(
        "real workers", WORKERS, "all labels", "bayes-ds",
        *_real("rte", 20, {20: 1600, 30: 2400}, "-workers"),
    ),
    *group(
        "real classes", CLASSES, "all labels", "bayes-ds",
        *_real("dog", 20, {30: 2421, 50: 4035}),
        *_real("web", 12, {30: 4670, 50: 7784}),
    ),
]
# fmt: on

_POLICIES = (
    *("random", "uniform", "tiebreak", "regular", "uncertainty", "kg", "rkg", "okg", "cvar"),
    *("gittins", "dp", "joint", "least-sure"),
)
_QUICK = (
    "exact-5x15",
    "coins-200",
    "coins-500",
    "hard-items",
    "workers-200",
    "four-classes",
    "features-50",
    "hammers",
)

SUITE = Suite(1, _TABLE, _POLICIES, _QUICK, ("uniform", "okg"), "baselines.json", item_errors=False)
