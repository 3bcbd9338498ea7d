"""`crowd bench`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_env.core.registry import DEFAULT_ID
from crowd_env.errors import InputError
from crowd_env.files import write_atomically
from crowd_lab.benchmark.evaluation.settings import parse_settings
from crowd_lab.cli.options import Env, Jobs, Json, Policies, Seed, Settings
from crowd_lab.reporting.terminal import print_json, print_table, progress, results, stamped

TABLE_FORMATS = (".csv", ".md", ".tex")


def command(
    env: Env = DEFAULT_ID,
    settings: Settings = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replay a catalogue set or a folder.")
    ] = None,
    budget: Annotated[
        list[float] | None,
        typer.Option(metavar="N", help="Labels to buy, or money in a market. Repeatable."),
    ] = None,
    policy: Policies = None,
    aggregator: Annotated[
        list[str] | None,
        typer.Option(metavar="A", help="Score by this, not by each policy's own. Repeatable."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="Per row. The default suits the problem's size.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw accuracy against budget.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a .csv, .md or .tex table."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare policies on the same episodes, beside the upper bound and the optimum."""
    import crowd_env
    from crowd_lab.benchmark.bench import show
    from crowd_lab.benchmark.bench.plan import make_plan
    from crowd_lab.benchmark.bench.run import run

    if plot:
        from crowd_lab.reporting.figures import check_figure_path, save_figure

        check_figure_path(plot)
    arguments = parse_settings(settings)
    if dataset is not None and "dataset" in arguments:
        raise InputError("Give --dataset or --set dataset=..., not both.")
    source = arguments.get("dataset", dataset)
    if output:
        from crowd_lab.reporting.sheets import check_output, write_table

        check_output(output, Path(str(source)).glob("*.csv"), TABLE_FORMATS)
    loaded = {"dataset": crowd_env.load_dataset(source)} if isinstance(source, str) else {}
    budgets = [int(each) if each % 1 == 0 else each for each in budget or []]
    with redirect_stdout(sys.stderr):  # a user's policy may print
        plan = make_plan(
            env, arguments | loaded, budgets, policy or [], aggregator or [], episodes, seed
        )
        with progress("Playing", plan.work) as advance:
            found = run(plan, jobs, advance)
    result: dict[str, Any] = {"arguments": arguments, "dataset": source} | found
    table = show.table(result)
    if as_json:
        print_json(result)
    else:
        print_table(table.header, table.lines, text_columns=table.text_columns)
        results.print(table.caption, soft_wrap=False)
    if output and output.suffix.lower() in ("", ".csv"):
        import pandas as pd

        write_table(pd.DataFrame([row | stamped({}) for row in result["rows"]]), output)
    elif output:
        write_atomically(
            output, table.markdown() if output.suffix.lower() == ".md" else table.latex()
        )
    if plot:
        save_figure(show.plot(result), plot)
