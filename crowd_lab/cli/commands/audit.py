"""`crowd audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_env.errors import InputError
from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, file, option
from crowd_lab.cli.options import Json, Loss
from crowd_lab.reporting.terminal import notes, print_json, print_table, results


def _show(summary: dict[str, Any]) -> None:
    from crowd_lab.jobs.audit.wording import headline, tables

    results.print(headline(summary))
    if n_gold := summary["known_items"]:
        results.print(f"Items with a known answer ({n_gold:,}) count in the shares and means only.")
    for table in tables(summary):
        results.print()
        print_table(*table)
    if more := summary["checks_to_halve"]:
        results.print(
            f"\nAbout {more:,} more checks would halve the intervals of the accuracy and the "
            "shares. With the same seed, a larger --count begins with the same items: check its "
            "new rows, and give --checked both files."
        )


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: labels.Files,
    count: Annotated[int | None, option("N", "Draw a random sample of N items to check.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the draw.", show_default="0")] = None,
    checked: Annotated[
        list[Path] | None, file("That sample, with its truth filled in. Repeatable.")
    ] = None,
    extra_class: Annotated[
        list[str] | None, option("NAME", "A checked class that no worker chose. Repeatable.")
    ] = None,
    output: Annotated[File, labels.output("Write the sample, or the corrected labels.")] = None,
    by: Annotated[
        str | None, option("COLUMN", "Give figures for each value of this item column.")
    ] = None,
    items: Annotated[File, file("The items, with columns to show or for --by.")] = None,
    aggregator: labels.Aggregator = "auto",
    loss: Loss = None,
    force: labels.Force = False,
    as_json: Json = False,
) -> None:
    """Check a random sample, to learn the labels' accuracy and the true shares and means."""
    from crowd_lab.jobs.summary import counts, print_warnings
    from crowd_lab.reporting.sheets import write_table

    if (count is None) == (not checked):
        raise InputError("Give either --count N, to draw a sample, or --checked FILE, to read one.")
    if checked and seed is not None:
        raise InputError("--seed has no effect with --checked: the sample's file holds its seed.")
    outputs = {"labels" if checked else "sample": output}
    source = inputs.open(files, outputs, force, items=items, loss=loss, checked=checked)
    campaign, table = source.campaign, source.table
    if count is not None:
        sample = source.draw(count, seed or 0, aggregator)
        if output or not as_json:
            write_table(sample, output)
        if as_json:
            rows = sample.to_dict("records")
            print_json(counts(table) | {"drawn": count, "seed": seed or 0, "rows": rows})
        notes.print(
            "Fill in the truth of every row, without looking at the workers' answers, and keep the "
            "other columns. Then run this command with --checked FILE in place of --count."
        )
        return

    found = source.audit(checked or [], aggregator, extra_class or [], by)
    print_warnings(found.warnings())
    if output:
        write_table(found.corrected().round({"confidence": 4}), output)
        notes.print(f"{output} has the labels that were scored, with the checker's corrections.")
    if as_json:
        warnings = campaign.warnings + found.warnings()
        print_json({**counts(table), **found.summary, "warnings": warnings})
    else:
        _show(found.summary)
