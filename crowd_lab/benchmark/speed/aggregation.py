"""Aggregators on a million labels, against crowd-kit's Dawid-Skene where that is installed."""

import importlib.util
import math
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import aggregate
from crowd_lab.benchmark.speed import Measurement, race

LABELS = 1_000_000
ITERATIONS = 100


def _labels(per_item: int = 5, n_workers: int = 2_000) -> pd.DataFrame:
    """Two classes, in shuffled rows."""
    generator = np.random.default_rng(0)
    item = generator.permutation(LABELS) // per_item
    worker = generator.integers(n_workers, size=LABELS)
    truth = generator.integers(2, size=LABELS // per_item)
    slip = generator.random(LABELS) > generator.beta(6, 2, n_workers)[worker]
    return pd.DataFrame({"task": item, "worker": worker, "label": truth[item] ^ slip})


def measure() -> Iterator[Measurement]:
    frame = _labels()

    def dawid_skene() -> float:
        aggregate(frame, "dawid-skene", iterations=ITERATIONS, tolerance=0)
        return LABELS

    def bayes_ds() -> float:
        aggregate(frame, "bayes-ds")
        return LABELS

    def auto() -> float:
        aggregate(frame, "auto")
        return LABELS

    def crowd_kit() -> float:
        from crowdkit.aggregation import DawidSkene

        with warnings.catch_warnings(action="ignore"):
            DawidSkene(n_iter=ITERATIONS, tol=-math.inf).fit_predict(frame)
        return LABELS

    installed = importlib.util.find_spec("crowdkit") is not None
    if installed:
        importlib.import_module("crowdkit.aggregation")  # before the clock starts
    name = f"dawid-skene, {ITERATIONS} iterations"
    yield race(name, "labels", dawid_skene, "crowd-kit", crowd_kit if installed else None, rounds=1)
    yield race("bayes-ds", "labels", bayes_ds, name, dawid_skene, rounds=1)
    yield race("auto", "labels", auto, "bayes-ds", bayes_ds, rounds=1)
