"""Prolific: the report of a Task Builder batch.

It has a row for each data point and question, with numbered pairs of columns for who answered and
what they said.
"""

import re
from dataclasses import replace

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import chosen, name_key, named, offered
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import FILE_NAME, Choices, Export, cells

OWN = ("datapointid", "taskgroupid", "taskid", "tasktype", "taskquestion", "batchid")
SLOT = re.compile(r"(?i)(annotator[ _]?)[\d*]+([ _].+)")
REASON = "_reason"
KNOWN = re.compile(r"(?i)(data[ _]?point|task[ _]?group)[ _]?id|annotator[ _]?[\d*]+[ _].+")


def _pattern(sheet: pd.DataFrame, field: str) -> str | None:
    column = named(sheet.columns, f"Annotator1_{field}")
    return None if column is None else column.replace("1", "*")


def recognises(sheet: pd.DataFrame) -> bool:
    return bool(_pattern(sheet, "ID") and _pattern(sheet, "Response"))


def unpacked(sheet: pd.DataFrame, choices: Choices) -> tuple[pd.DataFrame, Choices]:
    """Name the pairs of columns, and mark the rows of other questions than the chosen one."""
    label = choices.label_col
    is_column = label is not None and bool(named(sheet.columns, label) or SLOT.fullmatch(label))
    reason = pd.Series("", sheet.index, dtype="str")
    column = named(sheet.columns, "Task_Question") or named(sheet.columns, "Question")
    points = [named(sheet.columns, name) for name in choices.items or ["DataPoint_ID"]]
    if column and all(points):
        questions = sheet[column].str.strip()
        if label is not None and not is_column:
            reason[questions != chosen(questions.unique(), label, "--label-col")] = "other_question"
        elif not export.steady(sheet[[column]], export.item_ids(sheet[points])):
            closed = questions[~cells(sheet, "Task_Type").str.startswith("free")].unique()
            if len(closed) != 1:
                raise InputError(
                    f"The report has several questions: {offered(questions.unique())}. Choose one "
                    f"with --label-col, or give {column!r} as a further --item-col."
                )
            reason[questions != closed[0]] = "other_question"
    elif label is not None and not is_column:
        chosen(sheet.columns, label, "--label-col")
    label = label if is_column else _pattern(sheet, "Response")
    worker = choices.worker_col or re.sub(r"(?i)response$", "ID", str(label))
    return sheet.assign(**{REASON: reason}), replace(choices, worker_col=worker, label_col=label)


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    column = chosen(sheet.columns, str(choices.label_col), "--label-col")
    task = named(sheet.columns, "DataPoint_ID")
    inputs = [
        name
        for name in sheet.columns.drop([REASON, FILE_NAME, column], errors="ignore")
        if name_key(name) not in OWN and not SLOT.fullmatch(name)
    ]
    if task:
        inputs = export.steady(sheet[inputs], sheet[task])
    return export.platform_export(
        "Prolific",
        sheet,
        choices,
        {"label": sheet[column].where(sheet[REASON] == "", ""), "reason": sheet[REASON]},
        inputs={name: name for name in inputs},
        task=task,
        worker=None,
        label=column,
        batch=export.one_upload(sheet[task]) if task else None,
    )
