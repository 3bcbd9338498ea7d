"""The figures of `crowd oneshot --plot`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from crowd_lab.oneshot.planner import plan
from crowd_lab.reporting.curves import Panel, draw

QUALITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
DEGREE_SHARES = (0.2, 0.5, 0.75, 1, 1.3, 1.6, 2)


def _errors(results: dict[Any, dict[str, Any]], **words: str) -> Panel:
    """A log scale has no place for an error of 0, and needs a point."""
    curves: dict[str, list] = {}
    is_log = any(row["error"] for result in results.values() for row in result["rows"])
    zero = None if is_log else 0.0
    for x, result in results.items():
        for row in result["rows"]:
            point = x, row["error"] or zero, row["error_se"]
            curves.setdefault(row["aggregator"], []).append(point)
    bound = [(x, result["oracle_bound"] or zero) for x, result in results.items()]
    scales = {"xticks": list(results), "yscale": "log" if is_log else "linear", "ylabel": "error"}
    return Panel(curves, {"oracle bound": bound}, words | scales)


def error_figure(
    simulate: Callable[[int, float], Any], tasks: int, degree: int, q: float
) -> Figure:
    """Simulated error against l at this q, and against q at this l."""
    degrees = {min(tasks, max(1, round(degree * share))) for share in DEGREE_SHARES}
    by_degree = {each: simulate(each, q) for each in sorted(degrees)}
    by_q = {each: simulate(degree, each) for each in QUALITIES}
    left = _errors(by_degree, xlabel="degree l", title=f"{tasks:,} tasks, q = {q:g}")
    return draw([left, _errors(by_q, xlabel="q", title=f"{tasks:,} tasks, l = {degree}")])


def _costs(plans: dict[float, dict[str, int | None]], **words: str) -> Panel:
    names = "majority", "budget-optimal", "low-rank", "one-coin", "oracle"
    curves = {name: [(x, own[name]) for x, own in plans.items()] for name in names}
    return Panel(curves, {"oracle": curves.pop("oracle")}, words | {"ylabel": "labels per task"})


def cost_figure(tasks: int, q: float, target_error: float) -> Figure:
    """Planned cost against log(1/error) at this q, and against 1/q at this error."""
    by_error = {each: plan(q, np.exp(-each), tasks) for each in np.linspace(1.5, 14, 51)}
    by_q = {each: plan(1 / each, target_error, tasks) for each in np.geomspace(2, 50, 30)}
    left = _costs(by_error, xlabel="ln(1 / error)", title=f"{tasks:,} tasks, q = {q:g}")
    title = f"{tasks:,} tasks, error = {target_error:g}"
    figure = draw([left, _costs(by_q, xlabel="1 / q", title=title, xscale="log", yscale="log")])
    figure.axes[1].set_xticks([2, 5, 10, 20, 50], ["2", "5", "10", "20", "50"])
    figure.axes[1].minorticks_off()
    return figure
