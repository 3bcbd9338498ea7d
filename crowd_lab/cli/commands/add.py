"""`crowd add`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_env.errors import InputError
from crowd_lab.cli import labels
from crowd_lab.cli.commands.status import show
from crowd_lab.cli.options import Folder, Json
from crowd_lab.jobs.job.ledger import check_ledger, opened
from crowd_lab.jobs.job.status import status
from crowd_lab.reporting.terminal import notes, print_json


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    folder: Folder,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Exports. Adding one again does no harm."),
    ] = None,
    budget: Annotated[float | None, typer.Option(help="The job's new budget, in all.")] = None,
    currency: labels.Currency = "",
    as_json: Json = False,
) -> None:
    """Give a job answers, known answers, a new roster or a new budget."""
    from crowd_lab.jobs.job.api import add
    from crowd_lab.jobs.summary import counted, print_warnings

    if not (files or inputs.reading.gold or inputs.reading.roster) and budget is None:
        raise InputError("There is nothing to add. Give exports, --gold, --roster or --budget.")
    check_ledger(folder)
    with opened(folder, write=True) as ledger:
        added, found = add(ledger, files, inputs.reading, budget), status(ledger)
    if added.campaign:
        for alias, name in added.campaign.renamed.items():
            notes.print(f"{alias} is {name}.")
        notes.print(f"{added.campaign.account()}: {counted(added.new, 'new answer')}.")
    print_warnings(added.warnings)
    if as_json:
        print_json({"added": added.new, **found, "warnings": added.warnings})
    else:
        show(found, currency, by_worker=False)
