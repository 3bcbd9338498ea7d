"""The options of the commands that read exports."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_env.aggregation import AGGREGATORS

PANEL = "Reading the files"

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Exports of one campaign: Label Studio, Prolific, Argilla, Prodigy, Toloka, Appen, "
        "MTurk, or plain tables and JSON. Or a job's folder.",
    ),
]
ItemCol = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="The column of item ids. Repeat it for an item of several columns.",
        rich_help_panel=PANEL,
    ),
]
WorkerCol = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The column of worker ids.", rich_help_panel=PANEL),
]
LabelCol = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The column of answers. A dotted path names a nested field. A * matches several "
        "columns, each paired with that of the same text in --item-col or --worker-col.",
        rich_help_panel=PANEL,
    ),
]
Wide = Annotated[
    str | None,
    typer.Option(
        metavar="GLOB", help="One column per annotator, such as 'rater_*'.", rich_help_panel=PANEL
    ),
]
Counts = Annotated[
    str | None,
    typer.Option(
        metavar="GLOB",
        help="One column per class, with its number of votes, such as 'votes_*'.",
        rich_help_panel=PANEL,
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class",
        metavar="NAME",
        help="A class. Repeat it for each: any other answer is left out.",
        rich_help_panel=PANEL,
    ),
]
ConfidenceCol = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The column of each worker's own probability for the answer.",
        rich_help_panel=PANEL,
    ),
]
WorkerFromFile = Annotated[
    bool, typer.Option("--worker-from-file", help="Each file is one worker.", rich_help_panel=PANEL)
]
NoPlatformGold = Annotated[
    bool,
    typer.Option(
        "--no-platform-gold",
        help="Read a platform's control answers as ordinary ones.",
        rich_help_panel=PANEL,
    ),
]
Excluded = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude-worker",
        metavar="ID",
        help="Leave out this worker's labels. Repeatable.",
        rich_help_panel=PANEL,
    ),
]
Truth = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Right answers (item, truth) that only score the result."),
]
Gold = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Known answers (item, truth) that inform the result."),
]
Roster = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The workers: worker, kind, group, price, capacity, aliases."
    ),
]
Predictions = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A classifier's probabilities: item, and a column a class."),
]
Aggregator = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(AGGREGATORS)}.")]
Price = Annotated[float | None, typer.Option(help="What one label costs, where no roster says.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace an output file even if it may hold someone's work.")
]
Currency = Annotated[
    str, typer.Option(metavar="SIGN", help="To show money with, such as $ or EUR.")
]


def _reading(
    gold: Gold = None,
    roster: Roster = None,
    predictions: Predictions = None,
    item_col: ItemCol = None,
    worker_col: WorkerCol = None,
    label_col: LabelCol = None,
    wide: Wide = None,
    counts: Counts = None,
    classes: Classes = None,
    confidence_col: ConfidenceCol = None,
    worker_from_file: WorkerFromFile = False,
    no_platform_gold: NoPlatformGold = False,
    excluded: Excluded = None,
) -> Any:
    from crowd_lab.jobs.reading import Reading  # loads pandas

    columns = {
        "item_col": item_col,
        "worker_col": worker_col,
        "label_col": label_col,
        "wide": wide,
        "counts": counts,
        "classes": classes or None,
        "confidence_col": confidence_col,
        "worker_from_file": worker_from_file,
        "platform_gold": not no_platform_gold,
    }
    return Reading(gold, roster, predictions, excluded or (), columns)


def reads_exports(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_reading`, which it gets as its first argument, `reading`."""
    shared, own = (inspect.signature(each).parameters for each in (_reading, command))

    @functools.wraps(command)
    def with_options(**options: Any) -> None:
        command(_reading(**{name: options.pop(name) for name in shared}), **options)

    parameters = [*list(own.values())[1:], *shared.values()]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
