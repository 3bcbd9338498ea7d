"""What commands print: results on stdout, everything else on stderr."""

import contextlib
import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.progress import Progress, Task
from rich.table import Table

import crowd_env

FORMAT = 1  # of stored results
PROGRESS_INTERVAL = 10  # seconds between lines of progress, where stderr is no terminal

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
notes = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class Rows(NamedTuple):
    """A table of text, for `print_table` or a page."""

    header: list[str]
    rows: list[list[str]]
    title: str = ""


def by_column(columns: Mapping[str, Iterable[object]], title: str = "") -> Rows:
    return Rows(list(columns), [list(map(str, row)) for row in zip(*columns.values())], title)


def stamped(result: Mapping[str, Any]) -> dict[str, Any]:
    """`result` with the format and the package version, as everything stored has them."""
    return {"format": FORMAT, "version": crowd_env.__version__, **result}


def print_json(result: Mapping[str, Any]) -> None:
    """Print the one object of `--json`."""
    print(json.dumps(stamped(result), allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "", text_columns: int = 1
) -> None:
    """Print a table whose first `text_columns` are words and whose others are numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="left" if position < text_columns else "right")
    for row in rows:
        table.add_row(*row)
    if title:
        results.print(title, style="bold")
    # A figure is never cut or folded to fit a narrow terminal.
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)


def with_error(mean: float, standard_error: float | None, sign: str = "") -> str:
    """A mean and its standard error, as tables show them."""
    return f"{mean:{sign}z.4f}" + ("" if standard_error is None else f" ± {standard_error:.4f}")


@contextlib.contextmanager
def _progress_lines(task: Task) -> Iterator[None]:
    """Print how far `task` is at intervals, from a thread, since one step may take minutes."""
    finished = threading.Event()

    def report() -> None:
        while not finished.wait(PROGRESS_INTERVAL):
            if share := int(task.percentage):  # until then, the compiler says what it is doing
                notes.print(f"{task.description}: {share}% after {task.elapsed:.0f} s")

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextlib.contextmanager
def progress(description: str, total: float) -> Iterator[Callable[..., None]]:
    """Progress on stderr: a bar on a terminal, else lines. Yields the function that advances it,
    which also takes a new description."""
    bar = Progress(console=notes, transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    with bar if sys.stderr.isatty() else _progress_lines(bar.tasks[0]):
        yield lambda amount, text=None: bar.update(task, advance=amount, description=text)
