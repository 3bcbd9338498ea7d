"""Telling the user how their files were read."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from crowd_env.core.roster import KINDS
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.columns import listing
from crowd_env.labels.table import LabelTable
from crowd_lab.reporting.terminal import notes


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1,200 labels"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def _active_workers(table: LabelTable) -> int:
    return int(np.count_nonzero(np.bincount(table.worker)))


def _some(parts: list[str], most: int = 8) -> str:
    return "; ".join(parts[:most]) + f"; and {len(parts) - most:,} more" * (len(parts) > most)


def reading_lines(campaign: Campaign) -> list[str]:
    """Which columns were read, and what became of the rows."""
    table = campaign.table
    lines = [
        f"{export.source} ({export.platform}): "
        + "; ".join(f"{role} from {column}" for role, column in export.columns.items())
        for export in campaign.exports
        if export.columns
    ]
    if not lines:
        return []
    labelled = table.answer_counts() > 0
    lines.append(
        f"{campaign.account()}: {counted(int(labelled.sum()), 'item')}, "
        f"{counted(_active_workers(table), 'worker')}, "
        f"{counted(table.n_classes, 'class')} ({listing(table.classes)})."
    )
    if not labelled.all():
        lines.append(f"Items with no label yet: {(~labelled).sum():,}.")
    if joined := [f"{listing(texts, 4)} as {name!r}" for name, texts in campaign.joined.items()]:
        lines.append(f"Spellings joined: {_some(joined)}.")
    if renamed := [f"{alias!r} as {name!r}" for alias, name in campaign.renamed.items()]:
        lines.append(f"Worker ids joined: {_some(renamed)}.")
    if table.gold is not None:
        known = counted(int((table.gold >= 0).sum()), "item")
        lines.append(f"Known answers (control tasks or --gold) for {known} inform the result.")
    if table.roster is not None:
        kinds = zip(KINDS, np.bincount(table.roster.kind))
        lines.append(f"Roster: {', '.join(counted(n, kind) for kind, n in kinds if n)}.")
        if len(idle := np.setdiff1d(np.arange(table.n_workers), table.worker)):
            lines.append(f"No label yet from {listing(table.worker_ids[idle], 6)}.")
    if table.predictions is not None:
        predicted = int(np.isfinite(table.predictions[:, 0]).sum())
        lines.append(f"Predictions for {counted(predicted, 'item')}.")
    return lines


def without_folders(lines: list[str], campaign: Campaign) -> list[str]:
    """`lines` with the exports' names alone, for a page that is forwarded."""
    for export in campaign.exports:
        lines = [line.replace(export.source, Path(export.source).name) for line in lines]
    return lines


def print_reading(campaign: Campaign) -> None:
    """The summary and the warnings, on stderr."""
    for line in reading_lines(campaign):
        notes.print(line)
    print_warnings(campaign.warnings)


def print_warnings(warnings: Iterable[str]) -> None:
    """Each warning on a line of stderr."""
    for warning in warnings:
        notes.print(f"Warning: {warning}", style="yellow")


def counts(table: LabelTable) -> dict[str, Any]:
    """The keys of `--json` that describe the labels."""
    return {
        "labels": len(table),
        "items": table.n_items,
        "workers": _active_workers(table),
        "classes": list(table.classes),
        "dropped": dict(table.dropped),
    }
