"""Jobs that run themselves, with a set's recorded judges and its truth as the expert."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import crowd_env
import crowd_lab
from crowd_env.core.roster import MODEL
from crowd_lab.jobs.audit.figures import Figures
from crowd_lab.jobs.audit.intervals import difference
from crowd_lab.jobs.job.certificate import Certificate, most_errors
from crowd_lab.jobs.job.certifying import stored_certificate
from crowd_lab.jobs.job.ledger import opened
from docs.tables.common import SEED, dataset, source_of, table

JUDGES = ["pac_stance", "pac_misinfo", "llmbar", "babe", "escalate", "summeval", "llmjudge"]
JUDGES += ["dbpedia", "sketch"]
JUDGE_PRICE, MAX_ERROR, RUNS, DRAWS = 0.001, 0.05, 4, 500


def _judged(name: str, rng: np.random.Generator, most: int, panel: int | None = None) -> Any:
    """The models' answers and the truth, for at most so many items and judges."""
    labels = dataset(name)
    judges = rng.permutation(np.flatnonzero(labels.roster.kind == MODEL))[:panel]
    items = np.sort(rng.permutation(np.flatnonzero(labels.truth >= 0))[:most])
    columns = {name: getattr(labels, name) for name in ("item", "worker", "label", "confidence")}
    rows = pd.DataFrame(columns)[np.isin(labels.item, items) & np.isin(labels.worker, judges)]
    return rows.assign(item=np.searchsorted(items, rows["item"])), labels.truth[items]


def _played(folder: str, rows: pd.DataFrame, truth: np.ndarray, **given: Any) -> crowd_lab.Job:
    def judge(own: pd.DataFrame) -> Callable[[Any], Any]:
        sure = own["confidence"].astype(object).where(own["confidence"].notna(), None)
        said = dict(zip(own["item"], zip(own["label"], sure)))
        return lambda row: said.get(row["item"])

    workers = {str(name): judge(own) for name, own in rows.groupby("worker")}
    roster = pd.DataFrame({"worker": list(workers), "kind": "model", "price": JUDGE_PRICE})
    roster.loc[len(roster)] = "expert", "expert", 1
    items, classes = pd.DataFrame({"item": range(len(truth))}), np.union1d(rows["label"], truth)
    job = crowd_lab.Job.create(folder, items, classes, roster=roster, **given)
    job.run(workers | {"expert": lambda row: truth[row["item"]]}, progress=False)
    return job


