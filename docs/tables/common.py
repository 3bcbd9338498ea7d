"""What the tables share: data sets, paired episodes, and the form of a figure."""

import functools
import json
import os
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import crowd_env
from crowd_env.aggregation.base import item_scores
from crowd_env.labels.datasets.catalogue import CATALOGUE
from crowd_env.labels.table import LabelTable
from crowd_lab.benchmark.evaluation.policy_specs import policy_spec
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_policies.runtime.samples import Sample
from crowd_policies.runtime.score import Scores, score
from crowd_policies.runtime.task import Task

DOCS = Path(__file__).parents[1]
SEED = 1  # on whose episodes nothing was trained, tuned or chosen
MARKET, WORKERS = "CrowdMarket-v0", "WorkerReliability-v0"


def source_of(name: str) -> str:
    """A set that is not in the catalogue is a folder in `CROWD_DATA`."""
    return name if name in CATALOGUE else str(Path(os.environ["CROWD_DATA"], name))


@functools.cache
def dataset(name: str) -> Any:
    return crowd_env.load_dataset(source_of(name))


def answers(table: LabelTable, rows: np.ndarray) -> Any:
    """The table with these answers alone."""
    return replace(table, item=table.item[rows], worker=table.worker[rows], label=table.label[rows])


def items(table: Any, chosen: np.ndarray) -> Any:
    """The table of these items alone."""
    place = np.full(table.n_items, -1)
    place[chosen] = np.arange(len(chosen))
    rows = place[table.item] >= 0
    return LabelTable(
        place[table.item[rows]],
        table.worker[rows],
        table.label[rows],
        table.item_ids[chosen],
        table.worker_ids,
        table.classes,
        table.truth[chosen],
        roster=table.roster,
    )


def with_truth(name: str, most: int | None = None) -> Any:
    """A set's first items that have a truth, without predictions."""
    return items(dataset(name), np.flatnonzero(dataset(name).truth >= 0)[:most])


def truth_frame(table: Any) -> pd.DataFrame:
    return pd.DataFrame({"item": table.item_ids, "truth": table.classes[table.truth]})


def run(policy: Any, env_id: str, episodes: int, by: str = "auto", **arguments: Any) -> Scores:
    return score(
        policy_spec(policy), Task(env_id, arguments), evaluation_keys(SEED, episodes), [by]
    )


def play(policy: Any, env_id: str, episodes: int, by: str = "auto", **arguments: Any) -> Sample:
    return run(policy, env_id, episodes, by, **arguments).accuracy[by]


def scored(results: Sequence[Any], truth: np.ndarray) -> Sample:
    """Aggregations of the same items, as if each were an episode."""
    right = np.array([item_scores(result.probabilities, truth) for result in results])
    return Sample(right.mean(axis=1), right.mean(axis=0))


def figure(sample: Sample, digits: int = 3) -> str:
    return f"{sample.mean:.{digits}f} ± {sample.error:.{digits}f}"


def lead(sample: Sample, digits: int = 3) -> str:
    return f"{sample.mean:+z.{digits}f} ± {sample.error:.{digits}f}"


def command(line: str) -> dict[str, Any]:
    """What `crowd LINE --json` prints."""
    arguments = [sys.executable, "-m", "crowd_lab", *shlex.split(line), "--json"]
    return json.loads(subprocess.check_output(arguments, cwd=DOCS.parent))


def table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "", words: int = 1
) -> str:
    """Markdown, in which the first `words` columns are text."""
    rule = ["---"] * words + ["--:"] * (len(header) - words)
    lines = "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, rule, *rows])
    note = textwrap.fill(caption, 100, break_on_hyphens=False, break_long_words=False)
    return f"{lines}\n{note}\n" if caption else lines
