"""How often an audit's intervals cover the real sets' figures, and how wide they are."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import crowd_env
from crowd_lab.jobs.audit.calibration import recalibrate
from crowd_lab.jobs.audit.figures import Figures
from crowd_lab.jobs.audit.intervals import SampledMean, difference
from docs.tables.common import SEED, dataset, table

SAMPLES, FEW, MANY, RATINGS = 400, 100, 300, 640


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((confidence * 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _covered(found: np.ndarray, real: np.ndarray) -> str:
    """The lowest coverage. `found` is samples by figures by (estimate, low, high)."""
    inside = (found[..., 1] <= real + 1e-12) & (real <= found[..., 2] + 1e-12)
    return f"{inside.mean(axis=0).min():.1%}"


def _width(found: np.ndarray, plain_error: np.ndarray) -> str:
    return f"{np.mean(found[..., 2] - found[..., 1]) / (2 * 1.96 * np.mean(plain_error)):.2f}"


def _classes(name: str) -> list[str]:
    labels, rng = dataset(name), np.random.default_rng(SEED)
    known, result = labels.truth >= 0, crowd_env.aggregate(labels)
    truth, chances = labels.truth[known], result.probabilities[known]
    confidence, right = result.confidence[known], chances.argmax(axis=1) == truth
    shares = np.bincount(truth) / len(truth)
    means = [(confidence, right), *((chances[:, k], truth == k) for k in range(len(shares)))]
    draws = [
        [rng.choice(len(truth), size, replace=False) for _ in range(SAMPLES)]
        for size in (FEW, MANY)
    ]
    few, many = (
        np.array([[SampledMean(p, own, y[own]).estimate() for p, y in means] for own in samples])
        for samples in draws
    )
    real = np.array([y.mean() for _, y in means])
    plain_error = np.sqrt(shares.max() * (1 - shares.max()) * (1 / MANY - 1 / len(truth)))
    fits = (recalibrate(confidence, own, right[own]) for own in draws[0])
    after = np.mean([_calibration_error(own, right) for own in fits])
    return [
        name,
        f"{len(truth):,}",
        f"{FEW}, {MANY}",
        f"{_covered(few, real)}, {_covered(many, real)}",
        _width(many[:, 1 + shares.argmax()], plain_error),
        f"{_calibration_error(confidence, right):.3f}, {after:.3f}",
    ]


def _systems() -> list[list[str]]:
    labels, rng = dataset("summeval"), np.random.default_rng(SEED)
    items = pd.read_csv(Path(os.environ["CROWD_DATA"], "summeval", "items.csv"), dtype=str)
    system, names = pd.factorize(items.set_index("item")["system"][labels.item_ids.astype(str)])
    chances = crowd_env.aggregate(labels).probabilities
    ratings = pd.Series(labels.classes.astype(float)[labels.truth])
    real = ratings.groupby(system).mean().to_numpy()
    first, second = np.triu_indices(len(names), 1)
    means, gaps, errors = [], [], []
    for _ in range(SAMPLES):
        checked = np.where(rng.permutation(len(system)) < RATINGS, labels.truth, -1)
        whole = Figures(list(labels.classes), chances, chances.argmax(1), 0 * system - 1, checked)
        means.append(own := [whole.of(system == k).mean for k in range(len(names))])
        gaps.append([difference(own[a], own[b]) for a, b in zip(first, second)])
        sample = ratings.where(checked >= 0).groupby(system)
        errors.append(sample.sem() * np.sqrt(1 - sample.count() / sample.size()))
    plain, sizes = np.array(errors), [f"{len(system):,}", str(RATINGS)]
    return [
        [f"summeval, {title}", *sizes, _covered(found, value), _width(found, error), ""]
        for title, found, value, error in [
            ("a system's mean", np.array(means), real, plain),
            (
                "a difference",
                np.array(gaps),
                real[first] - real[second],
                np.hypot(plain[:, first], plain[:, second]),
            ),
        ]
    ]


def coverage() -> str:
    names = "rte", "dog", "trec", "fact_eval", "dbpedia", "llmjudge"
    header = ["Set", "Items", "Checks", "Lowest coverage", "Width", "Calibration error"]
    caption = (
        f"{SAMPLES} samples of each size, so each coverage has a standard error of 1 point. The "
        "lowest is over the accuracy and all classes' shares, or over summeval's 16 systems and "
        "their 120 pairs. Width is relative to that from the sample alone, and is of the largest "
        f"class at {MANY} checks. Calibration error is the mean gap between confidence and "
        f"accuracy in ten bins, before and after {FEW} checks."
    )
    return table(header, [*map(_classes, names), *_systems()], caption)
