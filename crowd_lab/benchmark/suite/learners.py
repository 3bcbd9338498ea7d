"""The learners' track: trained policies side by side, each in the budget of steps that it kept."""

import json
from pathlib import Path

import numpy as np

from crowd_env.errors import InputError
from crowd_lab.benchmark.evaluation.policy_specs import names_folder
from crowd_lab.benchmark.suite.cells import FOLDER, Row, interval
from crowd_lab.reporting.markup import Table
from crowd_policies.runtime import track

GROUP = "track"
OUTSIDE = "outside the track"


def training_of(policies: list[str], steps: int | None) -> dict[str, Row]:
    """What `crowd train` recorded of each policy. `steps` speaks for one of another trainer."""
    found = {}
    for policy in filter(names_folder, policies):
        record = json.loads(Path(policy, "agent.json").read_bytes())
        found[policy] = {name: record.get(name) for name in ("track", "steps", "curve")}
    if steps is None:
        return found
    if found or len(policies) > 1:
        raise InputError("--steps is for one --policy of your own trainer. A folder has its steps.")
    return {policies[0]: {"track": track.NAME, "steps": steps, "curve": []}}


def entry(name: str, training: Row, groups: list[Row]) -> Row:
    """A run's row. Its `budget` is the least that it kept, and None outside the track."""
    steps, on_track = training["steps"], training["track"] == track.NAME
    budget = min((own for own in track.BUDGETS if on_track and steps <= own), default=None)
    scores = {r["group"]: [r["score"], r["score_se"]] for r in groups if r["policy"] == name}
    return {"learner": name, **training, "budget": budget, "groups": scores}


def shipped() -> list[Row]:
    return json.loads((FOLDER / "results" / "learners.json").read_bytes())


def by_budget(rows: list[Row]) -> dict[str, dict[str, list[Row]]]:
    """Each budget's learners, with a row for each of their seeds."""
    found: dict[str, dict[str, list[Row]]] = {}
    for row in sorted(rows, key=lambda row: row["budget"] or np.inf):
        budget = f"{row['budget']:,} steps" if row["budget"] else OUTSIDE
        found.setdefault(budget, {}).setdefault(row["learner"], []).append(row)
    return found


def table(rows: list[Row]) -> Table:
    groups, lines = dict.fromkeys([GROUP, *(name for row in rows for name in row["groups"])]), []
    for budget, learners in by_budget(rows).items():
        for name, seeds in learners.items():
            each = ", ".join(f"{seed['groups'][GROUP][0]:z.2f}" for seed in seeds)
            lines.append([name, budget, f"{max(seed['steps'] for seed in seeds):,}", each])
            for group in groups:
                scores = [seed["groups"][group] for seed in seeds if group in seed["groups"]]
                lines[-1].append(interval(*np.mean(scores, axis=0)) if scores else "-")
    caption = (
        f"Learners of the track {track.NAME}: each seed's score on the track, and their mean in "
        "each group, ± a 95% interval over episodes. A run that took more steps than the "
        f"largest budget, or trained on anything else, is {OUTSIDE}."
    )
    return Table(["learner", "budget", "steps", "seeds", *groups], lines, caption, 2)
