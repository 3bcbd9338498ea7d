"""`crowd audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowd_env.aggregation import find_aggregator
from crowd_env.errors import InputError
from crowd_lab.cli.options import Json
from crowd_lab.jobs import options
from crowd_lab.reporting.terminal import notes, print_json, print_table, results

if TYPE_CHECKING:
    from crowd_env.labels.table import LabelTable
    from crowd_lab.jobs.reading import Reading


def _interval(found: dict[str, float]) -> str:
    return f"{found['low']:.1%} to {found['high']:.1%}"


def _show(summary: dict[str, Any], n_gold: int) -> None:
    accuracy, more = summary["accuracy"], summary["checks_to_halve"]
    results.print(
        f"{accuracy['estimate']:.1%} of the final labels are right (95% interval "
        f"{_interval(accuracy)}), by {summary['checked']:,} checked of "
        f"{summary['audited_items']:,} items. The aggregator's mean confidence is "
        f"{summary['mean_confidence']:.1%}."
    )
    if n_gold:
        results.print(f"Items with a known answer ({n_gold:,}) count in the shares only.")
    rows = [
        [name, f"{share['estimate']:.1%}", _interval(share), f"{share['labelled']:.1%}"]
        for name, share in summary["shares"].items()
    ]
    results.print()
    print_table(["class", "true share", "95% interval", "share of final labels"], rows)
    if more:
        results.print(
            f"\nAbout {more:,} more checks would halve every interval. With the same seed, a "
            "larger --count begins with the same items: check its new rows, and give --checked "
            "both files."
        )


def _draw(table: "LabelTable", count: int, seed: int, output: Path | None, as_json: bool) -> None:
    from crowd_lab.jobs.audit.sample import draw_sample
    from crowd_lab.jobs.summary import counts
    from crowd_lab.reporting.sheets import write_table

    sample = draw_sample(table, count, seed)
    if output or not as_json:
        write_table(sample, output)
    if as_json:
        print_json(
            counts(table) | {"drawn": count, "seed": seed, "rows": sample.to_dict("records")}
        )
    notes.print(
        "Fill in the truth of every row, without looking at the workers' answers, and keep the "
        "other columns. Then run this command with --checked FILE in place of --count."
    )


def _protect_checks(path: Path | None) -> None:
    """Refuse to replace a file that holds someone's checks."""
    from crowd_lab.jobs.audit.checked import holds_checks

    if path and path.is_file() and holds_checks(path):
        raise InputError(f"{path} holds checked answers, which would be lost. Give another name.")


@options.reads_exports
def command(
    reading: "Reading",
    files: options.Files,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="Draw a random sample of N items to check.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the draw.", show_default="0")] = None,
    checked: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="That sample, with its truth filled in. Repeatable."),
    ] = None,
    extra_class: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A checked class that no worker chose. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the sample, or with --checked the labels with recalibrated confidence.",
        ),
    ] = None,
    aggregator: options.Aggregator = "auto",
    as_json: Json = False,
) -> None:
    """Check a random sample, to learn how accurate the labels are and each class's true share."""
    from crowd_env.aggregation.api import aggregate
    from crowd_lab.jobs.audit.checked import read_checked
    from crowd_lab.jobs.audit.findings import Audit
    from crowd_lab.jobs.summary import counts, print_reading, print_warnings
    from crowd_lab.reporting.sheets import check_output, write_table

    if (count is None) == (not checked):
        raise InputError("Give either --count N, to draw a sample, or --checked FILE, to read one.")
    if checked and seed is not None:
        raise InputError("--seed has no effect with --checked: the sample's file holds its seed.")
    find_aggregator(aggregator)
    check_output(output, [*files, *(checked or []), *reading.files])
    _protect_checks(output)
    campaign = reading.read(files)
    table = campaign.labelled()
    print_reading(campaign)
    if count is not None:
        _draw(table, count, seed or 0, output, as_json)
        return

    sample = read_checked(table, checked or [], extra_class or [])
    found = Audit(table, aggregate(table, aggregator), sample)
    summary = found.summary()
    print_warnings(found.warnings())
    if output:
        write_table(found.labels().round({"confidence": 4}), output)
        notes.print(f"{output} has the labels, with recalibrated confidence.")
    if as_json:
        warnings = campaign.warnings + found.warnings()
        print_json({**counts(table), "aggregator": aggregator, **summary, "warnings": warnings})
    else:
        _show(summary, table.n_items - summary["audited_items"])
