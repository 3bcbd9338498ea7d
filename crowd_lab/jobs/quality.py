"""One page on the quality of a job's labels and workers, for a team lead to read and forward."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crowd_env.aggregation.api import Aggregation
from crowd_env.core.roster import KINDS
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators import pairs
from crowd_lab.jobs.aggregate import agreement
from crowd_lab.jobs.aggregate.answers import what_quality_measures, with_inputs, worker_table
from crowd_lab.jobs.aggregate.final import label_positions, score
from crowd_lab.jobs.audit import wording
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.job.status import certificate_line, money_line, spending_rows
from crowd_lab.jobs.summary import counted, reading_lines, without_folders
from crowd_lab.reporting.figures import new_figure, plain
from crowd_lab.reporting.html import write_page
from crowd_lab.reporting.terminal import Rows, by_column

UNCERTAIN = 0.8  # an item with less confidence is worth a look
MAX_ROWS = 100  # of a list of items or answers
MAX_WORKERS = 1000
MAX_MATRIX_CLASSES = 16  # the most common ones
MAX_MATRIX_CELLS = 20_000  # of all matrices together
MAX_INPUTS = 2
MAX_NAMED = 40  # workers in a figure


def _concerns(result: Aggregation, workers: pd.DataFrame, groups: Rows) -> list[str]:
    found = [
        (int((result.confidence < UNCERTAIN).sum()), "item", f" under {UNCERTAIN:.0%} confidence"),
        (int(workers["likely_spammer"].sum()), "likely spammer", ""),
        (len(groups.rows), "group", " of workers who err together"),
    ]
    return [counted(count, noun) + rest for count, noun, rest in found if count]


def _class_shares(table: LabelTable, final: np.ndarray) -> Rows:
    items, answers = (np.bincount(own, minlength=table.n_classes) for own in (final, table.label))
    rows = [
        [table.classes[k], f"{items[k]:,}", f"{items[k] / len(final):.1%}", f"{share:.1%}"]
        for k, share in sorted(enumerate(answers / len(table)), key=lambda pair: -items[pair[0]])
    ]
    return Rows(["class", "items", "share of items", "share of answers"], rows)


def _quality_figure(workers: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(size=(8, 3.6))
    ranked = workers.sort_values("quality").assign(rank=np.arange(len(workers)) + 1)
    for spammer, rows in ranked.groupby("likely_spammer"):
        name, style = ("likely spammer", "C3x") if spammer else ("quality", "C0.")
        points = rows["rank"], rows["quality"], rows["quality_sd"]
        axes.errorbar(*points, fmt=style, elinewidth=0.6, label=name, rasterized=True)
    axes.plot(ranked["rank"], ranked["chance"], "_", c="0.5", label="by chance", rasterized=True)
    if "accuracy" in ranked:
        axes.plot(ranked["rank"], ranked["accuracy"], "C1+", label="accuracy", rasterized=True)
    axes.set(xlabel="Workers, weakest first", ylabel="Quality", ylim=(0, 1.03))
    if len(ranked) <= MAX_NAMED and "".join(names := ranked["worker"].astype(str)).isascii():
        axes.set_xticks(ranked["rank"], map(plain, names.str[:20]), rotation=45, ha="right")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure


def worker_section(table: LabelTable, workers: pd.DataFrame) -> dict[str, Any]:
    """What the macro `workers` shows of a `worker_table`."""
    shown = workers[:MAX_WORKERS]
    columns = {"worker": shown["worker"]}
    if table.roster is not None:
        columns["kind"] = np.array(KINDS)[table.roster.kind[shown.index]]
    columns["answers"] = shown["labels"].map("{:,}".format)
    for name, error in ("quality", "quality_sd"), ("accuracy", "accuracy_se"):
        if name in shown:
            cells = shown[name].combine(shown[error], "{:.0%} ± {:.0%}".format)
            columns[name] = cells.mask(shown[name].isna(), "")
    columns["by chance"] = shown["chance"].map("{:.0%}".format)
    columns["note"] = np.where(shown["likely_spammer"], "likely spammer", "")
    return {
        "sheet": by_column(columns),
        "count": len(workers),
        "figure": _quality_figure(workers),
        "meaning": what_quality_measures(table),
    }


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
        {"worker": row.worker, "quality": row.quality, "counts": own, "shares": rates}
        for row, own, rates in zip(shown.itertuples(), counts.tolist(), shares.tolist())
    ]
    return {"classes": list(table.classes[classes]), "matrices": matrices}


def _about_items(table: LabelTable, items: np.ndarray, columns: dict[str, Any]) -> Rows:
    """With the items' ids, their answers, and the first input columns that tell them apart."""
    frame = pd.DataFrame({"item": table.item_ids[items], **columns})
    frame["answers"] = [_votes(table, item) for item in items]
    if table.inputs is not None:
        inputs = table.inputs.iloc[items]
        frame = with_inputs(frame, inputs.loc[:, inputs.nunique() > 1].iloc[:, :MAX_INPUTS])
    return by_column(dict(frame))


def _votes(table: LabelTable, item: int) -> str:
    votes = pd.Series(table.classes[np.sort(table.label[table.item == item])]).value_counts()
    return ", ".join(f"{name} ({count})" for name, count in votes.items())


def least_certain(table: LabelTable, result: Aggregation) -> Rows:
    items = np.argsort(result.confidence, kind="stable")[:MAX_ROWS]
    confidence = [f"{sure:.0%}" for sure in result.confidence[items]]
    return _about_items(
        table, items, {"final label": result.labels[items], "confidence": confidence}
    )


def _likely_wrong(table: LabelTable, result: Aggregation) -> Rows:
    probability = result.probabilities[table.item, table.label]
    order = np.lexsort((table.worker, table.item, probability))[:MAX_ROWS]
    order = order[probability[order] < 1 - UNCERTAIN]
    columns = {
        "worker": table.worker_ids[table.worker[order]],
        "their answer": table.classes[table.label[order]],
        "final label": result.labels[table.item[order]],
    }
    return _about_items(table, table.item[order], columns)


def _groups(table: LabelTable, final: np.ndarray) -> Rows:
    rows = [
        [", ".join(map(str, table.worker_ids[group.workers])), f"{group.correlation:.2f}"]
        for group in agreement.correlated_groups(table, final)
    ]
    return Rows(["workers", "correlation of their errors"], rows)


def _job(status: dict[str, Any]) -> dict[str, Any]:
    """A job's money, certificate and audit."""
    audit = status["audit"]
    return {
        "money": money_line(status),
        "spending": spending_rows(status, MAX_WORKERS),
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
        scores=score(source.loss, table, result),
        alpha=agreement.krippendorff_alpha(table),
        concerns=_concerns(result, workers, groups),
        warnings=without_folders(campaign.warnings + result.warnings, campaign),
        shares=_class_shares(table, final),
        workers=worker_section(table, workers),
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
