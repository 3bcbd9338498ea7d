"""`crowd plan`."""

from typing import Annotated, Any

from crowd_lab.cli import labels
from crowd_lab.cli.labels import File, file, option
from crowd_lab.cli.options import Json, Loss, Seed
from crowd_lab.reporting.terminal import print_json, print_table, progress, results


def _show(found: dict[str, Any], currency: str, with_loss: bool) -> None:
    from crowd_lab.jobs.prices import money
    from crowd_lab.jobs.summary import counted

    def amount(value: float) -> str:
        return (
            money(value, currency) if found["unit"] == "money" else counted(round(value), "label")
        )

    job, target = counted(found["n_items"], "item"), found["target"]
    if target is not None and found["needed_budget"] is None:
        results.print(
            f"{target:.1%} right on {job} is out of reach with these workers: even "
            f"{amount(found['largest_budget'])} would give about {found['best_accuracy']:.1%}.\n"
        )
    elif target is not None:
        safe = found["safe_budget"]
        low_end = "stays under it" if safe is None else f"reaches it at {amount(safe)}"
        results.print(
            f"{target:.1%} right on {job} takes about {amount(found['needed_budget'])}. "
            f"The low end of the interval {low_end}.\n"
        )
    rows = [
        [
            amount(row["budget"]),
            f"{row['accuracy']:.1%}",
            f"{row['low']:.1%} to {row['high']:.1%}",
            *map(amount, row["spending"].values()),
            *[f"{row['loss']:.3g} ({row['loss_low']:.3g} to {row['loss_high']:.3g})"] * with_loss,
            row["purchase"],
        ]
        for row in found["rows"]
    ]
    kinds = [f"to {kind}s".replace("persons", "people") for kind in found["rows"][0]["spending"]]
    header = ["budget", "accuracy", "95% interval", *kinds, *["loss"] * with_loss, "bought as"]
    print_table(header, rows, text_columns=0)
    results.print(
        f"\nFor {job} labelled afresh, from a pilot of "
        f"{counted(found['pilot_items'], 'item')}, scored on {found['scored_items']:,}."
    )


@labels.reads_labels
def command(
    inputs: labels.Inputs,
    files: labels.Files,
    n_items: Annotated[
        int | None, option("N", "The items of the whole job. A job knows its own.")
    ] = None,
    truth: Annotated[File, file("Right answers (item, truth) for random pilot items.")] = None,
    budget: Annotated[
        list[float] | None, option("B", "Money, or with no prices labels. Repeatable.")
    ] = None,
    target: Annotated[
        float | None, option("A", "Find the budget for this accuracy, as 0.9.")
    ] = None,
    price: labels.Price = None,
    currency: labels.Currency = "",
    loss: Loss = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Forecast from a pilot how accurate the whole job will be, and what it will cost."""
    from crowd_lab.jobs.plan.budgets import plan_job
    from crowd_lab.jobs.summary import counts, print_warnings

    source = inputs.open(files, {}, False, truth=truth, loss=loss)
    with progress("Simulating", 1) as advance:
        found = plan_job(source, n_items, budget or [], target, price, seed, advance)
    if as_json:
        print_warnings(found["warnings"])
        warnings = source.campaign.warnings + found["warnings"]
        print_json({**counts(source.pilot()), **found, "warnings": warnings})
    else:
        _show(found, currency, not source.loss.is_accuracy)
        for warning in found["warnings"]:
            results.print(warning, style="yellow")
