"""The `crowd` command. Each module of `crowd_lab.cli.commands` is one subcommand."""

import importlib
import io
import os
import pkgutil
import sys
import threading
import warnings
from concurrent.futures import Future, wait
from typing import Annotated

import typer

import crowd_env
from crowd_env.errors import InputError
from crowd_env.files import WRITING
from crowd_lab.cli import commands
from crowd_lab.reporting.terminal import notes

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Spend a budget of noisy crowd labels well: benchmark policies, or work on your own files."""
    if version:
        print(crowd_env.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def _show_warning(message: object, *_: object, **__: object) -> None:
    notes.print(f"Warning: {message}", style="yellow")


def run(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit status. A user's mistake is one line, and 2.

    Without `arguments` Typer reads `sys.argv`, and on Windows expands its wildcards.
    """
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return app(arguments, prog_name="crowd", standalone_mode=False) or 0
    except (InputError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "This job needs more memory than the machine has. Use smaller sizes."
    except typer.TyperException as error:
        message = f"{error.format_message()} See --help."
    print("crowd:", " ".join(message.splitlines()), file=sys.stderr)
    return 2


def main() -> None:
    """Run the command on a thread, so that Ctrl-C is heard even inside compiled code."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # the same bytes as with -o
    status: Future[int] = Future()

    def work() -> None:
        try:
            status.set_result(run())
        except BaseException as error:
            status.set_exception(error)

    threading.stack_size(16 * 2**20)
    try:
        threading.Thread(target=work, daemon=True).start()
        while not status.done():
            wait([status], timeout=0.2)  # Ctrl-C cannot interrupt an untimed wait on Windows
        sys.exit(status.result())
    except KeyboardInterrupt:
        with WRITING:
            notes.show_cursor()
            print("\ncrowd: Interrupted.", file=sys.stderr, flush=True)
            os._exit(130)
