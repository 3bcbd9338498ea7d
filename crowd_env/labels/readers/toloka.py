"""Toloka: the TSV file of a pool's assignments."""

import re

import pandas as pd

from crowd_env.labels.columns import named
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import Choices, Export, cells, prefixed
from crowd_env.labels.readers.rules import Prefixes

PREFIXES = Prefixes("INPUT:", "OUTPUT:")
KNOWN = re.compile(r"(?is)(input|output|golden|assignment):.*")


def recognises(sheet: pd.DataFrame) -> bool:
    return any(name.lower().startswith(("output:", "assignment:")) for name in sheet)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    outputs = prefixed(sheet.columns, "output:")
    label = export.question(sheet, list(outputs), choices.label_col, "OUTPUT:")
    rows = export.review(cells(sheet, "ASSIGNMENT:status"))
    rows["answer"] = cells(sheet, "ASSIGNMENT:assignment_id")
    if gold := named(sheet.columns, f"GOLDEN:{outputs.get(label)}"):
        rows["gold"] = sheet[gold]
    return export.platform_export(
        "Toloka",
        sheet,
        choices,
        rows,
        inputs=prefixed(sheet.columns, "input:"),
        task=named(sheet.columns, "ASSIGNMENT:task_id"),
        worker=named(sheet.columns, "ASSIGNMENT:worker_id"),
        label=label,
    )
