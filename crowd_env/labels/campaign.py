"""Several exports as one label table, with an account of every row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import listing, offered
from crowd_env.labels.frames import check_sizes
from crowd_env.labels.identity import comparable, item_inputs, item_names
from crowd_env.labels.known import with_answers
from crowd_env.labels.plausibility import outvoted_gold
from crowd_env.labels.readers import long
from crowd_env.labels.readers.export import Export, distinct
from crowd_env.labels.spelling import EMPTY, OTHER, index_classes
from crowd_env.labels.table import LabelTable, index_ids, sort_ids

OTHER_ANSWER = "other_answer"


@dataclass(frozen=True)
class Campaign:
    """All that the files say."""

    table: LabelTable
    """It includes the items that have no usable label yet."""
    bought: np.ndarray
    """Labels per item, with those of excluded workers."""
    exports: Sequence[Export] = ()
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each row of the exports: `item` as a position or -1, `worker`, the `label` as spelt, the
    `reason` why it is left out, if any, the platform's id of the `answer`, and `confidence`."""
    warnings: list[str] = field(default_factory=list)
    joined: Mapping[str, list[str]] = field(default_factory=dict)
    """The other spellings of each class."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The roster's worker for each of a platform's ids."""

    def labelled(self, unanswered: bool = False) -> LabelTable:
        """The table of the items that have a label, or if `unanswered` a prediction or gold."""
        table = self.table
        kept = table.answer_counts() > 0
        if unanswered and table.predictions is not None:
            kept |= np.isfinite(table.predictions[:, 0])
        if unanswered and table.gold is not None:
            kept |= table.gold >= 0
        if not kept.any() and not self.exports:
            raise InputError("The job has no label yet. Give it answers with crowd add.")
        if not kept.any():
            fix = self.unused_classes() or "Give a file with at least one usable label."
            raise InputError(f"The table is empty: {self.account()}. {fix}")
        return table if kept.all() else table.with_items(np.flatnonzero(kept))

    def unused_classes(self) -> str:
        """Names the declared classes that no answer has, once there are answers."""
        table, others = self.table, self.table.dropped.get(OTHER_ANSWER)
        unused = np.delete(table.classes, table.label)
        if not len(unused) or not (len(table) or others):
            return ""
        message = f"No answer has the class {listing(unused, 6)}, which --class names."
        if others:
            left_out = self.rows["label"][self.rows["reason"] == OTHER_ANSWER].value_counts().index
            message += f" The answers that are left out are {listing(left_out, 6)}."
        return message

    def account(self) -> str:
        """How many rows were used, and why the others were not."""
        used, dropped = len(self.table), self.table.dropped
        reasons = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in dropped.items())
        total = f"{used:,} of {used + sum(dropped.values()):,} rows used"
        return f"{total} (dropped: {reasons})" if dropped else total


class _Sieve:
    """Leaves rows out, each for the first reason that applies."""

    def __init__(self, size: int) -> None:
        self.kept = np.ones(size, bool)
        self.dropped: dict[str, int] = {}
        self.reason = np.zeros(size, np.int32)  # from 1, in the order of `dropped`

    def drop(self, reason: str, rows: np.ndarray | pd.Series) -> None:
        leaving = self.kept & np.asarray(rows)
        if leaving.any():
            self.dropped[reason] = self.dropped.get(reason, 0) + int(leaving.sum())
            self.reason[leaving] = list(self.dropped).index(reason) + 1
            self.kept &= ~leaving


def combine(
    exports: Sequence[Export],
    excluded: Sequence[str],
    pools: Sequence[str],
    declared: Sequence[str] | None,
    old_rules: bool,
) -> Campaign:
    """The campaign of these exports, without the labels of the `excluded` workers.

    A worker's last answer to an item counts, but every answer of the `pools` does. Where classes
    are `declared`, any other answer is left out.
    """
    warnings = [warning for export in exports for warning in export.warnings]
    names = item_names(exports if old_rules else comparable(exports), warnings)
    are_distinct = len(exports) == 1 and exports[0].own_ids
    codes, item_ids = (sort_ids if are_distinct else index_ids)(names[0].append(names[1:]))
    items = np.split(codes, np.cumsum([len(part) for part in names])[:-1])
    item = np.concatenate([found[e.rows["task"].to_numpy()] for e, found in zip(exports, items)])
    rows = pd.concat([e.rows.drop(columns="task") for e in exports], ignore_index=True)
    rows = rows.fillna({name: "" for name in rows if name != "confidence"})
    worker, spellings, _ = distinct(rows["worker"])
    moved, worker_ids = sort_ids(spellings)
    worker = moved[worker]
    label, classes, joined = index_classes(rows["label"], declared, not old_rules)
    pair = item.astype(np.int64) * len(worker_ids) + worker

    sieve = _Sieve(len(rows))
    if "answer" in rows:
        sieve.drop("repeated", _older_copies(rows, pair))
    if "reason" in rows:
        for reason in sorted(set(rows["reason"].unique()) - {""}):
            sieve.drop(reason, rows["reason"] == reason)
    sieve.drop("empty", label == EMPTY)
    real = item_ids != ""
    sieve.drop("no_item", _among(item, ~real))
    sieve.drop("no_worker", _among(worker, worker_ids == ""))
    single = sieve.kept & ~_among(worker, pd.Index(worker_ids).isin(pools))
    usable = label != OTHER  # a retry that failed does not undo an answer
    sieve.drop("repeated", _earlier_answers(pair, label, single & usable, warnings))
    bought = np.bincount(item[sieve.kept], minlength=len(item_ids))
    if strangers := sorted(set(excluded) - set(worker_ids)):
        raise InputError(
            f"There is no worker {listing(strangers)} to exclude. "
            f"The workers are {offered(worker_ids, 8) or 'yet to come'}."
        )
    sieve.drop("excluded", _among(worker, pd.Index(worker_ids).isin(excluded)))
    sieve.drop(OTHER_ANSWER, ~usable)

    position = np.where(real, np.cumsum(real, dtype=np.int32) - 1, -1)[item]
    every_row = {
        "item": position,
        "worker": pd.Categorical.from_codes(worker, worker_ids),
        "label": rows["label"],
        "reason": pd.Categorical.from_codes(sieve.reason, ["", *sieve.dropped]),
        "answer": rows.get("answer", ""),
        "confidence": rows.get("confidence", np.nan),
    }
    worker, worker_ids = _compact(worker[sieve.kept], worker_ids)
    label = label[sieve.kept]
    if declared is None:
        label, classes = _compact(label, classes)
    confidence = rows["confidence"].to_numpy(float)[sieve.kept] if "confidence" in rows else None
    check_sizes(len(item_ids), len(classes))
    inputs = item_inputs(exports, items, len(item_ids))[real].reset_index(drop=True)
    table = LabelTable(
        position[sieve.kept],
        worker,
        label,
        item_ids[real],
        worker_ids,
        classes,
        inputs=None if inputs.columns.empty else inputs,
        dropped=sieve.dropped,
        confidence=None if confidence is None or np.isnan(confidence).all() else confidence,
    )
    if "gold" in rows:
        table = _with_control_tasks(table, rows["gold"].str.strip(), item_ids[item], warnings)
    warnings += _mismatches(exports, items)
    return Campaign(
        table, bought[real], exports, pd.DataFrame(every_row, copy=False), warnings, joined
    )


