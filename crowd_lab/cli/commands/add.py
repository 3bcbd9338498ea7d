"""`crowd add`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.errors import InputError
from crowd_lab.cli.commands.status import show
from crowd_lab.cli.options import Folder, Json
from crowd_lab.jobs import options
from crowd_lab.jobs.job.ledger import check_ledger, opened
from crowd_lab.jobs.job.status import status
from crowd_lab.reporting.terminal import notes, print_json

if TYPE_CHECKING:
    from crowd_lab.jobs.reading import Reading


@options.reads_exports
def command(
    reading: "Reading",
    folder: Folder,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="Exports. One that was added before does no harm."
        ),
    ] = None,
    budget: Annotated[float | None, typer.Option(help="The job's new budget, in all.")] = None,
    currency: options.Currency = "",
    as_json: Json = False,
) -> None:
    """Give a job answers, known answers, a new roster or a new budget."""
    from crowd_lab.jobs.job.api import add
    from crowd_lab.jobs.summary import counted, print_warnings

    check_ledger(folder)
    if not (files or reading.gold or reading.roster) and budget is None:
        raise InputError("There is nothing to add. Give exports, --gold, --roster or --budget.")
    with opened(folder, write=True) as ledger:
        added, found = add(ledger, files, reading, budget), status(ledger)
    if added.campaign:
        for alias, name in added.campaign.renamed.items():
            notes.print(f"{alias} is {name}.")
        notes.print(f"{added.campaign.account()}: {counted(added.new, 'new answer')}.")
    print_warnings(added.warnings)
    if as_json:
        print_json({"added": added.new, **found, "warnings": added.warnings})
    else:
        show(found, currency, by_worker=False)
