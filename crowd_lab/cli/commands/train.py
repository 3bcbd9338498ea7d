"""`crowd train`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from crowd_lab.benchmark.evaluation.settings import parse_settings
from crowd_lab.cli.options import Json, Settings
from crowd_lab.reporting.terminal import notes, print_json, progress, results


def _draw_curve(record: dict[str, Any], path: Path) -> None:
    from crowd_lab.reporting.figures import new_figure, save_figure

    settings, best = record["settings"], record["best"]
    baseline = record["baseline"]
    figure, (axes,) = new_figure()
    steps, scores = ([point[key] for point in record["curve"]] for key in ("steps", "validation"))
    axes.plot(steps, scores, marker=".", label=f"{settings['algo']}, {settings['net']}")
    axes.plot(best["steps"], best["validation"], "k*", markersize=11, label="kept")
    axes.axhline(record[baseline], color="tab:orange", linestyle="--", label=baseline)
    axes.set(
        title=f"{settings['env_id']}: {settings['validation_episodes']:,} validation episodes",
        xlabel="steps",
        ylabel=record["metric"].replace("_", " "),
    )
    trained = [*scores[1:], record[baseline]]
    if scores[0] < min(trained) < max(trained):  # the untrained score would flatten the rest
        margin = (max(trained) - min(trained)) / 4
        axes.set_ylim(min(trained) - margin, max(trained) + margin)
    axes.legend(loc="lower right")
    save_figure(figure, path)


def _score(record: dict[str, Any], point: dict[str, Any]) -> str:
    baseline = record["baseline"]
    return (
        f"{point['steps']:,} steps: {record['metric'].replace('_', ' ')} "
        f"{point['validation']:.4f} in validation ({baseline} {record[baseline]:.4f})"
    )


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder of the run.")
    ],
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="The environment.", show_default="KCoin-v0")
    ] = None,
    settings: Settings = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="In all, rounded up to a rollout.", show_default="2000000"),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, help="The same seed gives the same agent.", show_default="0"),
    ] = None,
    algo: Annotated[
        str | None, typer.Option(help="ppo, a2c, dqn or es.", show_default="ppo")
    ] = None,
    net: Annotated[
        str | None, typer.Option(help="shared, mlp or graph.", show_default="what suits the rest")
    ] = None,
    imitate: Annotated[
        str | None,
        typer.Option(metavar="POLICY", help="Start the graph network from this policy's choices."),
    ] = None,
    hyper: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A setting, such as gamma=0.99. Repeatable."),
    ] = None,
    track: Annotated[
        bool, typer.Option("--track", help="Train on the learners' track, within --steps.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in DIR, with its settings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train an agent. Then: crowd bench --policy DIR."""
    began = time.perf_counter()
    from crowd_agents.settings import Settings as Training
    from crowd_agents.settings import changed
    from crowd_agents.training.run import stored_settings, train

    flags = {"env_id": env, "steps": steps, "seed": seed, "algo": algo, "net": net}
    flags |= {"imitate": imitate, "track": track or None}
    given = parse_settings(hyper) | {name: flags[name] for name in flags if flags[name] is not None}
    wanted = changed(
        stored_settings(output) if resume else Training(),
        {"env_kwargs": parse_settings(settings)} | given,
    )
    shown = {"steps": 0, "points": 0}
    with progress("Training", wanted.steps) as advance:

        def report(record: dict[str, Any]) -> None:
            advance(record["steps"] - shown["steps"])
            if len(record["curve"]) > shown["points"]:
                notes.print(_score(record, record["curve"][-1]))
            shown.update(steps=record["steps"], points=len(record["curve"]))

        record = train(wanted, output, resume, report)
    _draw_curve(record, output / "curve.png")
    seconds = time.perf_counter() - began
    if as_json:
        print_json(record | {"seconds": seconds, "folder": str(output)})
    else:
        results.print(f"Trained to {record['steps']:,} steps in {seconds:.0f} s.")
        results.print(f"Kept in {output}, from {_score(record, record['best'])}.")
