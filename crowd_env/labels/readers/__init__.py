"""One module per format, each with a `read` that gives an `Export`."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.readers import appen, labelstudio, long, mturk, toloka, wide
from crowd_env.labels.readers.export import Choices, Export
from crowd_env.labels.sheet import Source, is_json, read_records, read_sheet, reading

PLATFORMS = (mturk, toloka, appen)


def read_export(source: Source, choices: Choices) -> Export:
    """One file or frame, in whichever format its columns show."""
    with reading(source):
        export = _read(source, choices)
    return replace(export, source="The table" if isinstance(source, pd.DataFrame) else str(source))


def _read(source: Source, choices: Choices) -> Export:
    if isinstance(source, str | os.PathLike) and is_json(Path(source)):
        records = read_records(Path(source))
        if labelstudio.recognises(records):
            return labelstudio.read(records, choices)
        source = pd.DataFrame(records, dtype=object)

    def knows(name: str) -> bool:
        return choices.knows(name) or any(reader.knows(name) for reader in (*PLATFORMS, long))

    sheet = read_sheet(source, knows)
    if sheet.columns.empty:
        raise InputError("The table is empty. It needs the columns item, worker and label.")
    if choices.wide is not None:
        return wide.read(sheet, choices)
    reader = next((reader for reader in PLATFORMS if reader.recognises(sheet.columns)), long)
    return reader.read(sheet, choices)
