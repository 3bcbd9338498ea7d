"""Tables and pictures that are one `crowd bench` each."""

from docs.tables.common import SEED, command, table

_SLIDES = ("uniform", "kg", "rkg", "okg")
_CEILINGS = {"bound": "Upper bound", "oracle": "Oracle"}


def _bench(line: str, picture: str = "") -> str:
    """A row for each budget."""
    line = f"bench {line} --seed {SEED}"
    extra = f" --plot docs/images/{picture}.png" * bool(picture)
    result = command(line + extra)
    rows: dict[str, dict[str, str]] = {}
    several = len({row["aggregator"] for row in result["rows"]}) > 1
    for row in result["rows"]:
        name = f"`{row['policy']}`" + f", `{row['aggregator']}`" * several
        entry = f"{row['accuracy']:.3f} ± {row['accuracy_se']:.3f}"
        rows.setdefault(name, {})[f"{row['budget']:,}"] = entry
    for key, name in _CEILINGS.items():
        for row in (own for own in result["rows"] if own[key] is not None):
            error = f" ± {row['oracle_se']:.3f}" if key == "oracle" else ""
            rows.setdefault(name, {})[f"{row['budget']:,}"] = f"{row[key]:.3f}{error}"
    budgets = list(next(iter(rows.values())))
    caption = (
        "Accuracy by budget, ± its standard error over "
        f"{result['rows'][0]['episodes']:,} episodes{' and the choice of items' * result['replay']}"
        f": `crowd {line}`."
    )
    return table(
        ["Policy", *budgets], ([name, *own.values()] for name, own in rows.items()), caption
    )


def _budgets(*budgets: int) -> str:
    return " ".join(f"--budget {budget}" for budget in budgets)


def papers() -> str:
    workers, rte = "--env WorkerReliability-v0", "--dataset rte"
    experiments = {  # the command, the budget that the table shows, and the picture
        "50 coins": ("--episodes 4000", 200, "slides-coins"),
        "50 items, 10 workers": (f"{workers} --episodes 1000", 200, "slides-workers"),
        "RTE, votes": (f"{rte} --episodes 100", 2400, "slides-rte"),
        "RTE, workers": (f"{workers} {rte} --episodes 10", 2400, "slides-rte-workers"),
        "50 items, 4 classes": ("--env MultiClass-v0 --budget 200 --episodes 1000", 200, ""),
        "50 items, 5 features": ("--env ContextualCoin-v0 --budget 50 --episodes 500", 50, ""),
    }
    rows = []
    for name, (line, budget, picture) in experiments.items():
        policies = [own for own in _SLIDES if own != "rkg" or "Contextual" not in line]
        line += "".join(f" --policy {own}" for own in policies)
        line += f" --plot docs/images/{picture}.png" * bool(picture)
        found = [r for r in command(f"bench {line} --seed {SEED}")["rows"] if r["budget"] == budget]
        entries = {r["policy"]: f"{r['accuracy']:.3f} ± {r['accuracy_se']:.3f}" for r in found}
        ceilings = [
            f"{text} {found[0][key]:.3f}" for key, text in _CEILINGS.items() if found[0][key]
        ]
        rows.append(
            [name, f"{budget:,}", *(entries.get(own, "") for own in _SLIDES), *(ceilings or [""])]
        )
    caption = "Accuracy, ± its standard error over episodes and, on RTE, the choice of items."
    return table(
        ["Experiment", "Labels", *(f"`{own}`" for own in _SLIDES), "Ceiling"], rows, caption
    )


def batches() -> str:
    policies = "--policy regular --policy least-sure"
    line = f"--env SpammerHammer-v0 {policies} --aggregator low-rank --aggregator one-coin"
    return _bench(f"{line} {_budgets(500, 1000)} --episodes 500")


def market() -> str:
    names = ["uniform", "cascade", "iethresh", "voi", "agent"]
    line = "--env CrowdMarket-v0 --set crowd=random " + " ".join(f"--policy {n}" for n in names)
    return _bench(f"{line} {_budgets(50, 100, 200, 400)} --episodes 200", "market")
