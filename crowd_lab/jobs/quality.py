"""One page on the quality of a job's labels and workers, for a team lead to read and forward."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from crowd_env.aggregation.api import Aggregation
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators import pairs
from crowd_lab.jobs.aggregate import agreement
from crowd_lab.jobs.aggregate.answers import score, worker_table
from crowd_lab.jobs.aggregate.final import label_positions
from crowd_lab.jobs.audit import wording
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.job.status import certificate_line, money_line
from crowd_lab.jobs.prices import money
from crowd_lab.jobs.summary import counted, reading_lines, without_folders
from crowd_lab.reporting.figures import new_figure
from crowd_lab.reporting.html import write_page

UNCERTAIN = 0.8  # an item with less confidence is worth a look
MAX_ROWS = 100  # of a list of items or answers
MAX_WORKERS = 1000
MAX_MATRIX_CLASSES = 16  # the most common ones
MAX_MATRIX_CELLS = 20_000  # of all matrices together
MAX_INPUTS, MAX_CHARACTERS = 2, 200


class Rows(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _short(value: object) -> str:
    text = str(value)
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}…"


def _agreement_finding(alpha: float | None) -> str:
    """With Krippendorff's (2004) own thresholds."""
    if alpha is None:
        return "Agreement cannot be measured: that takes two classes among items answered twice."
    if alpha >= 0.8:
        level = "well"
    elif alpha >= 0.667:
        level = "fairly well"
    else:
        level = "too little to rely on a single answer"
    return f"The workers agree {level} (Krippendorff's alpha {alpha:z.2f})."


def _accuracy_finding(table: LabelTable, result: Aggregation) -> str | None:
    scores = score(table, result)
    if not scores["scored_items"]:
        return None
    return (
        f"The final labels are right on {scores['accuracy']:.1%} of the "
        f"{counted(scores['scored_items'], 'item')} with a known truth (standard error "
        f"{scores['accuracy_se']:.1%}). A majority vote gets {scores['majority_accuracy']:.1%}."
    )


def _concerns(result: Aggregation, workers: pd.DataFrame, groups: Rows) -> list[str]:
    found = [
        (int((result.confidence < UNCERTAIN).sum()), "item", f" under {UNCERTAIN:.0%} confidence"),
        (int(workers["likely_spammer"].sum()), "likely spammer", ""),
        (len(groups.rows), "group", " of workers who err together"),
    ]
    return [counted(count, noun) + rest for count, noun, rest in found if count]


def _class_shares(table: LabelTable, final: np.ndarray) -> Rows:
    items = np.bincount(final, minlength=table.n_classes)
    answers = np.bincount(table.label, minlength=table.n_classes) / len(table)
    rows = [
        [
            _short(table.classes[k]),
            f"{items[k]:,}",
            f"{items[k] / len(final):.1%}",
            f"{answers[k]:.1%}",
        ]
        for k in np.argsort(-items, kind="stable")
    ]
    return Rows(["class", "items", "share of items", "share of answers"], rows)


