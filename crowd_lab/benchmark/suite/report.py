"""A suite's result for people: on the terminal, and as HTML, CSV, Markdown, LaTeX and figures."""

import json
from pathlib import Path

import pandas as pd

from crowd_env.files import write_atomically
from crowd_lab.benchmark.suite import learners, plots, tables
from crowd_lab.benchmark.suite.cells import Row
from crowd_lab.reporting.figures import save_figure
from crowd_lab.reporting.html import write_page
from crowd_lab.reporting.markup import Table
from crowd_lab.reporting.sheets import write_table
from crowd_lab.reporting.terminal import notes, print_json, print_table, results, stamped


def _write(
    result: Row, main: list[Table], trained: list[Row], failures: list[str], folder: Path
) -> None:
    write_atomically(folder / "results.json", json.dumps(stamped(result), indent=1))
    write_table(pd.DataFrame(result["cells"]), folder / "results.csv")
    write_atomically(folder / "results.md", "\n".join(own.markdown() for own in main))
    write_atomically(folder / "results.tex", "\n".join(own.latex() for own in main))
    figures = {"scores": plots.scores(result), "curves": plots.curves(result)}
    figures["learning"] = plots.learning(trained)
    for name, figure in figures.items():
        if figure:
            save_figure(figure, folder / f"{name}.pdf")
    sections = {
        "Scores": main,
        "Paired differences": [
            tables.differences(result["differences"], "cells"),
            tables.differences(result["test_differences"], "test cells"),
        ],
        "Where there is room": [tables.headroom(result)],
        "Accuracy": [tables.accuracies(result)],
    }
    sections = {name: [each for each in own if each.lines] for name, own in sections.items()}
    page = {"sections": sections, "figures": figures, "failures": failures}
    write_page(folder / "report.html", "suite.html", tables.title(result), **page)


def deliver(result: Row, folder: Path | None, as_json: bool) -> None:
    """Write the report into `folder`, and print the result."""
    ours = [
        row | {"learner": row["learner"] + tables.SHIPPED} for row in result["shipped_learners"]
    ]
    trained = result["learners"] + ours
    main = [*tables.cell_scores(result), tables.summary(result), learners.table(trained)]
    main = [table for table in main if table.lines]
    failures = [f"{r['cell']}: {r['reason']}" for r in result["cells"] if r["status"] == "failed"]
    if folder:
        _write(result, main, trained, failures, folder)
    if as_json:
        print_json(result)
    else:
        for table in main:
            print_table(table.header, table.lines, text_columns=table.text_columns)
            results.print(f"{table.caption}\n", soft_wrap=False)
    for failure in failures:
        notes.print(failure)
    for name in result["scores"]:
        if all(row["status"] == "misfit" for row in result["cells"] if row["policy"] == name):
            notes.print(f"The policy {name!r} fits none of these cells.")
    if folder:
        notes.print(f"Report: {folder / 'report.html'}")
