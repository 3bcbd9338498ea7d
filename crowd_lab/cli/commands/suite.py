"""`crowd suite`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_lab.cli.options import Jobs, Json, Policies


def command(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="For the pieces and the report."),
    ],
    policy: Policies = None,
    suite: Annotated[
        int | None, typer.Option(metavar="N", help="The version.", show_default="3, or DIR's own")
    ] = None,
    cell: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Play this cell. Repeatable.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Play this group's cells. Repeatable.")
    ] = None,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick", help="A quarter of the episodes, of a few simulated cells by default."
        ),
    ] = False,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="How long a policy of your own trainer learnt on the track."),
    ] = None,
    jobs: Jobs = 2,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score policies on the frozen benchmark. The same command resumes a stopped run.

    With no --policy it plays those with shipped results, or two of them with --quick.
    """
    from crowd_lab.benchmark.suite import cells, report, run, scores, store

    chosen = store.usual_suite(output) if suite is None else cells.find_suite(suite)
    played = chosen.chosen(quick, cell or (), group or ())
    policies = dict.fromkeys(policy or run.default_policies(chosen, quick), "")
    wanted = store.Run(output, chosen, quick, played, policies)
    with run.completed(wanted, jobs, scheduler, steps) as finished:
        report.deliver(scores.summarise([finished]), output, as_json)