def quality_figure(workers: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(size=(8, 3.2))
    ranked = workers.sort_values("quality").assign(rank=np.arange(len(workers)) + 1)
    for spammer, rows in ranked.groupby("likely_spammer"):
        name, style = ("likely spammer", "C3x") if spammer else ("worker", "C0.")
        points = rows["rank"], rows["quality"], rows["quality_sd"]
        axes.errorbar(*points, fmt=style, elinewidth=0.6, label=name, rasterized=True)
    axes.plot(ranked["rank"], ranked["chance"], "_", c="0.5", label="by chance", rasterized=True)
    axes.set(xlabel="Workers, weakest first", ylabel="Quality", ylim=(0, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def worker_rows(workers: pd.DataFrame) -> Rows:
    rows = [
        [
            _short(row.worker),
            f"{row.labels:,}",
            f"{row.quality:.0%} ± {row.quality_sd:.0%}",
            f"{row.chance:.0%}",
            "likely spammer" if row.likely_spammer else "",
        ]
        for row in workers[:MAX_WORKERS].itertuples()
    ]
    return Rows(["worker", "answers", "quality", "by chance", "note"], rows)


def _confusion(table: LabelTable, final: np.ndarray, workers: pd.DataFrame) -> dict[str, Any]:
    """Counts of answers by final label, for as many of `workers` as fit, in their order."""
    common = np.argsort(-np.bincount(table.label, minlength=table.n_classes), kind="stable")
    classes = pd.Index(np.sort(common[:MAX_MATRIX_CLASSES]))
    shown = workers[: min(MAX_WORKERS, MAX_MATRIX_CELLS // len(classes) ** 2)]
    place = pd.Index(shown["worker"]).get_indexer(table.worker_ids)[table.worker]
    cells = np.array(
        [place, classes.get_indexer(final[table.item]), classes.get_indexer(table.label)]
    )
    counts = np.zeros((len(shown), len(classes), len(classes)), np.int64)
    np.add.at(counts, tuple(cells[:, (cells >= 0).all(axis=0)]), 1)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    matrices = [
        {"worker": _short(row.worker), "quality": row.quality, "counts": own, "shares": rates}
        for row, own, rates in zip(shown.itertuples(), counts.tolist(), shares.tolist())
    ]
    return {"classes": [_short(name) for name in table.classes[classes]], "matrices": matrices}


def _with_inputs(table: LabelTable, items: np.ndarray, header: list[str], rows: list[Any]) -> Rows:
    """Adds the first input columns that tell `items` apart."""
    inputs = pd.DataFrame(index=items) if table.inputs is None else table.inputs.iloc[items]
    names = [name for name in inputs if inputs[name].nunique() > 1][:MAX_INPUTS]
    joined = [[*map(_short, [*row, *own])] for row, own in zip(rows, inputs[names].to_numpy())]
    return Rows([*header, *names], joined)


def _votes(table: LabelTable, item: int) -> str:
    votes = np.bincount(table.label[table.item == item])
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    return ", ".join(f"{table.classes[k]} ({votes[k]})" for k in order)


def least_certain(table: LabelTable, result: Aggregation) -> Rows:
    items = np.argsort(result.confidence, kind="stable")[:MAX_ROWS]
    rows = [
        [table.item_ids[i], result.labels[i], f"{result.confidence[i]:.0%}", _votes(table, i)]
        for i in items
    ]
    return _with_inputs(table, items, ["item", "final label", "confidence", "answers"], rows)


def _likely_wrong(table: LabelTable, result: Aggregation) -> Rows:
    probability = result.probabilities[table.item, table.label]
    order = np.lexsort((table.worker, table.item, probability))[:MAX_ROWS]
    order = order[probability[order] < 1 - UNCERTAIN]
    rows = [
        [
            table.item_ids[i],
            table.worker_ids[j],
            table.classes[k],
            result.labels[i],
            _votes(table, i),
        ]
        for i, j, k in zip(table.item[order], table.worker[order], table.label[order])
    ]
    header = ["item", "worker", "their answer", "final label", "all answers"]
    return _with_inputs(table, table.item[order], header, rows)


def _groups(table: LabelTable, final: np.ndarray) -> Rows:
    rows = [
        [", ".join(map(_short, table.worker_ids[group.workers])), f"{group.correlation:.2f}"]
        for group in agreement.correlated_groups(table, final)
    ]
    return Rows(["workers", "correlation of their errors"], rows)


def _job(status: dict[str, Any]) -> dict[str, Any]:
    """A job's money, certificate and audit."""
    rows = [
        [_short(row["worker"]), row["kind"], f"{row['answers']:,}", money(row["spent"])]
        for row in status["workers"][:MAX_WORKERS]
    ]
    audit = status["audit"]
    return {
        "money": money_line(status),
        "spending": Rows(["worker", "kind", "answers", "spent"], rows),
        "certificate": certificate_line(status),
        "audit": audit and wording.recalled(audit),
        "audit_tables": wording.tables(audit) if audit else [],
        "unlabelled": status["items"] - status["labelled"],
    }


def write_quality_report(path: Path, source: Exports, result: Aggregation, aggregator: str) -> None:
    """One HTML file. `result` is what `aggregator` made of the source's table."""
    campaign, table, final = source.campaign, source.table, label_positions(result)
    workers, groups = worker_table(table, result), _groups(table, final)
    write_page(
        path,
        "quality.html",
        "How good are these labels?",
        sizes=(
            f"{counted(len(table), 'answer')} from {counted(len(workers), 'worker')} "
            f"on {counted(table.n_items, 'item')}"
        ),
        accuracy=_accuracy_finding(table, result),
        agreement=_agreement_finding(agreement.krippendorff_alpha(table)),
        concerns=_concerns(result, workers, groups),
        warnings=without_folders(campaign.warnings + result.warnings, campaign),
        shares=_class_shares(table, final),
        quality_figure=quality_figure(workers),
        workers=worker_rows(workers),
        n_workers=len(workers),
        n_classes=table.n_classes,
        confusion=_confusion(table, final, workers),
        groups=groups,
        agreement_limits=agreement,
        pair_limits=pairs,
        least_certain=least_certain(table, result),
        likely_wrong=_likely_wrong(table, result),
        job=source.status and _job(source.status),
        aggregator=aggregator,
        reading=without_folders(reading_lines(campaign), campaign),
    )
