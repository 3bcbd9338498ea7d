"""One module per format.

Each has `read(sheet, choices)`, which gives an `Export`. A platform's module adds `knows(name)`
and `recognises(sheet)`, and may have `PREFIXES` and an `unpacked(sheet, choices)` that runs before
the general rules.
"""

import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import named
from crowd_env.labels.confidence import read_confidence
from crowd_env.labels.plausibility import refuse_structures
from crowd_env.labels.readers import (
    appen,
    argilla,
    labelstudio,
    labelstudio_flat,
    long,
    mturk,
    prodigy,
    prolific,
    rules,
    toloka,
    wide,
)
from crowd_env.labels.readers.export import Choices, Export
from crowd_env.labels.records import is_json, read_records
from crowd_env.labels.sheet import Source, read_sheet, reading

PLATFORMS = (mturk, toloka, appen, prodigy, prolific, argilla, labelstudio_flat)


def read_export(source: Source, choices: Choices, worker: str = "") -> Export:
    """One file or frame, in whichever format its columns show.

    `worker` is its name as a worker, for `choices.worker_from_file`.
    """
    name = "The table" if isinstance(source, pd.DataFrame) else str(source)
    notes: list[str] = []
    with reading(source):
        sheet, reader = _recognised(source, choices)
        if hasattr(reader, "unpacked"):
            sheet, choices = reader.unpacked(sheet, choices)
        prefixes = getattr(reader, "PREFIXES", rules.Prefixes())
        sheet, choices = rules.apply(sheet, choices, prefixes, worker, notes)
        confidence = None
        taken = named([*choices.items, str(choices.label_col)], "confidence")
        if choices.confidence_col is not None or (reader is long and not taken):
            confidence = read_confidence(sheet, choices.confidence_col, notes)
        if confidence is not None:
            sheet = sheet.drop(columns=confidence.name)
        export: Export = reader.read(sheet, choices)
        refuse_structures(export.rows["label"], export.columns.get("label", str(choices.wide)))
    notes += [*export.warnings, *rules.sheet_warnings(sheet, export, prefixes)]
    columns = {**export.columns, **({"worker": "its name"} if choices.worker_from_file else {})}
    rows = export.rows
    if confidence is not None:
        rows, columns["confidence"] = rows.assign(confidence=confidence), str(confidence.name)
    if not choices.platform_gold:
        rows = rows.drop(columns="gold", errors="ignore")
    warnings = [f"{name}: {note}" for note in notes]
    return replace(export, rows=rows, columns=columns, source=name, warnings=warnings)


def _recognised(source: Source, choices: Choices) -> tuple[pd.DataFrame, ModuleType]:
    if isinstance(source, str | os.PathLike) and is_json(Path(source)):
        source = pd.DataFrame(read_records(Path(source)), dtype=object)
    if isinstance(source, pd.DataFrame) and labelstudio.recognises(source):
        return labelstudio.as_sheet(source), labelstudio

    def knows(name: str) -> bool:
        return choices.knows(name) or any(reader.knows(name) for reader in (*PLATFORMS, long))

    sheet = read_sheet(source, knows)
    if sheet.columns.empty:
        raise InputError("The table is empty. It needs the columns item, worker and label.")
    if choices.wide is not None:
        return sheet, wide
    return sheet, next((reader for reader in PLATFORMS if reader.recognises(sheet)), long)
