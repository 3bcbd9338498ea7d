"""Suite 2. Frozen: any change to a cell makes a new version. Scores move with `AUTO_REVISION`.

A cell with the name of one in suite 1 begins with the same episodes. Each real set is in one cell,
so that cells are independent. A crowd that ends in .json is a file in `crowds/`.
"""

from crowd_lab.benchmark.suite.cells import CLASSES, COINS, MARKET, TEST, WORKERS, Suite, group

_JUDGES = {"model": 0.05, "person": 1}
_WITH_EXPERT = _JUDGES | {"expert": 10}

# fmt: off
_TABLE = [
    *group(
        "solved", COINS, "optimum", "belief",
        ("exact-10x30", 16_000, {"n_items": 10, "budget": 30}),
    ),
    *group(
        "solved", COINS, "bound", "belief",
        ("coins-200", 4000, {"budget": 200}),
    ),
    *group(
        "solved", CLASSES, "bound", "belief",
        ("four-classes", 2000, {"n_classes": 4, "budget": 200}),
    ),
    *group(
        "workers", WORKERS, "oracle", "joint",
        ("workers-200", 1000, {"budget": 200}),
        ("workers-500", 600, {"budget": 500}),
        ("poor-workers", 600, {"n_workers": 20, "worker_prior": [2, 1], "budget": 400}),
        ("overrated-workers", 600, {"true_worker_prior": [4, 2], "budget": 400}),
    ),
    *group(
        "market", MARKET, "oracle", "auto",
        ("people-200", 400, {"crowd": "people", "budget": 200}),
        ("people-400", 200, {"crowd": "people", "budget": 400}),
        ("judges-200", 200, {"crowd": "judges", "budget": 200}),
        ("mixed-100", 200, {"crowd": "mixed", "budget": 100}),
        ("mixed-200", 200, {"crowd": "mixed", "budget": 200}),
        ("random-100", 400, {"crowd": "random", "budget": 100}),
        ("random-200", 400, {"crowd": "random", "budget": 200}),
        ("random-large", 60, {"crowd": "random", "n_items": 500, "n_classes": 5, "budget": 1000}),
    ),
    *group(
        "rounds", MARKET, "oracle", "auto",
        ("people-rounds", 400, {"crowd": "people", "round_size": 50, "budget": 200}),
        ("random-rounds", 400, {"crowd": "random", "round_size": 50, "budget": 200}),
    ),
    *group(
        "fitted", MARKET, "oracle", "auto",
        ("fitted-rte", 200, {"crowd": "rte.json", "n_items": 200, "budget": 400}),
        ("fitted-dog", 200, {"crowd": "dog.json", "n_items": 200, "budget": 400}),
        ("fitted-web", 200, {"crowd": "web.json", "n_items": 200, "budget": 400}),
    ),
    *group(
        "real-binary", WORKERS, "all labels", "auto",
        ("rte", 20, {"dataset": "rte", "budget": 1600}),
        ("bluebird", 40, {"dataset": "bluebird", "budget": 432}),
    ),
    *group(
        "real-classes", MARKET, "all labels", "auto",
        ("dog", 20, {"dataset": "dog", "budget": 1614}),
        ("web", 12, {"dataset": "web", "budget": 5330}),
    ),
    *group(
        "real-models", MARKET, "all labels", "auto",
        ("dbpedia", 20, {"dataset": "dbpedia", "prices": _WITH_EXPERT, "budget": 1114}),
        ("llmjudge", 8, {"dataset": "llmjudge", "prices": _WITH_EXPERT, "budget": 4423}),
        ("sketch", 12, {"dataset": "sketch", "prices": _JUDGES, "budget": 100}),
    ),
    *group(  # two labels an item, which is the market's default
        TEST, MARKET, "all labels", "auto",
        ("face", 20, {"dataset": "face", "budget": 1168}),
        ("weather", 20, {"dataset": "weather", "budget": 600}),
        ("polarity", 8, {"dataset": "polarity", "budget": 9998}),
    ),
]
# fmt: on

_POLICIES = (
    *("uniform", "okg", "gittins", "joint", "least-sure"),
    *("cascade", "thompson", "iethresh", "activelab", "voi", "agent"),
)
_QUICK = (
    *("coins-200", "workers-200", "people-200", "mixed-100", "mixed-200"),
    *("random-200", "random-rounds", "fitted-dog"),
)

SUITE = Suite(
    2, _TABLE, _POLICIES, _QUICK, ("uniform", "voi"), "baselines-2.json", item_errors=True
)
