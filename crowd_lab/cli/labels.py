"""What the commands that work on labels share: their options, and opening their inputs."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from crowd_env.aggregation import AGGREGATORS, find_aggregator
from crowd_env.errors import InputError

if TYPE_CHECKING:
    from crowd_env.labels.read import Reading
    from crowd_lab.jobs.exports import Exports

OUTPUTS = {"output": "-o", "workers": "--workers", "report": "--report"}


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def file(text: str, *names: str) -> Any:
    return option("FILE", text, *names)


def output(text: str) -> Any:
    return file(text, "--output", "-o")


def _how(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="Reading the files")


FILES = (
    "Exports of one campaign: Label Studio, Prolific, Argilla, Prodigy, Toloka, Appen, MTurk, or "
    "plain tables and JSON. Or a job's folder."
)
LABEL_COL = (
    "The column of answers. A dotted path names a nested field. A * matches several columns, each "
    "paired with that of the same text in --item-col or --worker-col."
)
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help=FILES)]
Name = str | None
Names = list[str] | None
File = Path | None
Truth = Annotated[File, file("Right answers (item, truth) that only score the result.")]
Gold = Annotated[File, file("Known answers (item, truth) that inform the result.")]
Roster = Annotated[File, file("The workers: worker, kind, group, price, capacity, aliases.")]
Predictions = Annotated[File, file("A classifier's probabilities: item, and a column a class.")]
Aggregator = Annotated[str, option("NAME", f"One of {', '.join(AGGREGATORS)}.")]
Price = Annotated[float | None, option("P", "What one label costs, where no roster says.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that may hold someone's work.")
]
Currency = Annotated[str, option("SIGN", "To show money with, such as $ or EUR.")]


def _reading(
    gold: Gold = None,
    roster: Roster = None,
    predictions: Predictions = None,
    item_col: Annotated[
        Names, _how("NAME", "The column of item ids. Repeat it for several.")
    ] = None,
    worker_col: Annotated[Name, _how("NAME", "The column of worker ids.")] = None,
    label_col: Annotated[Name, _how("NAME", LABEL_COL)] = None,
    wide: Annotated[Name, _how("GLOB", "One column per annotator, such as 'rater_*'.")] = None,
    counts: Annotated[Name, _how("GLOB", "One column of votes per class, such as 'n_*'.")] = None,
    classes: Annotated[
        Names, _how("NAME", "A class. Repeat it for each: other answers are left out.", "--class")
    ] = None,
    confidence_col: Annotated[Name, _how("NAME", "The column of workers' own confidence.")] = None,
    worker_from_file: Annotated[
        bool, _how(None, "Each file is one worker.", "--worker-from-file")
    ] = False,
    no_platform_gold: Annotated[
        bool, _how(None, "Read control answers as ordinary ones.", "--no-platform-gold")
    ] = False,
    exclude_worker: Annotated[Names, _how("ID", "Leave out this worker. Repeatable.")] = None,
) -> "Reading":
    from crowd_env.labels.read import Reading  # loads pandas

    columns = item_col, worker_col, label_col, wide, worker_from_file, not no_platform_gold
    known = gold, roster, predictions, exclude_worker or ()
    return Reading(*columns, classes or None, confidence_col, counts, *known)


class Inputs(NamedTuple):
    reading: "Reading"
    paths: list[Path]
    """Every file that the command reads, which no output may replace."""

    def open(
        self, files: list[Path], outputs: Mapping[str, File], force: bool, **given: Any
    ) -> "Exports":
        """Read the labels and say how, unless one of the `outputs`, by kind, cannot be written."""
        from crowd_lab.jobs.opening import open_labels
        from crowd_lab.jobs.overwriting import SUFFIXES, protect
        from crowd_lab.jobs.summary import print_reading
        from crowd_lab.reporting.sheets import FORMATS, check_output

        for kind, path in outputs.items():
            check_output(path, self.paths, SUFFIXES.get(kind, FORMATS))
        source = open_labels(files, self.reading, **given)
        for kind, path in outputs.items():
            protect(path, kind, source.campaign.table, force)
        print_reading(source.campaign)
        return source


def _input_paths(options: Mapping[str, Any]) -> list[Path]:
    written: dict[Path, str] = {}
    for name, flag in OUTPUTS.items():
        if (path := options.get(name)) and written.setdefault(path.resolve(), flag) != flag:
            other = written[path.resolve()]
            raise InputError(f"{other} and {flag} both name {path}. Give each its own file.")
    values = [value for name, value in options.items() if name not in OUTPUTS]
    values += [each for value in values if isinstance(value, list) for each in value]
    paths = [value for value in values if isinstance(value, Path)]
    return [*paths, Path(options["loss"])] if options.get("loss") else paths


def reads_labels(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_reading`, which it gets in its first argument, `Inputs`."""
    shared, own = (inspect.signature(each).parameters for each in (_reading, command))

    @functools.wraps(command)
    def with_options(**options: Any) -> None:
        find_aggregator(options.get("aggregator", "auto"))
        paths = _input_paths(options)
        command(Inputs(_reading(**{name: options.pop(name) for name in shared}), paths), **options)

    parameters = [*list(own.values())[1:], *shared.values()]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
