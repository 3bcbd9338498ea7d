"""`crowd oneshot`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_env.errors import InputError
from crowd_lab.cli.options import Json, Seed
from crowd_lab.reporting.terminal import notes, print_json, progress


def _refuse_unused(mode: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"{name} has no effect with {mode}. Leave one of them out.")


def command(
    tasks: Annotated[int, typer.Option(metavar="M", help="The number of tasks.")] = 1000,
    q: Annotated[
        float, typer.Option("--q", metavar="Q", help="The share of hammers, in (0, 1].")
    ] = 0.3,
    degree: Annotated[
        int | None, typer.Option(metavar="L", help="Compare aggregators on (L, L) graphs.")
    ] = None,
    groups: Annotated[
        int | None, typer.Option(metavar="T", help="Use T graphs, and add budget-optimal.")
    ] = None,
    aggregator: Annotated[
        list[str] | None, typer.Option(metavar="A", help="Compare only this one. Repeatable.")
    ] = None,
    target_error: Annotated[
        float | None, typer.Option(metavar="E", help="Reach this error with q hidden.")
    ] = None,
    max_cost: Annotated[
        int | None,
        typer.Option(metavar="N", help="Give up at N labels per task.", show_default="2000"),
    ] = None,
    plan: Annotated[
        bool, typer.Option("--plan", help="Only work out the labels per task that E takes.")
    ] = False,
    crowd: Annotated[
        str, typer.Option(metavar="NAME", help="spammer-hammer, beta or gaussian.")
    ] = "spammer-hammer",
    trials: Annotated[
        int | None, typer.Option(metavar="N", show_default="100, fewer past 1,000 tasks")
    ] = None,
    seed: Seed = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw errors (with L) or costs (with E).")
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate or plan a one-shot job for anonymous workers, at a given cost or target error."""
    if (degree is None) == (target_error is None):
        raise InputError(
            "Give one of --degree L, to compare aggregators at that cost, "
            "and --target-error E, to find the cost."
        )
    if degree is not None:
        _refuse_unused("--degree", {"--max-cost": max_cost, "--plan": plan})
    else:
        _refuse_unused("--target-error", {"--groups": groups, "--aggregator": aggregator or None})
    if plan:
        other_crowd = crowd != "spammer-hammer"
        _refuse_unused(
            "--plan", {"--max-cost": max_cost, "--trials": trials, "--crowd": other_crowd}
        )
    from crowd_lab import oneshot
    from crowd_lab.oneshot import report, system
    from crowd_lab.oneshot.trials import AGGREGATORS, default_trials, reach_target

    if plot:
        from crowd_lab.oneshot import plots
        from crowd_lab.reporting.figures import check_figure_path, save_figure

        check_figure_path(plot)
    result: dict[str, Any] = {"tasks": tasks, "q": q} | (
        {} if plan else {"crowd": crowd, "seed": seed}
    )
    runs = 1 + len(plots.DEGREE_SHARES + plots.QUALITIES) if plot and degree else 1
    with progress("Simulating", runs * (trials or default_trials(tasks))) as advance:
        each: Any = {"crowd": crowd, "trials": trials, "seed": seed, "advance": advance}
        if degree is not None:
            each |= {
                "groups": 1 if groups is None else groups,
                "aggregators": aggregator or AGGREGATORS,
            }
            simulate: Callable[..., Any] = partial(oneshot.compare, tasks, **each)
            result |= {"degree": degree, "groups": each["groups"]} | simulate(degree, q)
            if plot:
                save_figure(plots.error_figure(simulate, tasks, degree, q), plot)
        elif target_error is not None:
            result |= {"target_error": target_error, "plan": oneshot.plan(q, target_error, tasks)}
            if plan:
                sizes = oneshot.design(q, target_error, tasks)
                result["design"] = sizes and sizes._asdict()
            else:
                result["max_cost"] = cap = system.MAX_COST if max_cost is None else max_cost
                result |= reach_target(tasks, q, target_error, max_cost=cap, **each)
            if plot:
                save_figure(plots.cost_figure(tasks, q, target_error), plot)
    (print_json if as_json else report.show)(result)
    if result.get("capped"):
        notes.print(
            f"In {result['capped']} of {result['trials']} trials the replicas never agreed, and "
            f"the scheme stopped rather than pass the cost cap of {cap:,} labels per task. The "
            "crowd may be all spammers, and the target may be missed. --max-cost raises the cap."
        )
