"""Aggregators on the real sets, without trusted labels and with an expert's."""

import functools
from typing import Any

import numpy as np
import pandas as pd

import crowd_lab
from crowd_env import aggregate
from crowd_env.aggregation.base import item_scores
from crowd_env.core.roster import MODEL
from crowd_env.labels.table import LabelTable
from docs.tables.common import SEED, dataset, table

JUDGES = ["llmbar", "llmbar, panels of 5", "summeval", "babe", "babe, panels of 5", "escalate"]
JUDGES += ["llmjudge", "llmjudge, panels of 5", "dbpedia", "sketch"]
PEOPLE = ["rte", "bluebird", "dog", "web", "trec", "product", "fact_eval", "music", "face"]
PEOPLE += ["weather", "polarity"]
HELD_OUT = ["arena", "labelme", "adult"]
METHODS: dict[str, dict[str, Any]] = {
    "one-coin": {},
    "dawid-skene": {},
    "bayes-ds": {},
    "ebcc": {"restarts": 10},
    "auto": {},
}
PANELS, ROUNDS, EXPERT = 4, 5, -1


@functools.cache
def _jobs(row: str) -> list[tuple[pd.DataFrame, np.ndarray]]:
    """The answers and the truth of the items that have one. A set with models keeps only those."""
    labels = dataset(row.partition(",")[0])
    workers = np.arange(labels.n_workers)
    if labels.roster is not None and (labels.roster.kind == MODEL).any():
        workers = workers[labels.roster.kind == MODEL]
    columns = {name: getattr(labels, name) for name in ("item", "worker", "label", "confidence")}
    frame = pd.DataFrame(columns).dropna(axis=1, how="all")[labels.truth[labels.item] >= 0]
    rng, jobs = np.random.default_rng(SEED), []
    for team in [rng.permutation(workers)[:5] for _ in range(PANELS)] if "," in row else [workers]:
        own = frame[frame["worker"].isin(team)]
        items, index = np.unique(own["item"], return_inverse=True)
        jobs.append((own.assign(item=index), labels.truth[items]))
    return jobs


def _table(answers: pd.DataFrame, truth: np.ndarray) -> Any:
    """With every true class among the classes, and the expert, if any, first among the workers."""
    workers, worker = np.unique(answers["worker"], return_inverse=True)
    classes = np.arange(max(answers["label"].max(), truth.max()) + 1)
    sure = answers["confidence"].to_numpy() if "confidence" in answers else None
    columns = answers["item"].to_numpy(), worker, answers["label"].to_numpy()
    return LabelTable(*columns, np.arange(len(truth)), workers, classes, confidence=sure)


def _right(result: Any, truth: np.ndarray) -> np.ndarray:
    return item_scores(result.probabilities, truth)


def _cascade(answers: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    """The expert labels the tenth of the items with the smallest margins of the vote."""
    vote = aggregate(_table(answers, truth), "majority")
    second, first = np.sort(vote.probabilities, axis=1)[:, -2:].T
    order = np.lexsort((np.random.default_rng(SEED).random(len(truth)), first - second))
    right = _right(vote, truth)
    right[order[: len(truth) // 10]] = 1
    return right


def _in_rounds(answers: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    """The expert labels the tenth of the items that `next` asks for."""
    roster = pd.DataFrame({"worker": answers["worker"].unique(), "kind": "person", "capacity": 0})
    roster.loc[len(roster)] = EXPERT, "expert", len(truth)
    for count in np.diff(np.linspace(0, len(truth) // 10, ROUNDS + 1).round()).astype(int):
        asked = crowd_lab.next_batch(_table(answers, truth), count, roster=roster)["item"]
        bought = pd.DataFrame({"item": asked, "worker": EXPERT, "label": truth[asked]})
        answers = pd.concat([answers, bought])
    return _right(aggregate(_table(answers, truth), roster=roster), truth)


def _figures(row: str) -> np.ndarray:
    """Each column's mean over the row's panels, and its standard error over items."""
    found = []
    for answers, truth in _jobs(row):
        labels = _table(answers, truth)
        results = [aggregate(labels, name, **options) for name, options in METHODS.items()]
        vote = _right(aggregate(labels, "majority"), truth)
        gains = [_right(result, truth) - vote for result in results]
        too_sure = results[-1].confidence - _right(results[-1], truth)
        bought = _in_rounds(answers, truth) - _cascade(answers, truth)
        columns = np.array([vote, *gains, too_sure, bought])
        found.append([columns.mean(axis=1), columns.std(axis=1) / np.sqrt(len(truth))])
    return np.mean(found, axis=0).T


def _line(title: str, figures: np.ndarray) -> list[str]:
    signs = ["", *["+z"] * (len(figures) - 1)]
    return [title, *(f"{mean:{sign}.3f} ± {se:.3f}" for (mean, se), sign in zip(figures, signs))]


def accuracy() -> str:
    rows = [_line(name, _figures(name)) for name in HELD_OUT]
    for title, names in ("Judges", JUDGES), ("People", PEOPLE):
        found = np.array(list(map(_figures, names)))
        means = found[..., 0]
        errors = means.std(axis=0, ddof=1) / np.sqrt(len(names))
        worst = means.argmin(axis=0)
        worst[-2] = abs(means[:, -2]).argmax()
        rows.append(_line(f"{title}, mean", np.c_[means.mean(axis=0), errors]))
        rows.append(_line(f"{title}, worst", found[worst, np.arange(len(worst))]))
    header = ["Sets", "Vote", *(f"`{name}`" for name in METHODS), "Too sure by", "`next`"]
    judges, people = (
        ", ".join(own for own in names if "," not in own) for names in (JUDGES, PEOPLE)
    )
    caption = (
        "The vote's accuracy on the items that have a truth, and each method's paired gain on it, "
        "with no roster of groups. `ebcc` keeps the best of 10 restarts. Then comes the mean "
        "confidence of `auto`, less its accuracy. In the last column the truth plays an expert who "
        "labels a tenth of the items, and the figure is the gain of five rounds of `next` on a "
        "cascade, which sends the vote's smallest margins. ± is the standard error over items, or "
        f"of a mean over sets. The judges are {judges}, and random panels of five from the three "
        f"with the most judges. The people are {people}."
    )
    return table(header, rows, caption)