def _failures(frozen: Certificate, truth: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Of other draws: in the frozen order, in a random one, and in the reverse."""
    found, places = [], np.arange(len(frozen.item))
    for order in places, rng.permutation(places), places[::-1]:
        label = np.full(len(truth), -1)
        label[frozen.item] = frozen.label
        own = frozen._replace(item=frozen.item[order], label=frozen.label[order])
        draws = (own._replace(drawn=rng.permutation(own.drawn)) for _ in range(DRAWS))
        errors = np.array([(label != truth)[draw.accepted(truth)].sum() for draw in draws])
        found.append(float(np.mean(errors > most_errors(MAX_ERROR, len(truth)))))
    return found


def certificate(names: list[str] = JUDGES, runs: int = RUNS) -> str:
    rows = []
    for name in names:
        rng, found = np.random.default_rng(SEED), []
        answers, truth = _judged(name, rng, 2500)
        for seed in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                job = _played(folder, answers, truth, max_error=MAX_ERROR, seed=seed)
                unseen = 1 - job.status()["certificate"]["seen"] / len(truth)
                wrong = np.mean(job.labels()["label"] != truth)
                with opened(Path(folder)) as ledger:
                    frozen = stored_certificate(ledger)
            assert frozen
            found.append([unseen, wrong, *_failures(frozen, truth, rng)])
        (unseen, *shares), error = np.mean(found, axis=0), pd.DataFrame(found).sem()[0]
        sizes = f"{len(truth):,}", str(answers["worker"].nunique())
        rows.append([name, *sizes, f"{unseen:.3f} ± {error:.3f}", *map("{:.1%}".format, shares)])
    header = ["Set", "Items", "Judges", "Never seen by the expert", "Labels wrong", "Fails"]
    caption = (
        f"The mean of {runs} jobs, ± its standard error, on at most 2,500 of a set's items. "
        f"Failures are of {DRAWS} further draws from each job's frozen order, with a standard "
        f"error of {100 * np.sqrt(0.05 * 0.95 / runs / DRAWS):.1f} points. A random order stands "
        "for a useless confidence, and the reverse for one that lies."
    )
    return table([*header, "In a random order", "Reversed"], rows, caption)


def _plain(answers: pd.DataFrame, truth: np.ndarray, checks: int) -> np.ndarray:
    """Each item's chance of being right, with ties in the vote and in the margin at random."""
    votes = np.zeros((len(truth), max(answers["label"].max(), truth.max()) + 1))
    np.add.at(votes, (answers["item"], answers["label"]), 1)
    top = votes == votes.max(axis=1, keepdims=True)
    right = top[np.arange(len(truth)), truth] / top.sum(axis=1)
    margin = np.diff(np.sort(votes)[:, -2:]).ravel()
    _, level, sizes = np.unique(margin, return_inverse=True, return_counts=True)
    sent = np.clip((checks - (sizes.cumsum() - sizes)) / sizes, 0, 1)[level]
    return right + sent * (1 - right) * (np.count_nonzero(votes, axis=1) != 1)


def run(names: tuple[str, ...] = ("llmbar", "babe", "llmjudge", "summeval", "escalate")) -> str:
    rows = []
    for name in names:
        rng, found = np.random.default_rng(SEED), []
        for _ in range(RUNS):
            answers, truth = _judged(name, rng, 1500, panel=5)
            judges, checks = answers["worker"].nunique(), len(truth) // 10
            with tempfile.TemporaryDirectory() as folder:
                budget = round(JUDGE_PRICE * judges * len(truth) + checks, 9)
                ours = _played(folder, answers, truth, budget=budget).labels()["label"] == truth
            plain = _plain(answers, truth, checks)
            found.append([ours, plain, ours - plain])
        scores = np.array(found, float)
        by_panel = scores.mean(axis=2).var(axis=0, ddof=1) / RUNS
        errors = np.sqrt(by_panel + scores.var(axis=2).mean(axis=0) / len(truth))
        figures = zip(scores.mean(axis=(0, 2)), errors, ["", "", "+"])
        cells = [f"{mean:{sign}z.3f} ± {error:.3f}" for mean, error, sign in figures]
        rows.append([name, f"{len(truth):,}", str(judges), *cells])
    caption = (
        f"Accuracy on {RUNS} random panels, ± its standard error over the panels and the items."
    )
    return table(["Set", "Items", "Judges", "`run`", "Plain", "Paired difference"], rows, caption)


def systems() -> str:
    labels, rng = dataset("summeval"), np.random.default_rng(SEED)
    items = pd.read_csv(Path(source_of("summeval"), "items.csv"), dtype=str).set_index("item")
    system = pd.factorize(items["system"][labels.item_ids.astype(str)])[0]
    chances = crowd_env.aggregate(labels).probabilities
    ratings = pd.Series(labels.classes.astype(float)[labels.truth])
    real, (first, second) = ratings.groupby(system).mean().to_numpy(), np.triu_indices(16, 1)
    ours, gaps, alone = [], [], []
    for _ in range(DRAWS):
        checked = np.where(rng.permutation(len(system)) < 640, labels.truth, -1)
        whole = Figures(list(labels.classes), chances, chances.argmax(1), 0 * system - 1, checked)
        means = [whole.of(system == k).mean for k in range(16)]
        ours.append(means)
        gaps.append([difference(means[a], means[b]) for a, b in zip(first, second)])
        own = ratings.where(checked >= 0).groupby(system)
        alone.append(1.96 * own.sem() * np.sqrt(1 - own.count() / own.size()))
    half, rows = np.array(alone), []
    for name, found, value, plain in [
        ("A system's mean", ours, real, half),
        (
            "A difference",
            gaps,
            real[first] - real[second],
            np.hypot(half[:, first], half[:, second]),
        ),
    ]:
        _, low, high = np.moveaxis(np.array(found), 2, 0)
        covered = ((low <= value) & (value <= high)).mean(axis=0)
        widths = (f"{own.mean():.3f}" for own in (high - low, 2 * plain))
        rows.append([name, f"{covered.mean():.1%}", f"{covered.min():.1%}", *widths])
    header = ["Interval of", "Coverage", "The lowest", "Width", "From the sample alone"]
    caption = f"{DRAWS} samples of 640 items. Each one's coverage has a standard error of 1 point."
    return table(header, rows, caption)
