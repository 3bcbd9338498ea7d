"""A suite's result as tables of text, each with a caption that says what its figures are."""

import itertools

from crowd_env.labels.datasets.catalogue import CATALOGUE
from crowd_lab.benchmark.suite.cells import TEST, Row, interval
from crowd_lab.benchmark.suite.pieces import MEASURES
from crowd_lab.reporting.markup import Table
from crowd_lab.reporting.terminal import with_error

SHIPPED = "*"  # after the name of a policy that this run did not play


def title(result: Row) -> str:
    name = f"crowd-env suite, version {result['suite_version']}"
    if any(cell["aggregator"] == "auto" for cell in result["table"]):
        name += f", auto revision {result['auto_revision']}"
    return name + " (quick)" * result["quick"]


def credits(cells: list[Row]) -> str:
    """The studies whose labels these cells replay, or were fitted to."""
    sources = (c["arguments"].get("dataset") or c["arguments"].get("crowd") for c in cells)
    names = dict.fromkeys(str(source).removesuffix(".json") for source in sources)
    studies = "; ".join(f"{name}: {CATALOGUE[name]}" for name in names if name in CATALOGUE)
    return studies and f"Labels of {studies}."


def _interval(row: Row, name: str = "score", sign: str = "") -> str:
    return "failed" if row[name] is None else interval(row[name], row[f"{name}_se"], sign)


def _source_of_error(result: Row, cells: list[Row]) -> str:
    if not any("dataset" in cell["arguments"] for cell in cells):
        return "episodes"
    if result["item_errors"]:
        return "episodes and, on real labels, the choice of items (paired bootstrap)"
    return "episodes, which on real labels leaves out the choice of items"


def cell_scores(result: Row) -> list[Table]:
    """The run's policies, then the shipped ones, in the cells that one of the run's fits.

    Neighbouring cells with the same columns share a table, but the test group has its own.
    """
    entries: dict[str, dict[str, str]] = {}
    for row in result["cells"]:
        if row["status"] != "misfit":
            entries.setdefault(row["cell"], {})[row["policy"]] = _interval(row)
    for row in result["shipped"]:
        if row["cell"] in entries and row["policy"] not in (
            *result["scores"],
            "uniform",
            "regular",
        ):
            entries[row["cell"]][row["policy"] + SHIPPED] = _interval(row)
    played, tables = [cell for cell in result["table"] if cell["cell"] in entries], []
    for (columns, held_out), alike in itertools.groupby(
        played, lambda cell: ([*entries[cell["cell"]]], cell["group"] == TEST)
    ):
        cells = list(alike)
        sentences = [
            f"{title(result)}: {', '.join(dict.fromkeys(cell['group'] for cell in cells))}.",
            "These sets are held out, and count in no overall score." * held_out,
            "A score is 0 for an even spread of labels and 1 at the cell's ceiling.",
            f"± is a 95% interval over {_source_of_error(result, cells)}.",
            f"{SHIPPED} marks shipped results, from all episodes." * columns[-1].endswith(SHIPPED),
            credits(cells),
        ]
        lines = [[cell["cell"], *entries[cell["cell"]].values()] for cell in cells]
        tables.append(Table(["cell", *columns], lines, " ".join(filter(None, sentences))))
    return tables


def summary(result: Row) -> Table:
    """A column for each policy."""
    found: dict[str, dict[str, str]] = {}
    for row in result["groups"]:
        found.setdefault(row["group"], {})[row["policy"]] = _interval(row)
    for name, cells in result["scored_cells"].items():
        if cells and result["same_cells"]:
            row = {"score": result["scores"][name], "score_se": result["scores_se"][name]}
            found.setdefault(f"overall ({len(cells)} cells)", {})[name] = _interval(row)
    lines = [[group, *(own.get(p, "-") for p in result["scores"])] for group, own in found.items()]
    caption = (
        "The mean score in each group whose cells a policy all played, ± a 95% interval. Overall, "
        "it is over the cells that all of them played, without the test group."
    )
    return Table(["group", *result["scores"]], lines, caption)


def differences(rows: list[Row], where: str) -> Table:
    lines = [
        [r["policy"], r["other"], f"{r['cells']}", _interval(r, "score_diff", "+")] for r in rows
    ]
    caption = f"The mean paired difference over the {where} that both played, ± a 95% interval."
    return Table(["policy", "less", "cells", "difference in score"], lines, caption, 2)


def headroom(result: Row) -> Table:
    header = ["cell", "measure", "ceiling is", "our best", "floor", "ceiling", "headroom"]
    lines = [
        [
            *(cell[key] for key in ("cell", "measure", "ceiling_kind", "best_built_in")),
            *(f"{cell[key]:.4f}" for key in ("floor", "ceiling", "headroom")),
        ]
        for cell in result["table"]
        if cell["best_built_in"]
    ]
    caption = (
        "Headroom is how far the best built-in policy is from the ceiling. Only an optimum is "
        "known to be within reach."
    )
    return Table(header, lines, caption, 4)


def accuracies(result: Row) -> Table:
    lines = [
        [row["cell"], row["policy"]]
        + [
            "" if row[name] is None else with_error(row[name], row[f"{name}_se"])
            for name in MEASURES
        ]
        for row in result["cells"]
        if row["status"] == "done"
    ]
    caption = f"± is the standard error over {_source_of_error(result, result['table'])}."
    return Table(["cell", "policy", "accuracy", "expected", "loss"], lines, caption, 2)
