"""`crowd savings`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowd_env.aggregation import find_aggregator
from crowd_lab.cli.options import Json, Seed
from crowd_lab.jobs import options
from crowd_lab.reporting.terminal import notes, print_json, print_table, progress, results

if TYPE_CHECKING:
    from crowd_lab.jobs.reading import Reading


@options.reads_exports
def command(
    reading: "Reading",
    files: options.Files,
    truth: options.Truth = None,
    price: options.Price = None,
    currency: options.Currency = "",
    pick_workers: Annotated[
        bool, typer.Option("--pick-workers", help="Let policies choose who answers, too.")
    ] = False,
    aggregator: options.Aggregator = "auto",
    episodes: Annotated[
        int | None,
        typer.Option(metavar="N", help="Replays of each policy: 10, or 3 past 100,000 labels."),
    ] = None,
    seed: Seed = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write an HTML report.")
    ] = None,
    force: options.Force = False,
    as_json: Json = False,
) -> None:
    """Replay your labels under smarter policies, and see what share of them you needed."""
    from crowd_lab.jobs.opening import open_labels
    from crowd_lab.jobs.overwriting import protect
    from crowd_lab.jobs.savings.replay import replay
    from crowd_lab.jobs.savings.report import caveats, needed_table, verdict, write_report
    from crowd_lab.jobs.summary import counts, print_reading, print_warnings
    from crowd_lab.reporting.html import SUFFIXES
    from crowd_lab.reporting.sheets import check_output

    find_aggregator(aggregator)
    check_output(output, [*files, truth, *reading.files], SUFFIXES)
    protect(output, "report", force=force)
    source = open_labels(files, reading, truth)
    campaign, table = source.campaign, source.campaign.labelled()
    print_reading(campaign)
    with progress("Replaying", 1) as advance:
        found = replay(
            table,
            aggregator,
            price=source.price if price is None else price,
            pick_workers=pick_workers,
            episodes=episodes,
            seed=seed,
            advance=advance,
        )
    print_warnings(found.result.warnings)
    warnings = campaign.warnings + found.result.warnings
    if output:
        write_report(output, campaign, found, currency)
        notes.print(f"The report is in {output}.")
    if as_json:
        rows = found.rows.to_dict("records")
        print_json({**counts(table), **found.totals(), "warnings": warnings, "rows": rows})
    else:
        print_table(*needed_table(found, currency))
        results.print("", *verdict(found, currency), sep="\n")
    for caveat in caveats(found):
        (notes if as_json else results).print(caveat, style="yellow")
