"""The commands for a labelling job, tried on the real sets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import crowd_env
import crowd_lab
from docs.tables.common import (
    MARKET,
    SEED,
    answers,
    dataset,
    figure,
    items,
    lead,
    play,
    scored,
    table,
    truth_frame,
    with_truth,
)

PILOTS = 3


def plan() -> str:
    rows, close, covered = [], 0, 0
    for name in "rte", "dog", "web", "trec", "dbpedia", "llmjudge":
        job, rng = with_truth(name), np.random.default_rng(SEED)
        budget = 3 * job.n_items
        real, found = play("voi", MARKET, 3, dataset=job, budget=budget), []
        for seed in range(PILOTS):
            pilot = items(job, rng.permutation(job.n_items)[:200])
            own = replace(pilot, truth=None), job.n_items, truth_frame(pilot)
            forecast = crowd_lab.plan(*own, budget=budget, price=1, seed=seed)
            found.append([forecast["rows"][0][key] for key in ("accuracy", "low", "high")])
        middle, low, high = 100 * (np.transpose(found) - real.mean)
        median, hits = np.median(abs(middle)), int(((low <= 0) & (high >= 0)).sum())
        close, covered = close + (median <= 3), covered + hits
        errors = f"{middle.mean():+z.1f}", f"{median:.1f}", f"{hits} of {PILOTS}"
        rows.append(
            [name, f"{job.n_items:,}", figure(real), *errors, f"{np.mean(high - low) / 2:.1f}"]
        )
    header = ["Set", "Items", "Replayed job", "Mean error", "Median absolute error", "Covered"]
    caption = (
        "± is the standard error over replays and items. The median error is within 3 points on "
        f"{close} of the {len(rows)} sets, and {covered} of the {PILOTS * len(rows)} intervals "
        "cover the job."
    )
    return table([*header, "Half the interval"], rows, caption)


def _campaign(labels: Any, turn: np.ndarray, rounds: int, size: int) -> tuple[Any, float]:
    """What the rounds buy after two labels an item, and the gain that they expected."""
    bought, expected, ids = np.full(labels.n_items, 2), 0.0, pd.Index(labels.item_ids)
    for _ in range(rounds):
        so_far = answers(labels, turn < bought[labels.item])
        batch = crowd_lab.next_batch(replace(so_far, truth=None), size, max_per_item=10)
        bought[ids.get_indexer(batch["item"])] += batch["count"].to_numpy()
        expected += batch.attrs["expected_gain"]
    return answers(labels, turn < bought[labels.item]), expected


def campaign() -> str:
    rows = []
    for name, overlap, rounds in [("rte", 4, 8), ("dog", 4, 8), ("web", 3, 4)]:
        labels, rng = dataset(name), np.random.default_rng(SEED)
        tables, expected = [], 0.0
        for _ in range(4):
            turn = pd.Series(rng.random(len(labels))).groupby(labels.item).rank().to_numpy() - 1
            ours, gain = _campaign(labels, turn, rounds, (overlap - 2) * labels.n_items // rounds)
            tables.append([ours, answers(labels, turn < overlap), answers(labels, turn < 2)])
            expected += gain / 4
        ours, fixed, start = (
            scored(list(map(crowd_env.aggregate, own)), labels.truth) for own in zip(*tables)
        )
        counts = ", ".join(f"{np.mean([len(own[n]) for own in tables]):,.0f}" for n in (0, 1))
        ratio = expected / ((ours - start).mean * labels.n_items)
        rows.append([name, counts, figure(ours), figure(fixed), lead(ours - fixed), f"{ratio:.1f}"])
    header = ["Set", "Labels of each", "`crowd next`", "Fixed overlap", "Paired difference"]
    caption = (
        "Accuracy under `auto`, ± its standard error over four orders of the labels and the items."
    )
    return table([*header, "Expected over real gain"], rows, caption)
