"""A benchmark's result as a table or a plot."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from crowd_lab.benchmark.bench.run import Row
from crowd_lab.reporting.markup import Table
from crowd_lab.reporting.terminal import with_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CEILINGS = {"optimum": "optimum", "bound": "upper bound", "oracle": "oracle (no policy)"}


def _figure(row: Row, name: str, sign: str = "") -> str:
    return "" if row.get(name) is None else with_error(row[name], row.get(f"{name}_se"), sign)


def title(result: dict[str, Any]) -> str:
    episodes = result["rows"][0]["episodes"]
    return f"{result['env']}, {result['n_items']:,} items, {episodes:,} episodes"


def caption(result: dict[str, Any]) -> str:
    source = "episodes and the choice of items" if result["replay"] else "episodes"
    credit = f" Labels: {result['credit']}." if result["credit"] else ""
    return (
        f"{title(result)}. ± is the standard error over {source}; differences are paired.{credit}"
    )


def table(result: dict[str, Any]) -> Table:
    """Each budget's policies, and then its ceilings."""
    rows = result["rows"]
    columns = {
        "accuracy": "accuracy",
        "expected_accuracy": "expected",
        "accuracy_diff": f"vs {rows[0]['policy']}",
        "common_accuracy": f"by {rows[0].get('common_aggregator')}",
        "loss": "loss",
        "spent": "spent",
        "return": "return",
        "run_sd": "sd of runs",
    }
    columns = {key: name for key, name in columns.items() if any(key in row for row in rows)}
    if not result["has_loss"]:  # it is then 1 less the accuracy
        columns.pop("loss", None)
    lines = []
    for budget, group in itertools.groupby(rows, lambda row: str(row["budget"])):
        for row in group:
            figures = [_figure(row, key, "+" * key.endswith("diff")) for key in columns]
            lines.append([budget, row["policy"], row["aggregator"], *figures])
        for key, name in CEILINGS.items():
            if row[key] is not None:
                place = "accuracy" if key == "oracle" else "expected_accuracy"
                lines.append(
                    [budget, name, "", *(_figure(row, key) * (c == place) for c in columns)]
                )
    return Table(["budget", "policy", "aggregator", *columns.values()], lines, caption(result), 3)


def plot(result: dict[str, Any]) -> Figure:
    """Accuracy against budget. Where the belief is exact, its expected accuracy has less noise."""
    from crowd_lab.reporting.figures import new_figure, plain

    rows = [row | {"budget": _middle(row["budget"])} for row in result["rows"]]
    rows.sort(key=lambda row: row["budget"])
    aggregators = {row["aggregator"] for row in rows}
    key = "expected_accuracy" if result["bound"] and aggregators == {"belief"} else "accuracy"
    figure, (axes,) = new_figure(size=(7.4, 4.4))
    curves = dict.fromkeys((row["policy"], row["aggregator"]) for row in rows)
    for turn, (policy, aggregator) in enumerate(curves):
        own = [row for row in rows if (row["policy"], row["aggregator"]) == (policy, aggregator)]
        axes.errorbar(
            [row["budget"] for row in own],
            [row[key] for row in own],
            [row[f"{key}_se"] or 0 for row in own],
            # Hollow, and smaller as they go, so that curves which coincide all show.
            marker="osD^v<>"[turn % 7],
            markersize=8 - 5 * turn / len(curves),
            markerfacecolor="none",
            linestyle="--" if turn % 2 else "-",
            linewidth=1.3,
            label=plain(policy if len(aggregators) == 1 else f"{policy} + {aggregator}"),
        )
    for (name, label), style in zip(CEILINGS.items(), ("-.", "-", ":")):
        points = {row["budget"]: row[name] for row in rows if row[name] is not None}
        if points:
            axes.plot(*zip(*points.items()), f"k_{style}", linewidth=1, label=label, zorder=3)
    axes.set(
        xlabel="budget" if "spent" in rows[0] else "labels bought",
        ylabel=f"{key.replace('_', ' ')} ± standard error",
    )
    axes.set_title(title(result))
    figure.legend(loc="outside right center", frameon=False)
    if result["credit"]:
        figure.supxlabel(plain(f"Labels: {result['credit']}"), fontsize="small", color="0.35")
    return figure


def _middle(budget: int | list[int]) -> float:
    return sum(budget) / 2 if isinstance(budget, list) else budget
