"""`crowd next`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.errors import InputError, unknown
from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, file, option
from crowd_lab.cli.options import Json, Loss
from crowd_lab.jobs.job.ledger import opened
from crowd_lab.reporting.terminal import notes, print_json

if TYPE_CHECKING:
    import pandas as pd

    from crowd_lab.jobs.next.batch import Batch
    from crowd_lab.jobs.next.uploads import Upload


@dataclass(frozen=True)
class _Delivery:
    """Where a batch goes."""

    upload: "Upload | None"
    output: Path | None
    inputs: list[Path]
    force: bool
    as_json: bool
    currency: str

    def check(self, has_roster: bool) -> None:
        if self.upload and has_roster and not (self.output or self.as_json):
            suffix = self.upload.suffix
            raise InputError(f"With a roster each worker gets a file. Give -o upload{suffix}.")

    def write(self, batch: "Batch", rows: "pd.DataFrame", warnings: list[str]) -> None:
        from crowd_lab.jobs.next.uploads import write_uploads
        from crowd_lab.jobs.overwriting import protect
        from crowd_lab.jobs.prices import money
        from crowd_lab.jobs.summary import counted
        from crowd_lab.reporting.sheets import write_table

        upload, output, table = self.upload, self.output, batch.table
        if not upload:
            protect(output, "batch", table, self.force)
        line = f"{counted(batch.size, 'label')} for {counted(rows['item'].nunique(), 'item')}"
        line += f" from {counted(rows['worker'].nunique(), 'worker')}" if table.roster else ""
        line += "" if batch.cost is None else f", at a cost of {money(batch.cost, self.currency)}"
        notes.print(f"{line}.")
        for warning in batch.warnings():
            notes.print(warning, style="yellow")
        if upload and (output or not self.as_json):
            files = write_uploads(table, batch.requests, upload, output, self.inputs, self.force)
            for path, tasks in files.items():
                if path != output:
                    notes.print(f"{path}: {counted(tasks, 'task')}.")
            notes.print(upload.advice)
        elif output or not self.as_json:
            write_table(rows, output)
        if self.as_json:
            totals = {"count": batch.size, "cost": batch.cost, "expected_gain": batch.gain}
            advice = {"buys_little": batch.buys_little, "warnings": warnings + batch.warnings()}
            print_json({**totals, **advice, "rows": rows.to_dict("records")})


def _cancel(folder: Path, as_json: bool) -> None:
    from crowd_lab.jobs.job.asking import cancel
    from crowd_lab.jobs.summary import counted

    with opened(folder, write=True) as ledger:
        count = cancel(ledger)
    notes.print(f"Gave up {counted(count, 'pending request')}. Withdraw any that you published.")
    if as_json:
        print_json({"cancelled": count})


def _ask(
    folder: Path, count: int | None, budget: float | None, most: int | None, deliver: _Delivery
) -> None:
    """A batch that cannot be written is not entered."""
    from crowd_lab.jobs.aggregate.answers import with_inputs
    from crowd_lab.jobs.job.asking import ask
    from crowd_lab.jobs.job.contents import with_item_inputs

    with opened(folder, write=True) as ledger:
        batch = ask(ledger, count, budget, most)
        deliver.check(has_roster=batch.table.roster is not None)
        if not batch.size and ledger.value("SELECT 1 FROM requests WHERE state = 'pending'"):
            deliver = replace(deliver, upload=None, output=None)  # the pending batch's file stays
        table = with_item_inputs(ledger, batch.table)
        inputs = None if table.inputs is None else table.inputs.iloc[batch.requests.item]
        deliver.write(replace(batch, table=table), with_inputs(batch.to_frame(), inputs), [])


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="A job's folder, or the exports so far, if any."),
    ] = None,
    count: Annotated[int | None, option("N", "How many labels to buy.")] = None,
    budget: Annotated[
        float | None, typer.Option(help="What to spend, at --price or the roster's prices.")
    ] = None,
    price: labels.Price = None,
    currency: labels.Currency = "",
    items: Annotated[File, file("The items to choose from: a table with an item column.")] = None,
    pending: Annotated[
        list[Path] | None, option("FILE", "An earlier batch that has yet to come back. Repeatable.")
    ] = None,
    max_per_item: Annotated[
        int | None, option("N", "The most labels an item may have, paid for or pending.")
    ] = None,
    layout: Annotated[
        str, option("F", "csv, or to upload: mturk, labelstudio.", "--format")
    ] = "csv",
    output: Annotated[File, labels.output("Write the batch here.")] = None,
    loss: Loss = None,
    cancel: Annotated[
        bool,
        typer.Option("--cancel", help="Give up a job's pending requests, and free their money."),
    ] = False,
    force: labels.Force = False,
    as_json: Json = False,
) -> None:
    """Choose the labels to buy next, and with --roster who is to give them."""
    from crowd_lab.jobs.next.offers import Size
    from crowd_lab.jobs.next.rounds import next_round
    from crowd_lab.jobs.next.uploads import UPLOADS
    from crowd_lab.jobs.opening import job_among
    from crowd_lab.jobs.summary import print_reading
    from crowd_lab.reporting.sheets import FORMATS, check_output

    if layout != "csv" and layout not in UPLOADS:
        raise unknown("format", layout, ["csv", *UPLOADS])
    reading = inputs.reading
    upload = UPLOADS.get(layout)
    check_output(output, inputs.paths, (upload.suffix,) if upload else FORMATS)
    deliver = _Delivery(upload, output, inputs.paths, force, as_json, currency)
    folder = job_among(files, reading, items=items, pending=pending or None, price=price, loss=loss)
    if cancel and (not folder or (count, budget, output) != (None, None, None)):
        raise InputError("--cancel gives up a job's pending requests. Give it the job alone.")
    if not folder:
        deliver.check(has_roster=reading.roster is not None)
        size = Size(count, budget, price)
        campaign, batch = next_round(files, reading, size, items, pending or [], max_per_item, loss)
        print_reading(campaign)
        deliver.write(batch, batch.to_frame(), campaign.warnings)
    elif cancel:
        _cancel(folder, as_json)
    else:
        _ask(folder, count, budget, max_per_item, deliver)
