"""Playing a plan, and summing it up in rows."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from crowd_lab.benchmark.bench import ceilings
from crowd_lab.benchmark.bench.plan import Plan
from crowd_lab.benchmark.evaluation.policy_specs import blamed
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_policies.runtime.samples import Sample, averaged
from crowd_policies.runtime.score import BELIEF, score
from crowd_policies.runtime.task import Task

Row = dict[str, Any]


def _figure(name: str, sample: Sample | None) -> Row:
    return {name: sample and sample.mean, f"{name}_se": sample and sample.error}


def _mean_of(name: str, runs: list[np.ndarray]) -> Row:
    return _figure(name, Sample(np.mean(runs, axis=0)))


def common_aggregator(plan: Plan) -> str | None:
    """Where the policies' own aggregators differ, the one that scores them all."""
    own = [group[0].aggregator_for(plan.tasks[0].problem) for group in plan.rows.values()]
    if plan.aggregators or len(set(own)) == 1:
        return None
    return [name for name in dict.fromkeys(own) if name != BELIEF][-1]


def _rows(plan: Plan, task: Task, jobs: int, advance: Callable[[float], None]) -> Iterator[Row]:
    keys, common = evaluation_keys(plan.seed, plan.episodes), common_aggregator(plan)
    problem = task.problem
    first: dict[int, Sample] = {}  # the first policy's accuracies under each aggregator
    fixed = problem.min_budget == problem.budget
    above = {"bound": ceilings.bound(task), "optimum": ceilings.optimum(task)}
    above |= _figure("oracle", ceilings.oracle(task, keys).get("accuracy"))
    advance(plan.episodes)
    for text, group in plan.rows.items():
        shown = plan.aggregators or [group[0].aggregator_for(problem)]
        needed = list(dict.fromkeys([*shown, common or shown[0]]))
        start = time.perf_counter()
        with blamed(text):
            runs = [score(member, task, keys, needed, jobs, advance) for member in group]
        seconds = time.perf_counter() - start
        accuracy = {name: averaged([run.accuracy[name] for run in runs]) for name in needed}
        for position, name in enumerate(shown):
            row = {
                "policy": text,
                "aggregator": name,
                "budget": problem.budget if fixed else [problem.min_budget, problem.budget],
                "episodes": plan.episodes,
                **_figure("accuracy", accuracy[name]),
                **_mean_of("expected_accuracy", [run.expected_accuracy for run in runs]),
                **_figure(
                    "accuracy_diff", accuracy[name] - first.setdefault(position, accuracy[name])
                ),
            }
            for extra in runs[0].extras:
                row |= _mean_of(extra, [run.extras[extra] for run in runs])
            if problem.priced:
                row |= _figure("loss", averaged([run.loss[name] for run in runs]))
            if common:
                row |= _figure("common_accuracy", accuracy[common]) | {"common_aggregator": common}
            if len(runs) > 1:
                spread = np.std([run.accuracy[name].mean for run in runs], ddof=1)
                row |= {"runs": len(runs), "run_sd": float(spread)}
            yield row | {"seconds": seconds} | above


def run(plan: Plan, jobs: int, advance: Callable[[float], None]) -> dict[str, Any]:
    """The result of `crowd bench --json`. Its own bound and optimum are the largest budget's."""
    start = time.perf_counter()
    rows = [row for task in plan.tasks for row in _rows(plan, task, jobs, advance)]
    largest = max(rows, key=lambda row: np.max(row["budget"]))
    table = plan.tasks[0].spec.table or plan.tasks[0].arguments.get("dataset")
    return {
        "env": plan.tasks[0].name,
        "n_items": plan.tasks[0].problem.n_items,
        "seed": plan.seed,
        "replay": bool(table),
        "has_loss": not plan.tasks[0].problem.loss.is_accuracy,
        "credit": table.credit if table else "",
        "rows": rows,
        "bound": largest["bound"],
        "optimum": largest["optimum"],
        "seconds": time.perf_counter() - start,
    }
