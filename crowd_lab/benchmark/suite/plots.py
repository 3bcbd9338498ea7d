"""The suite's figures. One that would show no policy is None."""

import numpy as np
from matplotlib.figure import Figure

from crowd_lab.benchmark.suite.cells import Row, Z
from crowd_lab.benchmark.suite.learners import by_budget
from crowd_lab.reporting.curves import Panel, add_legend, draw, looks
from crowd_lab.reporting.figures import new_figure

LEAST_SHOWN = -0.5  # of a score


def scores(result: Row) -> Figure | None:
    """Each policy's score in each cell, beside the best built-in one."""
    done = [row for row in result["cells"] if row["status"] == "done"]
    cells = list(dict.fromkeys(row["cell"] for row in done))
    if not cells:
        return None
    figure, (axes,) = new_figure(size=(8.5, 1.2 + 0.36 * len(cells)))
    styles = looks(row["policy"] for row in done)
    for turn, (name, style) in enumerate(styles.items()):
        rows = [row for row in done if row["policy"] == name]
        shift = 0.6 * ((turn + 0.5) / len(styles) - 0.5)
        axes.errorbar(
            [max(row["score"], LEAST_SHOWN) for row in rows],
            [cells.index(row["cell"]) + shift for row in rows],
            xerr=[Z * row["score_se"] * (row["score"] > LEAST_SHOWN) for row in rows],
            linestyle="",
            elinewidth=0.8,
            **style,
        )
    best = [cell["best_built_in_score"] for cell in result["table"] if cell["cell"] in cells]
    axes.plot(np.array(best, float), range(len(cells)), "k|", markersize=16, label="our best")
    for end in (0, 1):
        axes.axvline(end, color="0.5", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(cells)), cells)
    axes.set(
        ylim=(len(cells) - 0.5, -0.5), xlabel=f"score with 95% interval (cut at {LEAST_SHOWN})"
    )
    add_legend(figure)
    return figure


def curves(result: Row) -> Figure | None:
    """Accuracy against budget, where cells differ in their budget alone."""
    series: dict[str, dict[str, Row]] = {}
    for cell in result["table"]:
        alike = f"{cell['env']}{cell['arguments'] | {'budget': 0}}"
        series.setdefault(alike, {})[cell["cell"]] = cell | cell["arguments"]
    panels = []
    for cells in series.values():
        first, points = next(iter(cells.values())), dict[str, list]()
        for row in result["cells"]:
            if row["cell"] in cells and row["status"] == "done":
                figures = row[first["measure"]], row[f"{first['measure']}_se"]
                points.setdefault(row["policy"], []).append(
                    (cells[row["cell"]]["budget"], *figures)
                )
        ends = {
            end: [(c["budget"], c[end]) for c in cells.values()] for end in ("ceiling", "floor")
        }
        title = f"{first['cell'].rpartition('-')[0]} (ceiling: {first['ceiling_kind']})"
        words = {"title": title, "xlabel": "budget", "ylabel": first["measure"].replace("_", " ")}
        panels += [Panel(points, ends, words)] if points and len(cells) > 1 else []
    return draw(panels) if panels else None


def learning(rows: list[Row]) -> Figure | None:
    """Each learner's curve: the mean of its seeds, with their standard deviation."""
    panels = []
    for budget, learners in by_budget([row for row in rows if row["curve"]]).items():
        points = {}
        for name, seeds in learners.items():
            each = [[(at["steps"] / 1e6, at["validation"]) for at in own["curve"]] for own in seeds]
            points[name] = [(*np.mean(at, axis=0), np.std(at, axis=0)[1]) for at in zip(*each)]
        words = {"title": budget, "xlabel": "million steps", "ylabel": "accuracy in validation"}
        panels.append(Panel(points, {}, words))
    return draw(panels) if panels else None
