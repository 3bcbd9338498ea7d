"""`crowd speed`, and the time of whole commands. Run these on an idle machine, under Linux."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from docs.tables.common import SEED, command, table

COMMANDS = [
    "bench",
    "bench --env CrowdMarket-v0 --policy cascade --policy voi",
    "suite --quick --jobs 1 -o RUN",
    "oneshot --tasks 1000000 --degree 10 --aggregator low-rank",
    "aggregate million.csv -o labels.csv",
    "next million.csv --count 50000 -o batch.csv",
    "plan pilot.csv --n-items 20000",
]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"


def ratios() -> str:
    rows = [
        [
            row["name"],
            row["baseline"],
            f"{_rounded(row['rate'])} {row['unit']}",
            _rounded(row["ratio"]),
        ]
        for row in command("speed")["measurements"]
        if row["ratio"]
    ]
    return table(["Work", "Baseline", "A CPU second", "Ratio"], rows, words=2)


def _labels(n_items: int, n_workers: int, path: Path) -> None:
    """Three classes, and five labels an item."""
    rng = np.random.default_rng(SEED)
    item = np.repeat(np.arange(n_items), 5)
    worker = (rng.integers(n_workers, size=n_items)[:, None] + np.arange(5)).ravel() % n_workers
    knows = rng.random(len(item)) < rng.beta(3, 2, n_workers)[worker]
    label = np.where(knows, rng.integers(3, size=n_items)[item], rng.integers(3, size=len(item)))
    pd.DataFrame({"item": item, "worker": worker, "label": label}).to_csv(path, index=False)


def _usage(line: str, folder: Path, cache: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    arguments = [sys.executable, "-m", "crowd_lab", *line.split()]
    environment = os.environ | {"CROWD_CACHE": str(cache)}
    process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"crowd {line} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def commands() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _labels(200_000, 2000, folder / "million.csv")
        _labels(200, 6, folder / "pilot.csv")
        for n, line in enumerate(COMMANDS):
            (first, _), (later, memory) = (
                _usage(line.replace("RUN", run), folder, folder / f"cache{n}") for run in "ab"
            )
            rows.append([f"`crowd {line}`", f"{later:.1f} s", f"{first:.0f} s", f"{memory:.0f} MB"])
    return table(["Command", "CPU time", "With an empty cache", "Memory"], rows)
