"""A benchmark's result as a table or a plot."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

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
    from crowd_lab.reporting.curves import Panel, draw
    from crowd_lab.reporting.figures import plain

    aggregators = {row["aggregator"] for row in result["rows"]}
    key = "expected_accuracy" if result["bound"] and aggregators == {"belief"} else "accuracy"
    curves, above = defaultdict(list), defaultdict(list)
    for row in sorted(result["rows"], key=lambda row: np.mean(row["budget"])):
        name, budget = row["policy"], np.mean(row["budget"])
        name += f" + {row['aggregator']}" * (len(aggregators) > 1)
        curves[name].append((budget, row[key], row[f"{key}_se"] or 0))
        for ceiling in filter(row.get, CEILINGS):
            above[CEILINGS[ceiling]].append((budget, row[ceiling]))
    xlabel = "budget" if "spent" in result["rows"][0] else "labels bought"
    words = {"title": title(result), "ylabel": f"{key.replace('_', ' ')} ± standard error"}
    figure = draw([Panel(curves, above, words | {"xlabel": xlabel})])
    if result["credit"]:
        figure.supxlabel(plain(f"Labels: {result['credit']}"), fontsize="small", color="0.35")
    return figure
