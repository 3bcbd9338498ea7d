"""`crowd savings`."""

from typing import Annotated

import typer

from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, option
from crowd_lab.cli.options import Json, Seed
from crowd_lab.reporting.terminal import notes, print_json, print_table, progress, results


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: labels.Files,
    truth: labels.Truth = None,
    price: labels.Price = None,
    currency: labels.Currency = "",
    pick_workers: Annotated[
        bool, typer.Option("--pick-workers", help="Let policies choose who answers, too.")
    ] = False,
    aggregator: labels.Aggregator = "auto",
    episodes: Annotated[
        int | None, option("N", "Replays of each policy: 10, or 3 past 100,000 labels.")
    ] = None,
    seed: Seed = 0,
    output: Annotated[File, labels.output("Write an HTML report.")] = None,
    force: labels.Force = False,
    as_json: Json = False,
) -> None:
    """Replay your labels under smarter policies, and see what share of them you needed."""
    from crowd_lab.jobs.savings.replay import replay
    from crowd_lab.jobs.savings.report import caveats, needed_table, verdict, write_report
    from crowd_lab.jobs.summary import counts, print_warnings

    source = inputs.open(files, {"report": output}, force, truth=truth)
    campaign, table = source.campaign, source.campaign.labelled()
    price = source.price if price is None else price
    with progress("Replaying", 1) as advance:
        found = replay(table, aggregator, price, pick_workers, episodes, seed, advance)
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
