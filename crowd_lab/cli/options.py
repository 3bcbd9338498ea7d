"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Env = Annotated[
    str,
    typer.Option(
        "--env", metavar="ID", help="An id, or module:attribute of an id or of a function."
    ),
]
Jobs = Annotated[int, typer.Option(min=1, help="How many cores to use. Results do not change.")]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="P",
        help="A name, 'name,option=value', module:attribute, or a trained folder. Repeatable.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="An environment argument, as JSON or @FILE. Repeatable."
    ),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The job's folder.")]
Loss = Annotated[
    str | None,
    typer.Option(
        "--loss",
        metavar="LOSS",
        help="What a wrong label costs: accuracy, balanced, absolute, or a table with truth and a "
        "column for each class.",
    ),
]
