"""A suite's result as tables of text, each with a caption that says what its figures are."""

import itertools
from typing import Any

from crowd_env.labels.datasets.catalogue import CATALOGUE
from crowd_lab.benchmark.suite.cells import TEST
from crowd_lab.benchmark.suite.scores import Row, Z
from crowd_lab.reporting.markup import Table
from crowd_lab.reporting.terminal import with_error

Result = dict[str, Any]

ABSENT = "-"  # a policy that does not fit a cell which others in its table do
SHIPPED = "*"  # after the name of a policy that this run did not play


def title(result: Result) -> str:
    name = f"crowd-env suite, version {result['suite_version']}"
    if any(cell["aggregator"] == "auto" for cell in result["table"]):
        name += f", auto revision {result['auto_revision']}"
    return name + " (quick)" * result["quick"]


def credits(cells: list[Row]) -> list[str]:
    """The studies whose labels these cells replay, or were fitted to."""
    sources = (c["arguments"].get("dataset") or c["arguments"].get("crowd", "") for c in cells)
    names = dict.fromkeys(source.removesuffix(".json") for source in sources)
    return [f"{name}: {CATALOGUE[name].study}" for name in names if name in CATALOGUE]


def failures(result: Result) -> list[str]:
    return [f"{r['cell']}: {r['reason']}" for r in result["cells"] if r["status"] == "failed"]


def _interval(value: float, error: float, sign: str = "") -> str:
    return f"{value:{sign}z.2f} ± {Z * error:.2f}"


def _source_of_error(result: Result, cells: list[Row]) -> str:
    if not any("dataset" in cell["arguments"] for cell in cells):
        return "episodes"
    if result["item_errors"]:
        return "episodes and, on real labels, the choice of items (paired bootstrap)"
    return "episodes, which on real labels leaves out the choice of items"


def _entries(result: Result) -> dict[str, dict[str, str]]:
    """Cell by column. A cell that fits none of the run's own policies is left out."""
    found: dict[str, dict[str, str]] = {}
    for row in result["cells"]:
        if row["status"] != "misfit":
            done = row["status"] == "done"
            entry = _interval(row["score"], row["score_se"]) if done else "failed"
            found.setdefault(row["cell"], {})[row["policy"]] = entry
    floors = {cell["cell"]: cell["floor_policy"] for cell in result["table"]}
    for row in result["shipped"]:
        if row["cell"] in found and row["policy"] not in (floors[row["cell"]], *result["scores"]):
            found[row["cell"]][row["policy"] + SHIPPED] = _interval(row["score"], row["score_se"])
    return found


def _score_caption(result: Result, cells: list[Row], header: list[str], has_gaps: bool) -> str:
    groups = ", ".join(dict.fromkeys(cell["group"] for cell in cells))
    sentences = [
        f"{title(result)}: {groups}.",
        "These sets are held out, and count in no overall score." * (groups == TEST),
        "A score is 0 for an even spread of labels and 1 at the cell's ceiling.",
        f"± is a 95% interval over {_source_of_error(result, cells)}.",
        f"{SHIPPED} marks shipped results, from all episodes." * header[-1].endswith(SHIPPED),
        f"{ABSENT} marks a policy that does not fit." * has_gaps,
        f"Labels of {'; '.join(credits(cells))}." * bool(credits(cells)),
    ]
    return " ".join(filter(None, sentences))


def cell_scores(result: Result) -> list[Table]:
    """The run's policies, then the shipped ones. Neighbouring groups with the same columns share
    a table, but the test group has its own."""
    entries, tables = _entries(result), []
    order = [*result["scores"], *dict.fromkeys(r["policy"] + SHIPPED for r in result["shipped"])]
    played = [cell for cell in result["table"] if cell["cell"] in entries]
    groups = [list(own) for _, own in itertools.groupby(played, lambda cell: cell["group"])]

    def layout(group: list[Row]) -> tuple[list[str], bool]:
        columns = [name for name in order if any(name in entries[c["cell"]] for c in group)]
        return columns, group[0]["group"] == TEST

    for (columns, _), alike in itertools.groupby(groups, layout):
        cells = list(itertools.chain(*alike))
        lines = [[c["cell"], *(entries[c["cell"]].get(n, ABSENT) for n in columns)] for c in cells]
        caption = _score_caption(result, cells, columns, any(ABSENT in line for line in lines))
        tables.append(Table(["cell", *columns], lines, caption))
    return tables


def group_scores(result: Result) -> Table:
    found = {
        (r["group"], r["policy"]): _interval(r["score"], r["score_se"]) for r in result["groups"]
    }
    groups = dict.fromkeys(group for group, _ in found)
    policies = [name for name in result["scores"] if any(name == own for _, own in found)]
    lines = [[name, *(found.get((group, name), ABSENT) for group in groups)] for name in policies]
    caption = "The mean score in each group whose cells a policy all played, ± a 95% interval."
    return Table(["policy", *groups], lines, caption)


def overall(result: Result) -> Table:
    lines = [
        [name, _interval(score, result["scores_se"][name]), f"{len(result['scored_cells'][name])}"]
        for name, score in result["scores"].items()
        if score is not None and result["same_cells"]
    ]
    has_test = any(cell["group"] == TEST for cell in result["table"])
    caption = "The mean score over the cells that all of them played, ± a 95% interval."
    return Table(
        ["policy", "score", "cells"], lines, caption + " The test group is left out." * has_test
    )


def differences(rows: list[Row], where: str) -> Table:
    lines = [
        [
            r["policy"],
            r["other"],
            f"{r['cells']}",
            _interval(r["score_diff"], r["score_diff_se"], "+"),
        ]
        for r in rows
    ]
    caption = f"The mean paired difference over the {where} that both played, ± a 95% interval."
    return Table(["policy", "less", "cells", "difference in score"], lines, caption, 2)


def headroom(result: Result) -> Table:
    header = ["cell", "environment", "ceiling is", "our best", "floor", "ceiling", "headroom"]
    lines = [
        [
            *(cell[key] for key in ("cell", "env", "ceiling_kind")),
            f"{cell['best_built_in']} ({cell['best_built_in_score']:.2f})",
            *(f"{cell[key]:.4f}" for key in ("floor", "ceiling", "headroom")),
        ]
        for cell in result["table"]
        if cell["best_built_in"]
    ]
    caption = (
        "Headroom is the ceiling less the best built-in policy, in accuracy. Only an optimum is "
        "known to be within reach."
    )
    return Table(header, lines, caption, 4)


def accuracies(result: Result) -> Table:
    measures = ("accuracy", "expected_accuracy")
    lines = [
        [row["cell"], row["policy"], *(with_error(row[m], row[f"{m}_se"]) for m in measures)]
        for row in result["cells"]
        if row["status"] == "done"
    ]
    caption = f"± is the standard error over {_source_of_error(result, result['table'])}."
    return Table(["cell", "policy", "accuracy", "expected"], lines, caption, 2)
