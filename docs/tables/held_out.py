"""Suite 3's test group in accuracy, beside what requesters do today, with its picture."""

import numpy as np

from crowd_env.core.roster import EXPERT
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.benchmark.suite import tables
from crowd_lab.benchmark.suite.cells import TEST, Cell, find_suite
from crowd_lab.benchmark.suite.pieces import task_of
from crowd_lab.reporting.figures import new_figure, save_figure
from crowd_policies.runtime.play import play
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.score import samples_of, score
from crowd_policies.runtime.task import Task
from docs.tables.common import DOCS, figure, lead, table

VOTE, CASCADE = "Vote", "Cascade"
UNDER_AUTO = {
    "Cascade and `auto`": "cascade",
    "`voi` and `auto`": "voi",
    "Agent and `auto`": "agent",
}
OURS = list(UNDER_AUTO)[1:]
WORKERS = {"arena": "3 LLMs and an expert", "labelme": "59 people", "adult": "825 people"}


def _voted(policy: str, task: Task, keys: np.ndarray) -> Sample:
    """The accuracy of a vote, in which an expert has the last word."""
    problem, verdicts = task.problem, []
    played = play(task, policy_spec(policy).build(problem), keys)
    assert problem.roster
    weights = np.where(problem.roster.kind == EXPERT, problem.n_workers, 1)
    for item, worker, label in played.answers():
        votes = np.full((problem.n_items, problem.n_classes), 1e-3)
        np.add.at(votes, (item, label), weights[worker])
        verdicts.append(problem.loss.verdicts(votes / votes.sum(axis=1, keepdims=True)))
    return samples_of(task, keys, verdicts, played.truth)[0]


def _played(cell: Cell) -> dict[str, Sample]:
    task, keys = task_of(cell), evaluation_keys(cell.seed, cell.episodes)
    prices = {kind: n for kind, n in cell.arguments.get("prices", {}).items() if kind != "expert"}
    no_expert = Task(task.source, task.arguments | {"prices": prices or None})
    found = {VOTE: _voted("uniform", no_expert, keys), CASCADE: _voted("cascade", task, keys)}
    for name, policy in UNDER_AUTO.items():
        found[name] = score(policy_spec(policy), task, keys, ["auto"]).accuracy["auto"]
    return found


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
    picture.supxlabel("Accuracy for the same budget, ± its standard error", fontsize="medium")
    save_figure(picture, DOCS / "images" / "held-out.png")


def accuracy() -> str:
    cells = find_suite(3).chosen(quick=False, groups=[TEST])
    found = {cell.name: _played(cell) for cell in cells}
    _draw(found)
    rows = [
        [name, *(figure(own[name]) for own in found.values())]
        for name in (VOTE, CASCADE, *UNDER_AUTO)
    ]
    for name in OURS:
        gains = (lead(own[name] - own[CASCADE]) for own in found.values())
        rows.append([f"{name}, less the cascade", *gains])
    caption = (
        "Accuracy for the same budget, ± its standard error over episodes and the choice of items. "
        "The vote spreads labels evenly and asks no expert, so on arena it spends 60 of the 460. "
        "The cascade ends in a vote, in which the expert has the last word. "
        f"Differences are paired. {tables.credits([cell.description for cell in cells])}"
    )
    return table(["Method", *found], rows, caption)
