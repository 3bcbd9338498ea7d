"""`crowd aggregate`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.aggregation import find_aggregator
from crowd_env.errors import InputError
from crowd_lab.cli.options import Json
from crowd_lab.jobs import options
from crowd_lab.reporting.terminal import notes, print_json, with_error

if TYPE_CHECKING:
    from crowd_lab.jobs.reading import Reading


@options.reads_exports
def command(
    reading: "Reading",
    files: options.Files,
    aggregator: options.Aggregator = "auto",
    truth: options.Truth = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the labels: .csv, .tsv, .xlsx, .parquet."
        ),
    ] = None,
    workers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each worker's quality, and likely spammers."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page on the job's quality.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn the answers in your exports into one label for each item, with its confidence."""
    from crowd_env.aggregation.api import aggregate
    from crowd_lab.jobs.aggregate.agreement import krippendorff_alpha
    from crowd_lab.jobs.aggregate.answers import item_table, score, worker_table
    from crowd_lab.jobs.summary import counted, counts, print_reading, print_warnings
    from crowd_lab.reporting.sheets import check_output, write_table

    find_aggregator(aggregator)
    inputs = [*files, truth, *reading.files]
    for path in (output, workers):
        check_output(path, inputs)
    if report:
        from crowd_lab.jobs.aggregate.report import write_quality_report  # loads matplotlib
        from crowd_lab.reporting.html import SUFFIXES

        check_output(report, inputs, SUFFIXES)
    outputs = {"-o": output, "--workers": workers, "--report": report}
    for (flag, path), (other, same) in itertools.combinations(outputs.items(), 2):
        if path and same and path.resolve() == same.resolve():
            raise InputError(f"{flag} and {other} both name {path}. Give each its own file.")
    campaign = reading.read(files, truth)
    table = campaign.labelled()
    print_reading(campaign)

    result = aggregate(table, aggregator)
    print_warnings(result.warnings)
    warnings = campaign.warnings + result.warnings
    scores = score(table, result)
    scores["agreement"] = krippendorff_alpha(table)
    if scores["agreement"] is not None:
        notes.print(f"Agreement (Krippendorff's alpha): {scores['agreement']:z.2f}.")
    if scores["scored_items"]:
        ours, votes = (
            with_error(scores[key], scores[f"{key}_se"])
            for key in ("accuracy", "majority_accuracy")
        )
        notes.print(
            f"Accuracy {ours} on {counted(scores['scored_items'], 'item')}. "
            f"A majority vote has {votes}."
        )
    if workers:
        rated = worker_table(table, result)
        write_table(rated.round(4), workers)
        notes.print(f"{workers}: {counted(rated['likely_spammer'].sum(), 'likely spammer')}.")
    if report:
        write_quality_report(report, campaign, result, aggregator)
        notes.print(f"The report is in {report}.")
    if output or not as_json:
        write_table(item_table(table, result).round({"confidence": 4}), output)
    if as_json:
        print_json({**counts(table), "aggregator": aggregator, **scores, "warnings": warnings})
