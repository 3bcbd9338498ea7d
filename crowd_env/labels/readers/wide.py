"""A sheet with one row for each item and one column for each annotator."""

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, listing
from crowd_env.labels.readers.export import Choices, Export, distinct


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    if choices.worker_col is not None or choices.label_col is not None:
        raise InputError(
            "--wide names the workers and labels. Leave out --worker-col, --label-col."
        )
    item = ITEM.find(sheet.columns, choices.item_col, "--item-col")
    annotators = [name for name in sheet if name != item and choices.is_annotator(name)]
    if not annotators:
        raise InputError(
            f"--wide {choices.wide!r} matches none of {listing(sheet.columns, 60)}. "
            "Give a pattern such as 'rater_*', in quotes."
        )
    codes, ids, first = distinct(sheet[item])
    rows = pd.concat([pd.DataFrame({"worker": name, "label": sheet[name]}) for name in annotators])
    return Export(
        "wide sheet",
        rows.assign(task=np.tile(codes, len(annotators))),
        sheet.drop(columns=[item, *annotators]).iloc[first].set_axis(ids),
        own_ids=True,
        columns={"item": item, "workers": listing(annotators, 30)},
    )
