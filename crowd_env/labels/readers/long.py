"""A plain table with one row for each answer."""

import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import LABEL, QUESTION, WORKER, listing, named, offered
from crowd_env.labels.delimited import TRUNCATED
from crowd_env.labels.header import TOP_ROWS
from crowd_env.labels.items import ROW_NUMBER, item_columns, item_ids, own_id_column
from crowd_env.labels.readers.export import FILE_NAME, Choices, Export, distinct, steady
from crowd_env.labels.spelling import all_numbers, class_key

PLATFORM = "long table"


def read(sheet: pd.DataFrame, choices: Choices) -> Export:
    if choices.worker_col is None and not WORKER.candidates(sheet.columns):
        raise InputError(
            f"There is no 'worker' column among {offered(sheet.columns)}. Name it with "
            "--worker-col, or give --wide GLOB if each annotator has a column, --counts GLOB if "
            "each class has, or --worker-from-file if each has a file or sheet. If each item has a "
            "column, give --worker-col and a pattern in --label-col. A dotted path names a nested "
            "field, and NAME.* a list of votes."
        )
    choice, asked, elsewhere = _one_question(sheet, choices.label_col)
    worker = WORKER.find(sheet.columns, choices.worker_col, "--worker-col")
    if choice is None and not LABEL.candidates(sheet.columns):
        raise InputError(
            f"There is no 'label' column among {offered(sheet.columns)}. Name it with --label-col, "
            "or give that a pattern with a * if each class or each item has a column."
        )
    label = LABEL.find(sheet.columns, choice, "--label-col")
    if choices.worker_from_file and not choices.items:
        items = own_id_column(sheet.drop(columns=[worker, label, *asked]))
    else:
        items = item_columns(sheet.columns.drop([] if choices.items else asked), choices.items)
    if worker == label or {worker, label} & set(items):
        raise InputError(
            f"The item, the worker and the label would be {listing([*items, worker, label])}. Name "
            "three different columns with --item-col, --worker-col and --label-col."
        )
    _refuse_lists(sheet[worker].head(TOP_ROWS), sheet[label].head(TOP_ROWS))
    if sheet.attrs.get("open_end") and label == sheet.columns[-1] and len(sheet):
        _check_last_label(sheet[label])
    item = item_ids(sheet[items])
    codes, ids, first = distinct(item)
    others = sheet.drop(columns=[worker, label, *(items if len(items) == 1 else [])])
    inputs = steady(others, item)
    rows = pd.DataFrame({"task": codes, "worker": sheet[worker], "label": sheet[label]}, copy=False)
    notes = []
    if elsewhere is None and not choices.old_rules:
        notes = _check_questions(sheet, others.columns.drop(inputs), rows, items, label)
    elif elsewhere is not None:
        rows["reason"] = elsewhere.map({True: "other_question", False: ""})
        rows["label"] = rows["label"].mask(elsewhere, "")
    return Export(
        PLATFORM,
        rows,
        others[[name for name in inputs if name != FILE_NAME]].iloc[first].set_axis(ids),
        own_ids=True,
        columns={"item": " + ".join(items) or ROW_NUMBER, "worker": worker, "label": label},
        warnings=notes,
    )


def _one_question(
    sheet: pd.DataFrame, choice: str | None
) -> tuple[str | None, list[str], pd.Series | None]:
    """Where the user chose `QUESTION` or `COLUMN:QUESTION`: the column of answers that they named,
    the column of questions, and the rows of other questions."""
    if choice is None or named(sheet.columns, choice):
        return choice, [], None
    head, _, tail = choice.partition(":")
    label, wanted = (head, tail) if named(sheet.columns, head) else (None, choice)
    for column in filter(QUESTION.knows, sheet.columns):
        questions = sheet[column].str.strip()
        if found := named(questions.unique(), wanted):
            return label, [column], questions != found
    return choice, [], None


def _check_questions(
    sheet: pd.DataFrame, varying: pd.Index, rows: pd.DataFrame, items: list[str], label: str
) -> list[str]:
    """Refuse to read a worker's answers to several questions as repeats. Warn of others' answers.

    `varying` has the columns that differ within an item. A column called `question` may also have
    been taken for the item. Then the item is one of those, with more values, but not as a time has.
    """
    found = [(items, name) for name in varying if QUESTION.knows(name)]
    if len(items) == 1 and QUESTION.knows(items[0]):
        few, many = sheet[items[0]].nunique(), len(sheet) / 2
        found += [([name], items[0]) for name in varying if few < sheet[name].nunique() <= many]
    notes = []
    repeats = rows[["task", "worker"]].duplicated().sum() if found else 0
    for item, name in found:
        questions = sheet[name][sheet[name] != ""].str.strip().unique()
        one = questions[0] if LABEL.knows(label) else f"{label}:{questions[0]}"
        flags = " ".join(f"--item-col {part!r}" for part in item)
        message = (
            f"The table has several questions under {name!r}: {listing(questions, 6)}. Choose one "
            f"with {flags} --label-col {one!r}, or make it part of the item with {flags} "
            f"--item-col {name!r}."
        )
        if 2 * sheet[[*item, name]].assign(_by=rows["worker"]).duplicated().sum() < repeats:
            raise InputError(message)
        if item == items and 1 < len(questions) <= rows["task"].max():
            notes.append(message)
    return notes


def _refuse_lists(workers: pd.Series, labels: pd.Series) -> None:
    """Refuse cells that list several workers and as many answers."""
    commas = workers.str.count("[,;|]")
    if commas.any() and "*" not in str(labels.name) and commas.equals(labels.str.count("[,;|]")):
        who, what = (f"{cells.name}.*" for cells in (workers, labels))
        raise InputError(
            f"Row {commas.idxmax()} lists several workers and as many answers. To pair them, give "
            f"--worker-col {who!r} with --label-col {what!r}."
        )


def _check_last_label(labels: pd.Series) -> None:
    """Refuse a file that stops, with no line break, in the middle of a class's name."""
    last, before = labels.iloc[-1], labels.iloc[:-1].unique()
    whole = [
        name for name in before if name.startswith(last) and class_key(name) != class_key(last)
    ]
    if last and whole and last not in before and not all_numbers([last]):
        cause = f"it ends in {last!r}, the start of {whole[0]!r}"
        raise InputError(f"{TRUNCATED.format(cause)} If it is whole, end it with a line break.")
