"""Label Studio: the CSV, TSV and JSON-MIN exports, with a row for each annotation.

Inputs and questions lie side by side, with nothing to mark which is which.
"""

import re
from dataclasses import replace

import pandas as pd

from crowd_env.labels.columns import ITEM, chosen, name_key, named, offered
from crowd_env.labels.nested import canonical, choice_text, parsed
from crowd_env.labels.readers import export, labelstudio
from crowd_env.labels.readers.export import FILE_NAME, Choices, Export, cells

OWN = re.compile("id|annotator|annotationid|createdat|updatedat|leadtime|agreement|history")
TEMPLATE_QUESTIONS = ("choice", "label", "rating")
RESULT = r'\[?\{"(?:choices|taxonomy|rating|selected)":'
KNOWN = re.compile(r"(?i)annotation[ _-]?id|lead[ _-]?time")


def _own_ids(columns: pd.Index) -> list[str]:
    """Inputs whose names say that they are ids."""
    return [name for name in columns if name_key(name) in " ".join(ITEM.tiers[:2]).split()]


def recognises(sheet: pd.DataFrame) -> bool:
    keys = set(map(name_key, sheet.columns))
    return {"id", "annotator"} <= keys and (
        "leadtime" in keys
        or ({"annotationid", "createdat", "updatedat"} <= keys and not _own_ids(sheet.columns))
        or any(sheet[name].head(100).str.match(RESULT).any() for name in sheet)
    )


def _cell(text: str) -> str:
    """The picked options, where a cell has a result's value as JSON."""
    value = parsed(text)
    values = value if isinstance(value, list) else [value]
    if all(isinstance(v, dict) and v.keys() & labelstudio.KINDS.values() for v in values):
        return choice_text([pick for v in values for pick in labelstudio.picks(v)])
    return text


def _questions(sheet: pd.DataFrame, others: list[str], task: str) -> list[str]:
    """The columns that may hold classes: those with results or with few values that vary within
    a task, or else any with few values or the name of a template's question."""
    filled = {name: sheet[name][sheet[name] != ""] for name in others}
    few = [n for n, values in filled.items() if 1 < values.nunique() <= len(values) / 2]
    rare = [name for name in few if filled[name].nunique() <= sheet[task].nunique() / 2]
    results = [name for name in others if filled[name].str.match(RESULT).any()]
    fixed = export.steady(sheet[others], sheet[task])
    varying = [name for name in others if name not in fixed]
    return (
        [name for name in others if name in results or (name in few and name in varying)]
        or [n for n in others if n in varying or n.lower() in TEMPLATE_QUESTIONS or n in rare]
        or others
    )


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    task, worker = (chosen(sheet.columns, name, "--item-col") for name in ("id", "annotator"))
    others = [name for name in sheet if not OWN.fullmatch(name_key(name)) and name != FILE_NAME]
    fixed = export.steady(sheet[others], sheet[task])
    ours = "item" in others and sheet["item"].ne("").all()  # our upload has a task for each label
    asked = _questions(sheet, [name for name in others if name != "item"], "item" if ours else task)
    usual = [name for name in asked if name.lower() in TEMPLATE_QUESTIONS]
    column = export.question(sheet, usual or asked, choices.label_col, "")
    unread = [name for name in asked if name != column] if choices.label_col is None else []
    label = sheet[column].map({text: _cell(text) for text in sheet[column].unique()}).astype("str")
    inputs = [n for n in fixed if n != column and not sheet[n].str.match(RESULT).any()]
    ids = [n for n in _own_ids(pd.Index(inputs)) if export.identifies(sheet[inputs], sheet[n])]
    if not choices.items and len(ids) == 1 and not named(inputs, "item"):
        choices = replace(choices, item_col=ids[0])
    if "separator" in sheet.attrs and not choices.old_rules:  # where a list is text like any other
        sheet = sheet.assign(**{name: canonical(sheet[name]) for name in inputs})
    rows = {"answer": cells(sheet, "annotation_id"), "version": cells(sheet, "updated_at")}
    found = export.platform_export(
        "Label Studio",
        sheet,
        choices,
        {"label": label, **rows},
        inputs={name: name for name in inputs},
        task=task,
        worker=worker,
        label=column,
    )
    note = f"{column!r} is read as the answer. For {offered(unread)}, give --label-col."
    return replace(found, warnings=[note] if unread else [])
