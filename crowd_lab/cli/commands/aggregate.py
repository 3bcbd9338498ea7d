"""`crowd aggregate`."""

from typing import Annotated, Any

import typer

from crowd_env.errors import InputError
from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, file
from crowd_lab.cli.options import Json, Loss
from crowd_lab.reporting.terminal import notes, print_json, with_error


def _show(found: dict[str, Any], with_loss: bool) -> None:
    def compared(key: str) -> str:
        ours, votes = (with_error(found[k], found[f"{k}_se"]) for k in (key, f"majority_{key}"))
        return f"{ours} on {found['scored_items']:,} items. A majority vote has {votes}."

    if found["agreement"] is not None:
        notes.print(f"Agreement (Krippendorff's alpha): {found['agreement']:z.2f}.")
    if found["scored_items"]:
        notes.print(f"Accuracy {compared('accuracy')}")
    if found["scored_items"] and with_loss:
        notes.print(f"Mean loss {compared('loss')}")
    if found["unlabelled"]:
        notes.print(f"Items listed without a label: {found['unlabelled']:,}.")


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: labels.Files,
    aggregator: labels.Aggregator = "auto",
    truth: labels.Truth = None,
    items: Annotated[File, file("All the items. Each gets a row, labelled or not.")] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column p_<class> for each class.")
    ] = False,
    loss: Loss = None,
    output: Annotated[File, labels.output("Write the labels: .csv, .tsv, .xlsx, .parquet.")] = None,
    workers: Annotated[File, file("Write each worker's quality, and likely spammers.")] = None,
    report: Annotated[File, file("Write an HTML page on the job's quality.")] = None,
    force: labels.Force = False,
    as_json: Json = False,
) -> None:
    """Turn the answers in your exports into one label for each item, with its confidence."""
    from crowd_lab.jobs.aggregate.agreement import krippendorff_alpha
    from crowd_lab.jobs.aggregate.answers import what_quality_measures, worker_table
    from crowd_lab.jobs.aggregate.final import score
    from crowd_lab.jobs.summary import counted, counts, print_warnings
    from crowd_lab.reporting.sheets import write_table

    outputs = {"labels": output, "workers": workers, "report": report}
    source = inputs.open(files, outputs, force, truth=truth, items=items, loss=loss)
    table, result = source.table, source.aggregate(aggregator)
    if (workers or report or truth) and not len(table):
        raise InputError("There are no answers yet for --workers, --report or --truth to judge.")
    print_warnings(result.warnings)
    found = {
        **counts(table),
        "unlabelled": (source.campaign.table.n_items - table.n_items) * source.lists_all,
        "aggregator": aggregator,
        **score(source.loss, table, result),
        "agreement": krippendorff_alpha(table),
        "warnings": source.campaign.warnings + result.warnings,
    }
    _show(found, not source.loss.is_accuracy)
    if source.status and source.status["guarantee"]:
        notes.print(source.status["guarantee"])
    if workers:
        rated = worker_table(table, result)
        write_table(rated.round(4), workers)
        spammers = counted(rated["likely_spammer"].sum(), "likely spammer")
        notes.print(f"{workers}: {spammers}. {what_quality_measures(table)}")
    if report:
        from crowd_lab.jobs.quality import write_quality_report  # loads matplotlib

        write_quality_report(report, source, result, aggregator)
        notes.print(f"The report is in {report}.")
    if output or not as_json:
        write_table(source.item_table(result.to_frame(probabilities).round(4)), output)
    if as_json:
        print_json(found)
