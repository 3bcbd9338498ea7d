"""One module per format.

Each has `read(sheet, choices)`, which gives an `Export`. A platform's module adds `KNOWN`, the
names of its columns, and `recognises(sheet)`. It may have `PREFIXES`, and an `unpacked(sheet,
choices)` that runs before the general rules.
"""

import functools
import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import ITEM, LABEL, WORKER, named, offered
from crowd_env.labels.confidence import read_confidence
from crowd_env.labels.nested import single_choice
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
from crowd_env.labels.sheet import Source, read_sheets, reading

PLATFORMS = (mturk, toloka, appen, prodigy, prolific, argilla, labelstudio_flat)


def read_exports(source: Source, choices: Choices, worker: str, alone: bool) -> list[Export]:
    """One file or frame, in whichever format its columns show.

    `worker` is its name as a worker, for `choices.worker_from_file`. A workbook may then have a
    sheet for each worker, and so several exports. Unless it is read `alone`, sheets that share no
    item are one worker's batches.
    """
    name = "The table" if isinstance(source, pd.DataFrame) else str(source)
    with reading(source):
        found = _recognised(source, choices)
    if len(found) == 1:
        return [_export(*each, choices, worker, name, source) for each in found.values()]
    places = {title: f"{name}, sheet {title}" for title in found}
    exports = [_export(*found[title], choices, title, at, at) for title, at in places.items()]
    if alone or not pd.concat(export.tasks[[]] for export in exports).index.is_unique:
        return exports
    return [replace(export, rows=export.rows.assign(worker=worker)) for export in exports]


def _export(
    sheet: pd.DataFrame, reader: ModuleType, choices: Choices, worker: str, name: str, where: Source
) -> Export:
    notes: list[str] = []
    if choices.worker_from_file and (unread := sheet.attrs.get("unread")):
        notes.append(f"The sheets {offered(unread)} lack some of these columns, and are not read.")
    own_workers = choices.worker_col is None and not choices.worker_from_file
    with reading(where):
        if hasattr(reader, "unpacked"):
            sheet, choices = reader.unpacked(sheet, choices)
        prefixes = getattr(reader, "PREFIXES", rules.Prefixes())
        sheet, choices = rules.apply(sheet, choices, prefixes, worker, notes)
        if reader is long and "*" in (choices.label_col or "") and choices.label_col not in sheet:
            reader = wide
        confidence = None
        taken = named([*choices.items, str(choices.label_col)], "confidence")
        if choices.confidence_col is not None or (reader is long and not taken):
            confidence = read_confidence(sheet, choices.confidence_col, notes)
        if confidence is not None:
            sheet = sheet.drop(columns=confidence.name)
        export: Export = reader.read(sheet, choices)
        rows, has_picks = export.rows, reader not in (long, toloka)
        if has_picks or not choices.old_rules:
            rows = _single_picks(rows, has_picks)
        refuse_structures(rows["label"], export.columns.get("label", choices.wide or "A column"))
    notes += [*export.warnings, *rules.sheet_warnings(sheet, export, prefixes)]
    columns = {**export.columns, **({"worker": "its name"} if choices.worker_from_file else {})}
    if confidence is not None:
        rows, columns["confidence"] = rows.assign(confidence=confidence), str(confidence.name)
    if not choices.platform_gold:
        rows = rows.drop(columns="gold", errors="ignore")
    warnings = [f"{name}: {note}" for note in notes]
    export = replace(export, rows=rows, columns=columns, source=name, warnings=warnings)
    return export if own_workers else replace(export, persons={})


def _single_picks(rows: pd.DataFrame, has_picks: bool) -> pd.DataFrame:
    """A list of one class is that class, and a row that lists several is left out. Unless the
    format `has_picks`, lists that all have several are something else."""
    label, several = single_choice(rows["label"])
    if (is_list := several != "").any():
        if not has_picks and label[~is_list].eq("").all():
            return rows
        reason = rows.get("reason", several)
        rows = rows.assign(reason=reason.mask(reason == "", several))
    if "gold" in rows:
        gold, several = single_choice(rows["gold"])
        rows = rows.assign(gold=gold.where(several == "", ""))
    return rows.assign(label=label)


def _recognised(source: Source, choices: Choices) -> dict[str, tuple[pd.DataFrame, ModuleType]]:
    """Each table by the title of its sheet, with its reader."""
    if isinstance(source, str | os.PathLike) and is_json(Path(source)):
        source = pd.DataFrame(read_records(Path(source)), dtype=object)
    if isinstance(source, pd.DataFrame) and labelstudio.recognises(source):
        return {"": (labelstudio.as_sheet(source), labelstudio)}

    @functools.cache
    def knows(name: str) -> bool:
        usual = any(role.knows(name) for role in (choices, ITEM, WORKER, LABEL))
        return usual or any(reader.KNOWN.fullmatch(name) for reader in PLATFORMS)

    def reader(sheet: pd.DataFrame) -> ModuleType:
        if sheet.columns.empty:
            raise InputError("The table is empty. It needs the columns item, worker and label.")
        if choices.wide or choices.counts:
            return wide
        return next((reader for reader in PLATFORMS if reader.recognises(sheet)), long)

    # A form may put one question about every item, and so give its columns one name.
    sheets = read_sheets(source, knows, repeats="*" in (choices.label_col or ""))
    if len(sheets) > 1 and not choices.worker_from_file:
        raise InputError(
            f"The sheets {offered(sheets)} could each be the table. If each is one worker's, give "
            "--worker-from-file. Or save each as its own file."
        )
    return {title: (sheet, reader(sheet)) for title, sheet in sheets.items()}
