"""A figure of curves with error bars, in which a name has one look on every panel."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from crowd_lab.reporting.figures import new_figure, plain

Curves = Mapping[str, Sequence[Sequence[float | None]]]
"""By name: points of x, y and perhaps its error. A y of None is left out."""

MOST_MARKERS = 12  # on a curve


class Panel(NamedTuple):
    curves: Curves
    references: Curves
    """Floors and ceilings, which are drawn in black."""
    settings: dict[str, Any]
    """For `Axes.set`: the title, labels and scales."""


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Markers are hollow, and smaller as they go, so that those which coincide all show."""
    colours = [colormaps["tab20"](2 * n + light) for light in (0, 1) for n in range(10)]
    order = list(dict.fromkeys(names))
    return {
        name: {"label": plain(name), "color": colours[turn % 20], "marker": "osD^v<>"[turn % 7]}
        | {"markersize": 7 - 4 * turn / len(order), "markerfacecolor": "none"}
        for turn, name in enumerate(order)
    }


def add_legend(figure: Figure) -> None:
    lines: dict[str, Any] = {}
    for axes in figure.axes:
        lines.update(zip(*reversed(axes.get_legend_handles_labels())))
    place: Any = "outside right center"
    figure.legend(lines.values(), lines, loc=place, frameon=False)


def draw(panels: Sequence[Panel]) -> Figure:
    columns = min(len(panels), 3)
    size = (3.2 + 4.2 / columns, 4.4 if columns < 3 else 3)
    figure, places = new_figure(math.ceil(len(panels) / columns), columns, size)
    styles = looks(name for panel in panels for name in panel.curves)
    for axes, panel in zip(places, panels):
        for name, points in panel.curves.items():
            every = 1 + len(points) // MOST_MARKERS
            axes.errorbar(*np.array(points, float).T, lw=1.2, markevery=every, **styles[name])
        for (name, points), line in zip(
            panel.references.items(), itertools.cycle(["--", ":", "-."])
        ):
            axes.plot(*np.array(points, float).T[:2], f"k_{line}", lw=1, label=name, markevery=[0])
        axes.set(**panel.settings)
    for axes in places[len(panels) :]:
        axes.remove()
    add_legend(figure)
    return figure
