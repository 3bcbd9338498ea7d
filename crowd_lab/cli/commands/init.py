"""`crowd init`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_lab.cli import labels
from crowd_lab.cli.commands import status
from crowd_lab.cli.labels import file, option
from crowd_lab.cli.options import Folder, Json, Loss, Seed


def command(
    folder: Folder,
    items: Annotated[Path, file("A table: item, and what the workers are to see.")],
    classes: Annotated[list[str], option("NAME", "A class. Repeat it for each.", "--class")],
    roster: labels.Roster = None,
    budget: Annotated[
        float | None, typer.Option(help="The most to spend: money, or with no prices labels.")
    ] = None,
    price: labels.Price = None,
    gold: labels.Gold = None,
    predictions: labels.Predictions = None,
    loss: Loss = None,
    max_error: Annotated[
        float | None, option("E", "Certify that at most this share differs from the expert.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make a job: a folder that remembers its items, requests, answers and money."""
    from crowd_lab.jobs.job.api import create
    from crowd_lab.jobs.summary import print_warnings

    given = roster, budget, price, gold, predictions, loss or "accuracy", max_error, seed
    print_warnings(create(folder, items, classes, *given))
    status.command(folder, as_json=as_json)
