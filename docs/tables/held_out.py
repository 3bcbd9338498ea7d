"""Suite 3's test group in accuracy, beside what requesters do today, and the suite's pictures."""

import numpy as np

from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.suite import learners, plots, tables
from crowd_lab.benchmark.suite.cells import TEST, Cell, find_suite
from crowd_lab.benchmark.suite.pieces import task_of
from crowd_lab.reporting.figures import new_figure, save_figure
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.score import score
from docs.tables.common import DOCS, figure, lead, table

METHODS = {  # who buys the labels, and what reads them
    "Even spread, vote": ("uniform", "majority"),
    "Cascade, vote": ("cascade", "majority"),
    "Cascade, `auto`": ("cascade", "auto"),
    "`voi`, `auto`": ("voi", "auto"),
    "Agent, `auto`": ("agent", "auto"),
}
BASELINE, OURS = "Cascade, vote", ("`voi`, `auto`", "Agent, `auto`")
WORKERS = {"arena": "3 LLM judges and an expert", "labelme": "59 people", "adult": "825 people"}


def _played(cell: Cell) -> dict[str, Sample]:
    task, keys = task_of(cell), evaluation_keys(cell.seed, cell.episodes)
    return {
        name: score(policy_spec(policy), task, keys, [by]).accuracy[by]
        for name, (policy, by) in METHODS.items()
    }


def _draw(found: dict[str, dict[str, Sample]]) -> None:
    picture, panels = new_figure(columns=len(found), size=(3.1, 2.7))
    for axes, (name, own) in zip(panels, found.items()):
        for place, (method, sample) in enumerate(own.items()):
            colour = "C0" if method in OURS else "0.45"
            axes.errorbar(sample.mean, place, xerr=sample.error, fmt="o", color=colour)
            axes.text(sample.mean, place - 0.2, f"{sample.mean:.3f}", ha="center", color=colour)
        labels = [method.replace("`", "") * (axes is panels[0]) for method in own]
        axes.set_yticks(np.arange(len(own)), labels)
        axes.set_title(f"{name}: {WORKERS[name]}", fontsize="medium")
        axes.set(ylim=(len(own) - 0.5, -0.7), xmargin=0.15)
        axes.locator_params(axis="x", nbins=4)
    picture.supxlabel("Accuracy for the same money, ± its standard error", fontsize="medium")
    save_figure(picture, DOCS / "images" / "held-out.png")


def accuracy() -> str:
    cells = find_suite(3).chosen(quick=False, groups=[TEST])
    found = {cell.name: _played(cell) for cell in cells}
    _draw(found)
    if curves := plots.learning(learners.shipped()):
        save_figure(curves, DOCS / "images" / "learning.png")
    rows = [[name, *(figure(own[name]) for own in found.values())] for name in METHODS]
    for name in OURS:
        gains = (lead(own[name] - own[BASELINE]) for own in found.values())
        rows.append([f"{name.partition(',')[0]} less the cascade with a vote", *gains])
    caption = (
        "Accuracy for the same money, ± its standard error over episodes and the choice of items. "
        f"Differences are paired. {tables.credits([cell.description for cell in cells])}"
    )
    return table(["Who buys, what reads", *found], rows, caption)
