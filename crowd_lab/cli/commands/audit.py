"""`crowd audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowd_env.aggregation import find_aggregator
from crowd_env.errors import InputError
from crowd_lab.cli.options import Json, Loss
from crowd_lab.jobs import options
from crowd_lab.reporting.terminal import notes, print_json, print_table, results

if TYPE_CHECKING:
    from crowd_lab.jobs.reading import Reading


def _show(summary: dict[str, Any], n_gold: int) -> None:
    from crowd_lab.jobs.audit.wording import headline, tables

    results.print(headline(summary))
    if n_gold:
        results.print(f"Items with a known answer ({n_gold:,}) count in the shares and means only.")
    for title, header, rows in tables(summary):
        results.print()
        print_table(header, rows, title)
    if more := summary["checks_to_halve"]:
        results.print(
            f"\nAbout {more:,} more checks would halve the intervals of the accuracy and the "
            "shares. With the same seed, a larger --count begins with the same items: check its "
            "new rows, and give --checked both files."
        )


@options.reads_exports
def command(
    reading: "Reading",
    files: options.Files,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="Draw a random sample of N items to check.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the draw.", show_default="0")] = None,
    checked: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="That sample, with its truth filled in. Repeatable."),
    ] = None,
    extra_class: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A checked class that no worker chose. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the sample, or with --checked the corrected labels.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Give figures for each value of this item column."),
    ] = None,
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The items, with columns to show or for --by."),
    ] = None,
    aggregator: options.Aggregator = "auto",
    loss: Loss = None,
    force: options.Force = False,
    as_json: Json = False,
) -> None:
    """Check a random sample, to learn the labels' accuracy and the true shares and means."""
    from crowd_lab.jobs.opening import open_labels
    from crowd_lab.jobs.overwriting import protect
    from crowd_lab.jobs.summary import counts, print_reading, print_warnings
    from crowd_lab.reporting.sheets import check_output, write_table

    if (count is None) == (not checked):
        raise InputError("Give either --count N, to draw a sample, or --checked FILE, to read one.")
    if checked and seed is not None:
        raise InputError("--seed has no effect with --checked: the sample's file holds its seed.")
    find_aggregator(aggregator)
    inputs = [*files, *(checked or []), items, Path(loss) if loss else None, *reading.files]
    check_output(output, inputs)
    source = open_labels(files, reading, items=items, loss=loss)
    campaign, table = source.campaign, source.table
    protect(output, "labels" if checked else "sample", campaign.table, force)
    print_reading(campaign)
    if count is not None:
        sample = source.draw(count, seed or 0, aggregator)
        if output or not as_json:
            write_table(sample, output)
        if as_json:
            rows = sample.to_dict("records")
            print_json(counts(table) | {"drawn": count, "seed": seed or 0, "rows": rows})
        notes.print(
            "Fill in the truth of every row, without looking at the workers' answers, and keep the "
            "other columns. Then run this command with --checked FILE in place of --count."
        )
        return

    found = source.audit(checked or [], aggregator, extra_class or [], by)
    print_warnings(found.warnings)
    if output:
        write_table(found.labels.round({"confidence": 4}), output)
        notes.print(f"{output} has the labels that were scored, with the checker's corrections.")
    if as_json:
        warnings = campaign.warnings + found.warnings
        print_json({**counts(table), **found.summary, "warnings": warnings})
    else:
        _show(found.summary, found.summary["known_items"])
