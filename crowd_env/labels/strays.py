"""Answers that are no class: a judge's error text, `N/A`, or what one worker alone gives.

They stay in the table, since only the user can be sure. They lose to any real answer.
"""

import re
from dataclasses import replace

import numpy as np

from crowd_env.core.roster import EXPERT, POOL
from crowd_env.labels.agreement import CHANCE, alpha
from crowd_env.labels.columns import listing
from crowd_env.labels.spelling import all_numbers, class_key
from crowd_env.labels.table import LabelTable

REAL, LONE, PLACEHOLDER = range(3)
FAILURE = re.compile(
    r"(?i)\b(to|not|n't|cannot) parse|\bunpars|\bpars(e|ing)[ _](error|fail)|traceback|"
    r"rate.?limit|\w(error|exception):|^\W*error(:| code)|^\W*(i.m|i am) sorry|\bas an ai\b|"
    r"^(nan|null|nat|undefined|<na>|#n/a)$|(?-i:^ERROR$)"
)
"""Text that no job has as a class."""
DOUBTFUL = re.compile(
    r"none|nil|n/?a|abstain(ed)?|no(answer|response|output)|err|[-?]+|"
    r"(api)?error.*|exception|timed?out|.*timedout.*|failed.*|invalid(output|response|answer)?|"
    r"(could(not|n't)|unableto|icannot|ican't).*|-1|-9{2,4}"
)
"""The keys of usual placeholders, which some jobs have as a class."""
AS_GOOD = 0.25  # of the other classes' agreement, which even a rare real class reaches
CLEAR = 0.75  # of an item's answers, which a real class passes somewhere
BUSY = 5  # answers, which show whether a worker gives only one class
REMEDY = "Name each real class with --class, and other answers are then left out."


def _placeholders(table: LabelTable) -> tuple[np.ndarray, np.ndarray]:
    """The classes that read like placeholders, and those of them that workers use like one.

    A real `None` or `-1` is of a kind with the other classes, and workers agree on it as on those.
    """
    keys = [class_key(name) for name in table.classes]
    failure = np.array([bool(FAILURE.search(name)) for name in table.classes])
    doubtful = np.array([bool(DOUBTFUL.fullmatch(key)) for key in keys]) & ~failure
    if "-2" in keys and "-1" in keys:  # a scale
        doubtful[keys.index("-1")] = False
    plain = ~(failure | doubtful)
    if plain.sum() < 2 or not doubtful.any():  # as with -1 and 1
        return failure, failure
    others = {key for key, is_plain in zip(keys, plain) if is_plain}
    rows = plain[table.label]
    pairs = np.unique(table.worker[rows].astype(np.int64) * len(keys) + table.label[rows])
    spread, busy = np.bincount(pairs // len(keys)), np.bincount(table.worker[rows]) >= BUSY
    are_rules = 2 * (spread[busy] == 1).sum() > busy.sum()  # each gives one class, or abstains
    needed = np.fmax(AS_GOOD * alpha(table.item[rows], table.label[rows]), CHANCE)
    stray, answers = failure.copy(), np.bincount(table.item)
    for position in np.flatnonzero(doubtful):
        fits = others <= {"0", "1", "2"} if keys[position] == "-1" else not all_numbers(others)
        given = table.label == position
        votes = np.bincount(table.item, given)
        clear = ((votes > 1) & (votes > CLEAR * answers)).any()
        stray[position] = are_rules or not (fits and clear and alpha(table.item, given) >= needed)
    return failure | doubtful, stray


def _lone(table: LabelTable, real: np.ndarray) -> np.ndarray:
    """Which `real` classes one worker alone gives, on some item against a class that others share.

    An expert's class is real, and a pool is many workers.
    """
    someone = np.zeros(table.n_classes, np.int32)
    someone[table.label] = table.worker
    shared = np.bincount(table.label, table.worker != someone[table.label], table.n_classes) > 0
    if table.roster is not None:
        shared |= np.isin(table.roster.kind[someone], (EXPERT, POOL))
    shared &= real
    if shared.sum() < 2 or shared.all():  # the only worker who tells items apart is no stray
        return np.zeros(table.n_classes, bool)
    opposed = np.bincount(table.item, shared[table.label])[table.item] > 0
    return real & ~shared & (np.bincount(table.label, opposed, table.n_classes) > 0)


def with_strays(table: LabelTable, warnings: list[str]) -> LabelTable:
    """`table` with its `stray` classes marked. A class of the gold is real."""
    if not len(table):
        return table
    unsure = np.bincount(table.label, minlength=table.n_classes) > 0
    if table.gold is not None:
        unsure[table.gold[table.gold >= 0]] = False
    named, placeholder = (found & unsure for found in _placeholders(table))
    lone = _lone(table, ~placeholder) & unsure
    never = "An item that has a real answer never gets such a label."
    if placeholder.any():
        warnings.append(
            f"The answers {listing(table.classes[placeholder], 6)} look like placeholders for no "
            f"answer ({placeholder[table.label].sum():,} in all). {never} {REMEDY}"
        )
    if (agreed := named & ~placeholder).any():
        warnings.append(
            f"{listing(table.classes[agreed], 6)} may stand for no answer, but counts as a class, "
            f"since workers agree on it. {REMEDY}"
        )
    if lone.any():
        workers = table.worker_ids[np.unique(table.worker[lone[table.label]])]
        warnings.append(
            f"The answers {listing(table.classes[lone], 6)} each come from one worker alone "
            f"({listing(workers, 6)}). {never} {REMEDY}"
        )
    stray = LONE * lone + PLACEHOLDER * placeholder
    return replace(table, stray=stray) if stray.any() else table


def set_aside(table: LabelTable) -> tuple[LabelTable, np.ndarray | None]:
    """`table` without the stray answers of items that have a better one, and, items by classes,
    the labels that an aggregator must not give. That is None where it may give any."""
    if table.stray is None:
        return table, None
    level = table.stray[table.label]
    best = np.zeros(table.n_items, np.int32)
    best[table.item] = PLACEHOLDER
    np.minimum.at(best, table.item, level)
    kept = level == best[table.item]
    barred = np.tile(table.stray > REAL, (table.n_items, 1))
    barred[table.item[kept], table.label[kept]] = False
    if table.gold is not None:
        known = np.flatnonzero(table.gold >= 0)
        barred[known, table.gold[known]] = False
    barred[barred.all(axis=1)] = False
    return table.with_rows(kept), barred
