"""Jobs that run themselves, with a set's recorded judges and its truth as the expert."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import crowd_lab
from crowd_env.core.roster import MODEL
from crowd_lab.jobs.job.certificate import Certificate, most_errors
from crowd_lab.jobs.job.certifying import stored_certificate
from crowd_lab.jobs.job.ledger import opened
from docs.tables.common import SEED, dataset, table

JUDGES = ["pac_stance", "pac_misinfo", "llmbar", "babe", "escalate", "summeval", "llmjudge"]
JUDGES += ["dbpedia", "sketch"]
SIMULATED = {"simulated": 1, "simulated, lying": -1}  # the sign of the judges' confidence
JUDGE_PRICE, MAX_ERROR, RUNS, PANELS, DRAWS = 0.001, 0.05, 4, 8, 500


def _judged(name: str, rng: np.random.Generator, most: int, panel: int | None = None) -> Any:
    """The models' answers and the truth, for at most so many items and judges."""
    labels = dataset(name)
    judges = rng.permutation(np.flatnonzero(labels.roster.kind == MODEL))[:panel]
    items = np.sort(rng.permutation(np.flatnonzero(labels.truth >= 0))[:most])
    columns = {name: getattr(labels, name) for name in ("item", "worker", "label", "confidence")}
    rows = pd.DataFrame(columns)[np.isin(labels.item, items) & np.isin(labels.worker, judges)]
    return rows.assign(item=np.searchsorted(items, rows["item"])), labels.truth[items]


def _simulated(sign: int, rng: np.random.Generator, n_items: int = 1000) -> Any:
    """Three judges who share the items' difficulty, and know it or claim the reverse."""
    truth, chance = rng.integers(2, size=n_items), 1 - rng.beta(0.5, 1.5, n_items) / 2
    item, worker = np.divmod(np.arange(3 * n_items), 3)
    label = truth[item] ^ (rng.random(len(item)) > chance[item])
    sure = 0.75 + sign * (chance[item] - 0.75)
    return pd.DataFrame({"item": item, "worker": worker, "label": label, "confidence": sure}), truth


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
    if "max_error" in given:  # its first round, which is faster in one piece
        job.tell(rows)
    job.run(workers | {"expert": lambda row: truth[row["item"]]}, progress=False)
    return job


def _redrawn(frozen: Certificate, truth: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Over further draws: the shares of items accepted and left wrong, and how often the guarantee
    fails in the frozen order, in a random one, and in the reverse."""
    found, places, wrong = [], np.arange(len(frozen.item)), np.zeros(len(truth), bool)
    wrong[frozen.item] = frozen.label != truth[frozen.item]
    for order in places, rng.permutation(places), places[::-1]:
        own = frozen._replace(item=frozen.item[order], label=frozen.label[order])
        draws = (own._replace(drawn=rng.permutation(own.drawn)) for _ in range(DRAWS))
        accepted = [draw.accepted(truth) for draw in draws]
        found.append([[len(items), wrong[items].sum()] for items in accepted])
    fails = np.array(found)[..., 1] > most_errors(MAX_ERROR, len(truth))
    return [*np.mean(found[0], axis=0) / len(truth), *fails.mean(axis=1)]


def certificate() -> str:
    rows = []
    for name in [*JUDGES, *SIMULATED]:
        rng, found = np.random.default_rng(SEED), []
        sign = SIMULATED.get(name)
        answers, truth = _simulated(sign, rng) if sign else _judged(name, rng, 2500)
        for seed in range(RUNS):
            with tempfile.TemporaryDirectory() as folder:
                job = _played(folder, answers, truth, max_error=MAX_ERROR, seed=seed)
                with opened(Path(folder)) as ledger:
                    frozen = stored_certificate(ledger)
                seen = job.status()["certificate"]["seen"]
            assert frozen and seen == len(truth) - len(frozen.accepted(truth))
            found.append(_redrawn(frozen, truth, rng))
        (unseen, *shares), error = np.mean(found, axis=0), pd.DataFrame(found).sem()[0]
        sizes = f"{len(truth):,}", str(answers["worker"].nunique())
        rows.append([name, *sizes, f"{unseen:.3f} ± {error:.3f}", *map("{:.1%}".format, shares)])
    header = ["Set", "Items", "Judges", "Never seen by the expert", "Labels wrong", "Fails"]
    caption = (
        f"The mean over {RUNS} jobs on at most 2,500 of a set's items, and {DRAWS} draws from each "
        "job's frozen order, ± its standard error over the jobs. That of a rate of failure is at "
        f"most {100 * np.sqrt(0.05 * 0.95 / RUNS / DRAWS):.1f} points. A random order stands for a "
        "useless confidence, and the reverse for one that lies."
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


def run() -> str:
    rows = []
    for name in "llmbar", "babe", "llmjudge", "summeval", "escalate":
        rng, found = np.random.default_rng(SEED), []
        for _ in range(PANELS):
            answers, truth = _judged(name, rng, 1500, panel=5)
            judges, checks = answers["worker"].nunique(), len(truth) // 10
            with tempfile.TemporaryDirectory() as folder:
                budget = round(JUDGE_PRICE * judges * len(truth) + checks, 9)
                ours = _played(folder, answers, truth, budget=budget).labels()["label"] == truth
            plain = _plain(answers, truth, checks)
            found.append([ours, plain, ours - plain])
        scores = np.array(found, float)
        by_panel = scores.mean(axis=2).var(axis=0, ddof=1) / PANELS
        errors = np.sqrt(by_panel + scores.var(axis=2).mean(axis=0) / len(truth))
        figures = zip(scores.mean(axis=(0, 2)), errors, ["", "", "+"])
        cells = [f"{mean:{sign}z.3f} ± {error:.3f}" for mean, error, sign in figures]
        rows.append([name, f"{len(truth):,}", str(judges), *cells])
    caption = (
        f"Accuracy on {PANELS} random panels, ± its standard error over the panels and the items."
    )
    return table(["Set", "Items", "Judges", "`run`", "Plain", "Paired difference"], rows, caption)
