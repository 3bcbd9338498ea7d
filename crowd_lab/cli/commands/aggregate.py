"""`crowd aggregate`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.aggregation import find_aggregator
from crowd_env.errors import InputError
from crowd_lab.cli.options import Json, Loss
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
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="All the items. Each gets a row, with a label or none."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column p_<class> for each class.")
    ] = False,
    loss: Loss = None,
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
    force: options.Force = False,
    as_json: Json = False,
) -> None:
    """Turn the answers in your exports into one label for each item, with its confidence."""
    from crowd_lab.jobs.aggregate.agreement import krippendorff_alpha
    from crowd_lab.jobs.aggregate.answers import worker_table
    from crowd_lab.jobs.aggregate.final import scores_under
    from crowd_lab.jobs.opening import open_labels
    from crowd_lab.jobs.overwriting import protect
    from crowd_lab.jobs.summary import counted, counts, print_reading, print_warnings
    from crowd_lab.reporting.sheets import check_output, write_table

    find_aggregator(aggregator)
    inputs = [*files, truth, items, Path(loss) if loss else None, *reading.files]
    for path in (output, workers):
        check_output(path, inputs)
    if report:
        from crowd_lab.jobs.quality import write_quality_report  # loads matplotlib
        from crowd_lab.reporting.html import SUFFIXES

        check_output(report, inputs, SUFFIXES)
    outputs = {"-o": output, "--workers": workers, "--report": report}
    for (flag, path), (other, same) in itertools.combinations(outputs.items(), 2):
        if path and same and path.resolve() == same.resolve():
            raise InputError(f"{flag} and {other} both name {path}. Give each its own file.")
    source = open_labels(files, reading, truth, items, loss)
    campaign, table = source.campaign, source.table
    for path, kind in (output, "labels"), (workers, "workers"), (report, "report"):
        protect(path, kind, campaign.table, force)
    print_reading(campaign)

    result = source.aggregate(aggregator)
    print_warnings(result.warnings)
    warnings = campaign.warnings + result.warnings
    scores = scores_under(source.loss, table, result)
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
    if scores["loss"] is not None and not source.loss.is_accuracy:
        ours, votes = (with_error(scores[k], scores[f"{k}_se"]) for k in ("loss", "majority_loss"))
        notes.print(f"Mean loss {ours}. A majority vote has {votes}.")
    if unlabelled := (campaign.table.n_items - table.n_items) * source.lists_all:
        notes.print(f"Listed without a label: {counted(unlabelled, 'item')}.")
    if source.status and source.status["guarantee"]:
        notes.print(source.status["guarantee"])
    if workers:
        rated = worker_table(table, result)
        write_table(rated.round(4), workers)
        notes.print(f"{workers}: {counted(rated['likely_spammer'].sum(), 'likely spammer')}.")
    if report:
        write_quality_report(report, source, result, aggregator)
        notes.print(f"The report is in {report}.")
    if output or not as_json:
        write_table(source.item_table(result.to_frame().round(4)), output)
    if as_json:
        totals = {**counts(table), "unlabelled": unlabelled, "aggregator": aggregator}
        print_json({**totals, **scores, "warnings": warnings})
