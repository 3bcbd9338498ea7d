"""Public data sets, and folders laid out like them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from crowd_env.labels.table import LabelTable, index_ids


def load_dataset(name: str | os.PathLike[str]) -> LabelTable:
    """The labels of a catalogue set, or of a folder with `label.csv` and `truth.csv`."""
    folder = Path(name) if Path(name).is_dir() else Path(os.environ["CROWD_DATA"], name)
    rows = pd.read_csv(folder / "label.csv", dtype=str)
    (item, items), (worker, workers), (label, classes) = (
        index_ids(rows[column]) for column in ("item", "worker", "label")
    )
    known = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["truth"]
    truth = pd.Index(classes).get_indexer(known.reindex(items)).astype(np.int32)
    features = None
    if (folder / "features.csv").exists():
        sheet = pd.read_csv(folder / "features.csv", dtype={"item": str}).set_index("item")
        features = sheet.loc[items].to_numpy(float)
    return LabelTable(item, worker, label, items, workers, classes, truth=truth, features=features)
