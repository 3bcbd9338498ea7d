"""A suite's result for people: on the terminal, and as HTML, CSV, Markdown, LaTeX and figures."""

import json
from pathlib import Path

import pandas as pd

from crowd_env.files import write_atomically
from crowd_lab.benchmark.suite import plots, tables
from crowd_lab.benchmark.suite.tables import Result
from crowd_lab.reporting.figures import save_figure
from crowd_lab.reporting.html import write_page
from crowd_lab.reporting.sheets import write_table
from crowd_lab.reporting.terminal import notes, print_json, print_table, results, stamped


def _write(result: Result, folder: Path) -> None:
    scores = tables.cell_scores(result)
    write_atomically(folder / "results.json", json.dumps(stamped(result), indent=1))
    write_table(pd.DataFrame(result["cells"]), folder / "results.csv")
    write_atomically(folder / "results.md", "\n".join(own.markdown() for own in scores))
    write_atomically(folder / "results.tex", "\n".join(own.latex() for own in scores))
    figures = {"scores": plots.scores(result), "curves": plots.curves(result)}
    for name, figure in figures.items():
        if figure:
            save_figure(figure, folder / f"{name}.pdf")
    sections = {
        "Scores": [tables.overall(result), tables.group_scores(result), *scores],
        "Paired differences": [
            tables.differences(result["differences"], "cells"),
            tables.differences(result["test_differences"], "test cells"),
        ],
        "Where there is room": [tables.headroom(result)],
        "Accuracy": [tables.accuracies(result)],
    }
    write_page(
        folder / "report.html",
        "suite.html",
        tables.title(result),
        sections={name: [each for each in own if each.lines] for name, own in sections.items()},
        figures=figures,
        failures=tables.failures(result),
    )


def _show(result: Result) -> None:
    summary = tables.overall(result) if result["same_cells"] else tables.group_scores(result)
    for table in [*tables.cell_scores(result), summary]:
        if table.lines:
            print_table(table.header, table.lines, text_columns=table.text_columns)
            results.print(f"{table.caption}\n", soft_wrap=False)


def deliver(result: Result, folder: Path | None, as_json: bool) -> None:
    """Write the report into `folder`, and print the result."""
    if folder:
        _write(result, folder)
    (print_json if as_json else _show)(result)
    for failure in tables.failures(result):
        notes.print(failure)
    for name in result["scores"]:
        if all(row["status"] == "misfit" for row in result["cells"] if row["policy"] == name):
            notes.print(f"The policy {name!r} fits none of these cells.")
    if folder:
        notes.print(f"Report: {folder / 'report.html'}")
