"""`crowd init`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_lab.cli.commands import status
from crowd_lab.cli.options import Folder, Json, Loss, Seed
from crowd_lab.jobs import options


def command(
    folder: Folder,
    items: Annotated[
        Path, typer.Option(metavar="FILE", help="A table: item, and what the workers are to see.")
    ],
    classes: Annotated[
        list[str], typer.Option("--class", metavar="NAME", help="A class. Repeat it for each.")
    ],
    roster: options.Roster = None,
    budget: Annotated[
        float | None, typer.Option(help="The most to spend: money, or with no prices labels.")
    ] = None,
    price: options.Price = None,
    gold: options.Gold = None,
    predictions: options.Predictions = None,
    loss: Loss = None,
    max_error: Annotated[
        float | None,
        typer.Option(metavar="E", help="Certify that at most this share differs from the expert."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make a job: a folder that remembers its items, requests, answers and money."""
    from crowd_lab.jobs.job.api import create
    from crowd_lab.jobs.summary import print_warnings

    given = {"roster": roster, "gold": gold, "predictions": predictions, "loss": loss or "accuracy"}
    amounts = {"budget": budget, "price": price, "max_error": max_error, "seed": seed}
    print_warnings(create(folder, items, classes, {**given, **amounts}))
    status.command(folder, as_json=as_json)
