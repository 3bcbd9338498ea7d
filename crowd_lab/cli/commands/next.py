"""`crowd next`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.errors import InputError, unknown
from crowd_lab.cli.options import Json
from crowd_lab.jobs import options
from crowd_lab.reporting.terminal import notes, print_json

if TYPE_CHECKING:
    from crowd_lab.jobs.reading import Reading


@options.reads_exports
def command(
    reading: "Reading",
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The exports so far. None for a first batch."),
    ] = None,
    count: Annotated[int | None, typer.Option(metavar="N", help="How many labels to buy.")] = None,
    budget: Annotated[
        float | None, typer.Option(help="What to spend, at --price or the roster's prices.")
    ] = None,
    price: options.Price = None,
    currency: options.Currency = "",
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The items to choose from: a table with an item column."),
    ] = None,
    pending: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="An earlier batch that has yet to come back. Repeatable."
        ),
    ] = None,
    max_per_item: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most labels an item may have, paid for or pending."),
    ] = None,
    layout: Annotated[
        str,
        typer.Option("--format", metavar="F", help="csv, or to upload: mturk, labelstudio."),
    ] = "csv",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the batch here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Choose the labels to buy next, and with --roster who is to give them."""
    from crowd_lab.jobs.next.offers import Size
    from crowd_lab.jobs.next.rounds import next_round
    from crowd_lab.jobs.next.uploads import UPLOADS, upload_files
    from crowd_lab.jobs.prices import money
    from crowd_lab.jobs.summary import counted, print_reading
    from crowd_lab.reporting.sheets import FORMATS, check_output, write_table, write_text

    if layout != "csv" and layout not in UPLOADS:
        raise unknown("format", layout, ["csv", *UPLOADS])
    upload, writes = UPLOADS.get(layout), output or not as_json
    inputs = [*(files or []), *(pending or []), items, *reading.files]
    check_output(output, inputs, (upload.suffix,) if upload else FORMATS)
    if upload and reading.roster and writes and not output:
        raise InputError(f"With --roster each worker gets a file. Give -o upload{upload.suffix}.")
    size = Size(count, budget, price)
    campaign, batch = next_round(files, reading, size, items, pending or [], max_per_item)
    print_reading(campaign)
    rows = batch.to_frame()
    line = f"{counted(batch.size, 'label')} for {counted(rows['item'].nunique(), 'item')}"
    line += f" from {counted(rows['worker'].nunique(), 'worker')}" if "worker" in rows else ""
    line += "" if batch.cost is None else f", at a cost of {money(batch.cost, currency)}"
    notes.print(f"{line}.")
    for warning in batch.warnings():
        notes.print(warning, style="yellow")

    if upload and writes:
        uploads = upload_files(campaign.table, batch.requests, upload, output)
        for path in uploads:
            check_output(path, inputs, (upload.suffix,))
        for path, tasks in uploads.items():
            write_text(upload.text(tasks), path)
            if path != output:
                notes.print(f"{path}: {counted(len(tasks), 'task')}.")
        notes.print(upload.advice)
    elif writes:
        write_table(rows, output)
    if as_json:
        totals = {"count": batch.size, "cost": batch.cost, "expected_gain": batch.gain}
        advice = {
            "buys_little": batch.buys_little,
            "warnings": campaign.warnings + batch.warnings(),
        }
        print_json({**totals, **advice, "rows": rows.to_dict("records")})
