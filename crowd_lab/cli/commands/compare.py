"""`crowd compare`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_env.errors import InputError
from crowd_lab.cli.options import Json


def command(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Folders that crowd suite wrote.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write the joint report here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare stored runs of the suite, without running them again."""
    from crowd_lab.benchmark.suite import report, scores, store

    result = scores.summarise([store.open_run(folder) for folder in dict.fromkeys(folders)])
    if output:
        if (output / store.MANIFEST).exists():
            raise InputError(f"{output} holds a run, whose report stays. Give another folder.")
        output.mkdir(parents=True, exist_ok=True)
    report.deliver(result, output, as_json)