def _among(codes: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Which rows have a `marked` id. Most often none is."""
    return marked[codes] if marked.any() else np.zeros(len(codes), bool)


def _compact(codes: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = np.bincount(codes, minlength=len(ids)) > 0
    return codes if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[codes], ids[used]


def _older_copies(rows: pd.DataFrame, pair: np.ndarray) -> pd.Series:
    """Rows whose answer is also in a later download, which knows whether it was rejected."""
    ordered = rows[["answer", "version"]].assign(pair=pair).sort_values("version", kind="stable")
    copies = ordered.duplicated(["pair", "answer"], keep="last") & ordered["answer"].ne("")
    return copies.sort_index()


def _earlier_answers(
    pair: np.ndarray, label: np.ndarray, kept: np.ndarray, warnings: list[str]
) -> np.ndarray:
    """Rows whose worker answered that item again further down."""
    earlier = np.zeros(len(pair), bool)
    if np.diff(np.sort(pair)).all():  # which is faster than finding the order
        return earlier
    order = np.flatnonzero(kept)
    order = order[np.argsort(pair[order], kind="stable")]
    again = np.flatnonzero(np.diff(pair[order]) == 0)
    if changed := int((label[order[again]] != label[order[again + 1]]).sum()):
        warnings.append(
            f"A worker answered an item again, and differently ({changed:,} in all). "
            "The last answer counts. If it takes several columns to identify an item, give each "
            "with --item-col. If the worker is an anonymous crowd, make it a pool in --roster."
        )
    earlier[order[again]] = True
    return earlier


def _with_control_tasks(
    table: LabelTable, gold: pd.Series, item: np.ndarray, warnings: list[str]
) -> LabelTable:
    known = pd.DataFrame({"item": item, "gold": gold})
    known = known[(known != "").all(axis=1)].drop_duplicates()
    torn = known["item"].duplicated(keep=False)
    if torn.any():
        items = listing(known["item"][torn].unique(), 4)
        warnings.append(f"The control answers of {items} disagree, and are not used.")
    answers = known[~torn].set_index("item")["gold"]
    if answers.empty:
        return table
    try:
        table = with_answers(table, "gold", answers)
    except InputError as error:  # the labels are still good, and the user did not write this file
        warnings.append(f"The control tasks are not used. {error}")
    if table.gold is not None and len(outvoted := outvoted_gold(table, table.gold)):
        warnings.append(
            f"The platform's known answers contradict most workers on {len(outvoted):,} of "
            f"{len(answers):,} items ({listing(table.item_ids[outvoted], 4)}), and overrule them. "
            "If they are ordinary answers, as imported annotations are, give --no-platform-gold."
        )
    return table


def _mismatches(exports: Sequence[Export], items: Sequence[np.ndarray]) -> list[str]:
    """Signs that the files are not uploads of one job."""
    uploads = [(e, item) for e, item in zip(exports, items) if len(e.rows)]
    found = []
    asked = (e.columns.get("label") for e, _ in uploads if e.platform != long.PLATFORM)
    questions = {name.lower() for name in asked if name}
    if len(questions) > 1:
        found.append(f"The files answer {listing(sorted(questions))}, taken as one question.")
    if len(uploads) > 1 and not all(e.own_ids for e, _ in uploads):
        seen = np.concatenate([np.unique(item) for _, item in uploads])
        if len(np.unique(seen)) == len(seen):
            found.append(
                "No item is in two of the files. If some should be, an input column differs "
                "between the uploads: name the one that identifies an item with --item-col."
            )
    return found
