"""A plain table with one row for each answer."""

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, LABEL, WORKER, listing
from crowd_env.labels.readers.export import Choices, Export, distinct, steady
from crowd_env.labels.sheet import TRUNCATED


def knows(name: str) -> bool:
    return ITEM.knows(name) or WORKER.knows(name) or LABEL.knows(name)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    if choices.worker_col is None and not WORKER.candidates(sheet.columns):
        raise InputError(
            f"There is no 'worker' column among {listing(sheet.columns, 60)}. Name it with "
            "--worker-col, or give --wide GLOB if each annotator has a column."
        )
    item = ITEM.find(sheet.columns, choices.item_col, "--item-col")
    worker = WORKER.find(sheet.columns, choices.worker_col, "--worker-col")
    label = LABEL.find(sheet.columns, choices.label_col, "--label-col")
    if len({item, worker, label}) < 3:
        raise InputError(
            f"The item, the worker and the label would be {listing([item, worker, label])}. Name "
            "three different columns with --item-col, --worker-col and --label-col."
        )
    if sheet.attrs.get("open_end") and label == sheet.columns[-1] and len(sheet):
        _check_last_label(sheet[label])
    codes, ids, first = distinct(sheet[item])
    others = sheet.drop(columns=[item, worker, label])
    return Export(
        "long table",
        pd.DataFrame({"task": codes, "worker": sheet[worker], "label": sheet[label]}, copy=False),
        others[steady(others, sheet[item])].iloc[first].set_axis(ids),
        own_ids=True,
        columns={"item": item, "worker": worker, "label": label},
    )


def _check_last_label(labels: pd.Series) -> None:
    """Refuse a file that stops, with no line break, in the middle of a class's name."""
    last, before = labels.iloc[-1], labels.iloc[:-1].unique()
    whole = [name for name in before if name.startswith(last) and name.strip() != last]
    if last and whole and last not in before and not last.isdigit():
        cause = f"it ends in {last!r}, the start of {whole[0]!r}"
        raise InputError(f"{TRUNCATED.format(cause)} If it is whole, end it with a line break.")
