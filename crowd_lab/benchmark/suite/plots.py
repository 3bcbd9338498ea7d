"""The suite's figures. One that would show no policy is None."""

import itertools
import math
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from crowd_lab.benchmark.suite.scores import Z
from crowd_lab.reporting.figures import new_figure, plain

Result = dict[str, Any]


def _styles(result: Result) -> dict[str, dict[str, Any]]:
    colours = [colormaps["tab20"](2 * n + light) for light in (0, 1) for n in range(10)]
    looks = zip(result["scores"], itertools.cycle(colours), itertools.cycle("osD^v<>"))
    return {
        name: {"color": colour, "marker": marker, "markersize": 4, "label": plain(name)}
        for name, colour, marker in looks
    }


def _legend(figure: Figure) -> None:
    lines: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        lines.update(zip(labels, handles))
    place: Any = "outside right upper"
    figure.legend(lines.values(), lines, loc=place, frameon=False)


def _played(result: Result) -> list[dict[str, Any]]:
    """The cells in which a policy has a score."""
    scored = {row["cell"] for row in result["cells"] if row["status"] == "done"}
    return [cell for cell in result["table"] if cell["cell"] in scored]


def scores(result: Result) -> Figure | None:
    """Each policy's score in each cell, beside the best built-in one."""
    place = {cell["cell"]: n for n, cell in enumerate(_played(result))}
    if not place:
        return None
    figure, (axes,) = new_figure(size=(8.5, 1.2 + 0.36 * len(place)))
    styles = _styles(result)
    for turn, (name, style) in enumerate(styles.items()):
        rows = [
            row for row in result["cells"] if row["policy"] == name and row["score"] is not None
        ]
        if not rows:
            continue
        shift = 0.6 * ((turn + 0.5) / len(styles) - 0.5)
        axes.errorbar(
            [max(row["score"], -0.5) for row in rows],
            [place[row["cell"]] + shift for row in rows],
            xerr=[Z * row["score_se"] * (row["score"] > -0.5) for row in rows],
            linestyle="",
            elinewidth=0.8,
            **style,
        )
    known = [cell for cell in _played(result) if cell["best_built_in"]]
    best = [cell["best_built_in_score"] for cell in known], [place[cell["cell"]] for cell in known]
    if known:
        axes.plot(*best, "k|", markersize=16, label="our best")
    for end in (0, 1):
        axes.axvline(end, color="0.5", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(place)), list(place))
    axes.set(ylim=(len(place) - 0.5, -0.5), xlabel="score with 95% interval (cut at -0.5)")
    _legend(figure)
    return figure


def _series(result: Result) -> list[list[dict[str, Any]]]:
    """The cells that differ in their budget alone."""
    found: dict[str, list[dict[str, Any]]] = {}
    for cell in _played(result):
        found.setdefault(f"{cell['env']}{cell['arguments'] | {'budget': 0}}", []).append(cell)
    return [cells for cells in found.values() if len(cells) > 1]


def curves(result: Result) -> Figure | None:
    """Accuracy against budget."""
    series, rows = _series(result), {(row["cell"], row["policy"]): row for row in result["cells"]}
    if not series:
        return None
    columns = min(len(series), 3)
    size = (3.6, 2.7) if columns > 1 else (6.4, 4.2)
    figure, panels = new_figure(math.ceil(len(series) / columns), columns, size)
    for axes, cells in zip(panels, series):
        budgets, measure = [cell["arguments"]["budget"] for cell in cells], cells[0]["measure"]
        for name, style in _styles(result).items():
            own = [rows[cell["cell"], name] for cell in cells]
            if all(row["status"] == "done" for row in own):
                values, errors = ([row[key] for row in own] for key in (measure, f"{measure}_se"))
                axes.errorbar(budgets, values, errors, linewidth=1.1, **style)
        for end, line in (("floor", "k:"), ("ceiling", "k--")):
            axes.plot(budgets, [cell[end] for cell in cells], line, linewidth=1, label=end)
        title = f"{cells[0]['cell'].rpartition('-')[0]} (ceiling: {cells[0]['ceiling_kind']})"
        axes.set_title(title, fontsize="medium")
        axes.set(xlabel="budget", ylabel=measure.replace("_", " "))
    for axes in panels[len(series) :]:
        axes.remove()
    _legend(figure)
    return figure
