"""The check on every result, whatever the reader: are these classes, given by several workers?"""

import difflib

import numpy as np
import pandas as pd

from crowd_env.core.roster import POOL
from crowd_env.errors import InputError
from crowd_env.labels.agreement import CHANCE, alpha
from crowd_env.labels.columns import listing, offered
from crowd_env.labels.nested import fields, is_structure
from crowd_env.labels.spelling import class_key, id_warnings
from crowd_env.labels.table import LabelTable

FREE_TEXT = 0.5  # classes for each label, above which the labels look like free text
FEW_LABELS = 10  # fewer may all differ by chance


def refuse_structures(labels: pd.Series, column: str) -> None:
    """Refuse lists and objects as classes, and offer the paths of their fields."""
    distinct = pd.Series(labels.unique(), name=column, dtype="str")
    found = distinct[distinct.str.match(r"\s*[\[{]")]
    if (example := next(filter(is_structure, found), None)) is not None:
        paths = fields(found[:20]).columns
        fix = f"Name one field with --label-col, such as {offered(paths[:8])}"
        raise InputError(
            f"{column!r} holds JSON structures, such as {listing([example])}, which are no "
            f"classes. {fix if len(paths) else 'Name another column with --label-col'}. A * in "
            "place of a position reads a whole list."
        )


def table_warnings(table: LabelTable) -> list[str]:
    """Signs that the wrong columns were read, or that one thing has two spellings."""
    found = id_warnings("item", table.item_ids) + id_warnings("worker", table.worker_ids)
    if not len(table):
        return found
    by_item, by_worker = np.bincount(table.item), np.bincount(table.worker)
    pooled = table.roster is not None and table.roster.kind[by_worker.argmax()] == POOL
    if by_worker.max() == len(table) and not pooled:
        found.append(
            f"All labels are from one worker, {table.worker_ids[table.worker[0]]!r}. If each file "
            "is one worker's, give --worker-from-file. Or name the column with --worker-col."
        )
    if by_item.max() == len(table):
        found.append(
            f"All labels are on one item, {listing([table.item_ids[table.item[0]]])}. "
            "Name the column of item ids with --item-col."
        )
    elif by_item.max() == 1:
        found.append(
            "No item has two labels, so no answer can be checked against another. If some should "
            "have, name the column that identifies an item with --item-col."
        )
    used = np.count_nonzero(np.bincount(table.label))
    if len(table) >= FEW_LABELS and used > FREE_TEXT * len(table):
        found.append(
            f"The {len(table):,} labels have {used:,} different values, as free text or ids would. "
            "Name the column of classes with --label-col."
        )
    elif len(table) >= FEW_LABELS and used == 1:
        found.append(
            f"Every label is {listing([table.classes[table.label[0]]])}. If that is a status, "
            "name the column of classes with --label-col."
        )
    else:
        found += _chance_agreement(table, by_item)
    return found + _unused_gold(table) + _misspelt_workers(table)


def _chance_agreement(table: LabelTable, by_item: np.ndarray) -> list[str]:
    """Answers that do not depend on their item were most likely read the wrong way round."""
    pairable = by_item[by_item > 1].sum()
    if pairable < FEW_LABELS or not (agreement := alpha(table.item, table.label)) <= CHANCE:
        return []
    return [
        f"Workers agree no more than by chance (alpha is {agreement:z.2f}), so the labels say "
        "little. Check that items and workers are not swapped (a row for each worker takes "
        "--worker-col, and a pattern in --label-col), and that the cells are not vote counts "
        "(--counts) or one-hot classes (a pattern in --label-col)."
    ]


def _unused_gold(table: LabelTable) -> list[str]:
    if table.gold is None:
        return []
    used = table.classes[np.unique(table.label)].tolist()
    found = []
    for name in table.classes[np.setdiff1d(table.gold[table.gold >= 0], table.label)][:5]:
        near = difflib.get_close_matches(name, used, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"They chose {listing(used, 8)}."
        found.append(f"The known answer {name!r} is a class that no worker ever chose. {hint}")
    return found


def _misspelt_workers(table: LabelTable) -> list[str]:
    active = np.bincount(table.worker, minlength=table.n_workers) > 0
    if active.all():
        return []
    spellings = {class_key(name): name for name in table.worker_ids[active]}
    return [
        f"The roster's {name!r} gave no label, but {spellings[class_key(name)]!r} did. "
        "If they are one worker, spell them the same."
        for name in table.worker_ids[~active]
        if class_key(name) in spellings
    ]


def outvoted_gold(table: LabelTable, gold: np.ndarray) -> np.ndarray:
    """The items on which some class has two votes or more, and more than the known answer."""
    known = gold[table.item] >= 0
    item, label = table.item[known].astype(np.int64), table.label[known]
    cells, votes = np.unique(item * table.n_classes + label, return_counts=True)
    support = np.bincount(item[label == gold[item]], minlength=table.n_items)
    items = cells // max(table.n_classes, 1)
    return np.unique(items[votes > np.maximum(support[items], 1)])
