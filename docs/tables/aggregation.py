"""Aggregators on the real sets, without trusted labels and with an expert's."""

import functools
from dataclasses import replace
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


def _mean(right: list[np.ndarray], sign: str = "") -> tuple[float, str]:
    """Over a row's panels, with the standard error over items."""
    mean = np.mean([each.mean() for each in right])
    error = np.mean([each.std() / np.sqrt(len(each)) for each in right])
    return float(mean), f"{mean:{sign}.3f} ± {error:.3f}"


def _line(row: str) -> tuple[list[float], list[str]]:
    scores, confidence = [], []
    for answers, truth in _jobs(row):
        labels = _table(answers, truth)
        auto, vote = aggregate(labels), _right(aggregate(labels, "majority"), truth)
        confidence.append(auto.confidence.mean())
        plain, ours = _cascade(answers, truth), _in_rounds(answers, truth)
        right = _right(auto, truth)
        scores.append([vote, right, right - vote, plain, ours, ours - plain])
    signs = ["", "", "+z"] * 2
    means, texts = map(list, zip(*map(_mean, zip(*scores), signs)))
    means.insert(3, np.mean(confidence) - means[1])
    texts.insert(3, f"{means[3]:+z.2f}")
    return means, texts


def _report(groups: dict[str, list[str]], caption: str) -> str:
    rows = []
    for title, names in groups.items():
        means, texts = zip(*map(_line, names))
        rows += [[name, *text] for name, text in zip(names, texts)]
        if title:
            rows.append([f"**{title}**", *(f"{mean:.3f}" for mean in np.mean(means, axis=0))])
    header = ["Set", "Vote", "`auto`", "Gain", "Confidence less accuracy"]
    return table([*header, "Cascade", "`next`", "Gain"], rows, caption)


def design_sets() -> str:
    caption = (
        "Accuracy on the items that have a truth, with no roster of groups. In the last three "
        "columns the truth plays an expert who labels a tenth of the items: those with the vote's "
        "smallest margins (cascade), or those that five rounds of `next` ask for. A row of panels "
        "is the mean of four. ± is the standard error over items, and a gain is paired."
    )
    return _report({"Judges": JUDGES, "People": PEOPLE}, caption)


def held_out() -> str:
    return _report({"": HELD_OUT}, "")


def methods() -> str:
    names = ["majority", "one-coin", "dawid-skene", "bayes-ds", "ebcc", "auto"]
    rows = []
    for title, group in (("Judges", JUDGES), ("People", PEOPLE)):
        found = np.zeros((len(group), len(names)))
        for n, row in enumerate(group):
            for answers, truth in _jobs(row):
                labels = replace(_table(answers, truth), confidence=None)
                for m, name in enumerate(names):
                    result = aggregate(labels, name, **({"restarts": 10} if name == "ebcc" else {}))
                    found[n, m] += _right(result, truth).mean() / len(_jobs(row))
        gains = (found - found[:, :1])[:, 1:]
        errors = gains.std(axis=0, ddof=1) / np.sqrt(len(group))
        means = (f"{mean:+z.3f} ± {error:.3f}" for mean, error in zip(gains.mean(axis=0), errors))
        rows += [
            [f"{title}, mean", *means],
            [f"{title}, worst", *(f"{x:+z.3f}" for x in gains.min(axis=0))],
        ]
    caption = (
        "The gain on the vote over the rows of the table above, ± its standard error over rows. "
        "`ebcc` keeps the best of 10 restarts."
    )
    return table(["Sets", *(f"`{name}`" for name in names[1:])], rows, caption)
