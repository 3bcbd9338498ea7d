"""`crowd fit`."""

from pathlib import Path
from typing import Annotated

import typer

from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, file
from crowd_lab.cli.options import Json
from crowd_lab.reporting.terminal import notes, print_json

ENOUGH_ITEMS = 50  # on which answers can be compared


def _warnings(trusted: int, compared: int) -> list[str]:
    if compared < ENOUGH_ITEMS:
        return [
            f"Answers can be compared on only {compared} of the items, so this crowd is mostly an "
            f"assumption. Buy more labels for {ENOUGH_ITEMS} or more random items, or give --truth."
        ]
    if trusted < ENOUGH_ITEMS:
        return [
            "How often the whole crowd is wrong is mostly an assumption, so simulated accuracy may "
            f"be too high. --truth for {ENOUGH_ITEMS} or more random items would measure it."
        ]
    return []


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: labels.Files,
    output: Annotated[Path, labels.output("Write the crowd: .json.")],
    truth: Annotated[File, file("Right answers (item, truth) that inform the fit.")] = None,
    n_people: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Simulate at most N people, drawn by their labels."),
    ] = None,
    force: labels.Force = False,
    as_json: Json = False,
) -> None:
    """Fit a crowd to your exports, for CrowdMarket-v0 to simulate at any size."""
    from crowd_env.aggregation.crowds import evidence, fit_crowd
    from crowd_env.models.annotators.storage import FORMAT
    from crowd_lab.jobs.summary import counted, counts, print_warnings

    campaign = inputs.open(files, {"crowd": output}, force, truth=truth).campaign
    table = campaign.labelled()
    crowd = fit_crowd(table, n_people=n_people)
    crowd.save(output)
    trusted, compared = evidence(table)
    print_warnings(warnings := _warnings(trusted, compared))
    simulated = int(crowd.copies.sum())
    notes.print(
        f"{output}: a crowd of {counted(simulated, 'worker')}, fitted with known answers for "
        f"{counted(trusted, 'item')}. Give it to CrowdMarket-v0 as its crowd."
    )
    if as_json:
        found = {"output": str(output), "simulated_workers": simulated, "trusted_items": trusted}
        warnings = campaign.warnings + warnings
        print_json({"format": FORMAT, **counts(table), **found, "warnings": warnings})
