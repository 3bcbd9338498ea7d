"""Appen (once Figure Eight, and CrowdFlower): the full report.

Its own columns start with an underscore. Inputs and answers have no prefix, but each question
comes with a `_gold` column.
"""

import re

import pandas as pd

from crowd_env.labels.columns import named
from crowd_env.labels.nested import SEVERAL
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import Choices, Export, cells

TRUE = ("true", "1")
KNOWN = re.compile(r"(?i)_(unit_id|worker_id|tainted|golden|trust)")


def recognises(sheet: pd.DataFrame) -> bool:
    return any(name.lower().replace(" ", "_") == "_unit_id" for name in sheet)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    own = sheet[[name for name in sheet if name.startswith("_")]]
    unit = str(named(own.columns, "_unit_id"))
    others = [n for n in sheet if n not in own and not re.search(r"(?i)_gold(_reason)?$", n)]
    golds = {name: gold for name in others if (gold := named(sheet.columns, f"{name}_gold"))}
    fixed = export.steady(sheet[others], sheet[unit])
    asked = [name for name in others if name in golds or name not in fixed]
    label = export.question(sheet, asked or others, choices.label_col, "")

    tainted = cells(own, "_tainted").isin(TRUE)
    reason = export.joined(sheet[label], "\n").map({True: SEVERAL, False: ""})
    rows = {
        "answer": cells(own, "_id"),
        "reason": reason.mask(tainted, "tainted"),
        "version": tainted.astype("str"),
    }
    if label in golds:
        gold = sheet[golds[label]]
        # A test question may accept several answers, one a line. Then none is the answer.
        retired = cells(own, "_golden").isin(("false", "0"))
        rows["gold"] = gold.mask(retired | gold.str.strip().str.contains("\n"), "")
    return export.platform_export(
        "Appen",
        sheet,
        choices,
        rows,
        inputs={name: name for name in fixed if name not in asked and name != label},
        task=unit,
        worker=named(own.columns, "_worker_id"),
        label=label,
    )
