"""`crowd speed`."""

from dataclasses import asdict
from typing import Annotated

import typer

from crowd_env.errors import unknown
from crowd_lab.benchmark.speed import GROUPS, Measurement
from crowd_lab.cli.options import Json
from crowd_lab.reporting.terminal import print_json, print_table, progress


def _cells(found: Measurement) -> list[str]:
    theirs = "not installed" if found.baseline_rate is None else f"{found.baseline_rate:,.0f}"
    ratio = "" if found.ratio is None else f"{found.ratio:,.1f} x"
    return [found.name, found.baseline, found.unit, f"{found.rate:,.0f}", theirs, ratio]


def command(
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP", help=f"Measure only this group: {', '.join(GROUPS)}."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure speed on one core, each figure against a baseline from the same run."""
    from crowd_lab.benchmark.speed import groups

    chosen = only or GROUPS
    for group in chosen:
        if group not in GROUPS:
            raise unknown("group", group, GROUPS)
    measured: list[Measurement] = []
    with progress("Measuring", len(chosen)) as advance:
        for group in chosen:
            measured += getattr(groups, group)()
            advance(1)
    if as_json:
        print_json({"measurements": [asdict(each) | {"ratio": each.ratio} for each in measured]})
    else:
        header = ["measurement", "baseline", "unit", "ours", "theirs", "ratio"]
        print_table(header, map(_cells, measured), "Units per CPU second", text_columns=3)
