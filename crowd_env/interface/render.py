"""Showing a belief as text or as a picture."""

import numpy as np

from crowd_env.core.spec import Panel
from crowd_env.errors import unknown

RENDER_MODES = ["ansi", "rgb_array"]
MAX_LINES = 60
MAX_BARS = 200


def checked_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown("render mode", render_mode, RENDER_MODES)
    return render_mode


def render(mode: str | None, title: str, panels: list[Panel]) -> str | np.ndarray | None:
    if mode is None:
        return None
    return _text(title, panels) if mode == "ansi" else _picture(title, panels)


def _text(title: str, panels: list[Panel]) -> str:
    lines = [title]
    for panel in panels:
        values = np.column_stack(list(panel.columns.values()))
        lines += ["", f"{panel.rows:>6}" + "".join(f"{name:>14}" for name in panel.columns)]
        for index, row in enumerate(values[:MAX_LINES]):
            lines.append(f"{index:>6}" + "".join(f"{value:>14.5g}" for value in row))
        if len(values) > MAX_LINES:
            lines.append(f"and {len(values) - MAX_LINES:,} more")
    return "\n".join(lines) + "\n"


def _picture(title: str, panels: list[Panel]) -> np.ndarray:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(8, 0.8 + 2.4 * len(panels)), dpi=80, layout="constrained")
    figure.suptitle(title)
    for axes, panel in zip(figure.subplots(len(panels), squeeze=False).flat, panels):
        values = np.array(list(panel.columns.values()))
        shown = values[:, :MAX_BARS]
        edges, tops = np.arange(shown.shape[1] + 1) - 0.5, shown.cumsum(axis=0)
        for name, top, height in zip(panel.columns, tops, shown):
            axes.stairs(top, edges, baseline=top - height, fill=True, label=name)
        axes.vlines(edges, 0, tops.max(), color="white", linewidth=60 / max(len(edges), 40))
        cut = f" (the first {MAX_BARS} of {values.shape[1]:,})" * (values.shape[1] > MAX_BARS)
        axes.set(xlabel=panel.rows + cut, ylabel=panel.meaning, xlim=edges[[0, -1]])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if 1 < len(values) <= 10:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()
