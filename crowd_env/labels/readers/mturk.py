"""Amazon Mechanical Turk: the batch results file."""

import json
import re
from collections import defaultdict

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import name_key, named
from crowd_env.labels.nested import SEVERAL
from crowd_env.labels.patterns import ticked
from crowd_env.labels.readers import export
from crowd_env.labels.readers.export import Choices, Export, cells, prefixed
from crowd_env.labels.readers.rules import Prefixes
from crowd_env.labels.sheet import as_text

PREFIXES = Prefixes("Input.", "Answer.")
EMOJI = re.compile(r"&#(6[6-9]\d{3}|[7-9]\d{4}|[1-9]\d{5});")  # as an upload has to spell them
KNOWN = re.compile(r"(?is)(input\.|answer\.|assignment[ _]?status).*")


def recognises(sheet: pd.DataFrame) -> bool:
    keys = set(map(name_key, sheet.columns))
    return {"hitid", "assignmentstatus"} <= keys or (
        "workerid" in keys and any(key.startswith("answer.") for key in keys)
    )


def unpacked(sheet: pd.DataFrame, choices: Choices) -> tuple[pd.DataFrame, Choices]:
    """`sheet` with one column for each question, and its inputs as they were before the upload."""
    sheet = _task_answers(sheet).copy()
    for name in prefixed(sheet.columns, "input."):
        if sheet[name].str.contains("&#", regex=False).any():
            sheet[name] = sheet[name].str.replace(EMOJI, lambda m: chr(int(m[1])), regex=True)
    groups = _button_groups(sheet)
    questions = {
        name: ticked(sheet[[column for column, _ in group]], [option for _, option in group])
        for name, group in groups.items()
    }
    buttons = {column for group in groups.values() for column, _ in group}
    asked = choices.label_col and [choices.label_col, f"Answer.{choices.label_col}"]
    buttons -= {named(buttons, name) or "" for name in asked or []}
    answers = pd.DataFrame(questions, sheet.index, dtype="str")
    return pd.concat([sheet.drop(columns=list(buttons)), answers], axis=1), choices


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    answers = list(prefixed(sheet.columns, "answer."))
    column = export.question(sheet, answers, choices.label_col, "Answer.")
    several = export.joined(sheet[column], "|")

    # A reason in the Reject column is a rejection that has yet to be uploaded.
    status = cells(sheet, "AssignmentStatus")
    status = status.mask(cells(sheet, "Reject").ne("") & status.ne("approved"), "rejected")
    rows = {"answer": cells(sheet, "AssignmentId"), **export.review(status)}
    rows["reason"] = rows["reason"].mask(several & rows["reason"].eq(""), SEVERAL)
    return export.platform_export(
        "MTurk",
        sheet,
        choices,
        rows,
        inputs=prefixed(sheet.columns, "input."),
        task=named(sheet.columns, "HITId"),
        worker=named(sheet.columns, "WorkerId"),
        label=column,
        batch=cells(sheet, "RequesterAnnotation"),
    )


def _task_answers(sheet: pd.DataFrame) -> pd.DataFrame:
    """`sheet` with a column for each field of the JSON in `Answer.taskAnswers`."""
    packed = named(sheet.columns, "Answer.taskAnswers")
    if packed is None or sheet.empty:
        return sheet
    forms = []
    for row, text in sheet[packed].items():
        try:
            forms.append(dict(json.loads(text or "[{}]")[0]))
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"Row {row} of {packed} is damaged. Download the file again."
            ) from None
    fields = pd.json_normalize(forms).apply(as_text).add_prefix("Answer.").set_axis(sheet.index)
    return sheet.drop(columns=packed).assign(**fields)


def _button_groups(sheet: pd.DataFrame) -> dict[str, list[tuple[str, str]]]:
    """Questions spread over true/false columns, each with its columns and their options.

    Buttons come as `Answer.question.option`, or as `Answer.option.on` or `Answer.option.option`.
    """
    groups = defaultdict(list)
    for column, rest in prefixed(sheet.columns, "answer.").items():
        head, _, tail = rest.partition(".")
        if tail and cells(sheet, column).isin(["true", "false", ""]).all():
            groups[f"Answer.{head}"].append((column, tail))
    for name, group in list(groups.items()):
        option = name.removeprefix("Answer.")
        if len(group) == 1 and group[0][1].lower() in ("on", option.lower()):
            groups["Answer.*.on"].append((group[0][0], option))
    return {name: group for name, group in groups.items() if len(group) > 1 and name not in sheet}
