"""Reading a requester's files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowd_env.core.roster import POOL
from crowd_env.errors import InputError, unknown
from crowd_env.labels.aliases import with_one_name_each
from crowd_env.labels.campaign import Campaign, combine
from crowd_env.labels.columns import listing
from crowd_env.labels.items import read_answers
from crowd_env.labels.known import Known, with_answers
from crowd_env.labels.plausibility import outvoted_gold, table_warnings
from crowd_env.labels.predictions import with_predictions
from crowd_env.labels.readers import read_exports
from crowd_env.labels.readers.export import ANONYMOUS, Choices, Export
from crowd_env.labels.roster import read_roster, with_listed_workers
from crowd_env.labels.sheet import Source, as_ids, as_text, reading
from crowd_env.labels.spelling import match_classes
from crowd_env.labels.strays import with_strays
from crowd_env.labels.table import LabelTable
from crowd_env.labels.wording import python_caller, warn

Sources: TypeAlias = Source | LabelTable | Sequence[Source | LabelTable]


@python_caller()
def read_labels(
    path: Source | Sequence[Source],
    *,
    item_col: str | Sequence[str] | None = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    wide: str | None = None,
    truth: Source | None = None,
    gold: Source | None = None,
    exclude_workers: Iterable[object] = (),
    roster: Source | None = None,
    predictions: Source | None = None,
    worker_from_file: bool = False,
    platform_gold: bool = True,
    classes: Sequence[Any] | None = None,
    confidence_col: str | None = None,
    counts: str | None = None,
) -> LabelTable:
    """The labels of one file or DataFrame, or of several that make one campaign.

    The format is recognised by its columns. `item_col` may be a list, a dotted path names a nested
    field, and a `*` in `label_col` pairs each column with that of the same text in `item_col` or
    `worker_col`. `wide` is a pattern for the columns of a sheet that has one per annotator.
    `worker_from_file` makes each file one worker, and `platform_gold=False` reads a platform's
    control answers as ordinary ones. `counts` is a pattern for columns of votes, one for each
    class. Where `classes` are given, other answers are dropped. `confidence_col` has each
    worker's own probability for the answer.

    `truth` and `gold` are tables of `item` and `truth`: the first only scores, the second informs
    aggregators. `roster` describes the workers, and `predictions` has a classifier's probabilities.
    Ids and classes are text.
    """
    columns = (item_col, worker_col, label_col, wide, worker_from_file, platform_gold)
    known = (gold, roster, predictions, exclude_workers)
    campaign = Reading(*columns, classes, confidence_col, counts, *known).read(path, truth)
    warn(campaign.warnings)
    return campaign.labelled()


def as_list(sources: Any) -> list[Any]:
    """One source, several or none, as a list."""
    if isinstance(sources, list | tuple):
        return list(sources)
    return [] if sources is None else [sources]


@dataclass(frozen=True)
class Reading(Choices):
    """How a campaign is read. The fields are the arguments of `read_labels`."""

    gold: Source | None = None
    roster: Source | None = None
    predictions: Source | None = None
    exclude_workers: Iterable[object] = ()

    @classmethod
    def of(cls, columns: Mapping[str, Any], *known: Any) -> "Reading":
        """From a public function's further keywords, and the four fields above."""
        names = [field.name for field in fields(Choices) if not field.kw_only]
        if strange := [name for name in columns if name not in names]:
            raise unknown("argument", strange[0], names)
        own = "gold", "roster", "predictions", "exclude_workers"
        return cls(**columns, **dict(zip(own, known, strict=True)))

    def read(
        self, labels: Sources | None, truth: Source | None = None, items: pd.DataFrame | None = None
    ) -> Campaign:
        """`items`, from `read_items`, adds items that may have no label yet."""
        exports = _exports(as_list(labels), self, items)
        tables = [source for source in as_list(labels) if isinstance(source, LabelTable)]
        listed, given = _listed_workers(self.roster, tables, exports), self.exclude_workers
        excluded = list(as_ids([*map(str, [given] if isinstance(given, str | int) else given)]))
        pools = [] if listed is None else listed.index[listed["kind"] == POOL].tolist()
        renamed = dict[str, str]()
        if not self.old_rules:
            exports, renamed = with_one_name_each(exports, listed, excluded)
        excluded = [renamed.get(name, name) for name in excluded]
        classes, stray = self.classes, None
        if isinstance(labels, LabelTable):
            if truth is None and (own := labels.truth) is not None:
                truth = pd.DataFrame({"item": labels.item_ids, "truth": _names(labels, own)})
            if classes is None:  # its own are settled
                classes, stray = [n for n in _text(labels.classes) if n.strip()], labels.stray
        campaign = combine(exports, excluded, pools, classes, self.old_rules)
        table, warnings = campaign.table, campaign.warnings
        if self.classes is not None and len(table) and (unused := campaign.unused_classes()):
            warnings.append(unused)
        if stray is not None:
            table = replace(table, stray=stray[match_classes(table.classes, classes or ())])
        table = _with_file(table, "gold", self.gold, self, warnings)
        table = _with_file(table, "truth", truth, self, warnings)
        if listed is not None and len(listed := listed.drop(excluded, errors="ignore")):
            if len(table) and not listed.index.isin(table.worker_ids).any():
                warnings.append(
                    f"No worker of --roster ({listing(listed.index, 3)}) is among those who gave "
                    f"the labels ({listing(table.worker_ids, 3)}), who all count as people."
                )
            table = with_listed_workers(table, listed)
        predictions = _own_predictions(tables) if self.predictions is None else self.predictions
        if predictions is not None:
            table = with_predictions(table, predictions, self.items)
        warnings += table_warnings(table)
        table = with_strays(table, warnings) if classes is None else table
        return replace(campaign, table=table, renamed=renamed)


def _exports(sources: Sequence[Any], choices: Choices, items: pd.DataFrame | None) -> list[Export]:
    exports = []
    if items is not None:
        rows = pd.DataFrame({"task": np.empty(0, np.int32), "worker": "", "label": ""})
        exports.append(Export("item list", rows, items.set_index("item"), own_ids=True))
    if choices.worker_from_file and choices.worker_col is not None:
        raise InputError("Give --worker-col or --worker-from-file, not both.")
    for source, name in zip(sources, _worker_names(sources)):
        if isinstance(source, LabelTable):
            exports.append(_table_export(source))
        else:
            exports += read_exports(source, choices, name, alone=len(sources) == 1)
    if not exports:
        raise InputError("There is nothing to read. Give at least one file of labels.")
    return exports


def _worker_names(sources: Sequence[Any]) -> list[str]:
    """Each file's name without its ending, and with as many folders as tell the files apart."""
    paths = [
        Path(source).absolute() if isinstance(source, str | os.PathLike) else Path(f"table {n + 1}")
        for n, source in enumerate(sources)
    ]
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        names = ["/".join((*path.parent.parts, path.stem)[-depth:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            return names
    return [path.as_posix() for path in paths]


def _listed_workers(
    roster: Source | None, tables: Sequence[LabelTable], exports: Sequence[Export]
) -> pd.DataFrame | None:
    """The roster that was given, or else the first table's, and any anonymous pool."""
    own = (pd.DataFrame(t.roster._asdict(), as_ids(t.worker_ids)) for t in tables if t.roster)
    listed = (
        next((n.assign(aliases="") for n in own), None) if roster is None else read_roster(roster)
    )
    if any(export.pooled for export in exports):
        pool = read_roster(pd.DataFrame({"worker": [ANONYMOUS], "kind": "pool"}))
        listed = pool if listed is None else listed.combine_first(pool).astype(pool.dtypes)
        listed.loc[ANONYMOUS, "kind"] = POOL
    return listed


def _own_predictions(tables: Sequence[LabelTable]) -> pd.DataFrame | None:
    for table in tables:
        if table.predictions is not None:
            frame = pd.DataFrame(table.predictions, columns=_text(table.classes))
            return frame.assign(item=table.item_ids)
    return None


def _with_file(
    table: LabelTable, field: Known, source: Source | None, choices: Choices, warnings: list[str]
) -> LabelTable:
    if source is None:
        return table
    answers = read_answers(source, choices.items)
    if choices.classes is not None and (other := match_classes(answers, choices.classes) < 0).any():
        strange = f"--{field} has answers outside --class: {listing(answers[other].unique(), 6)}."
        if other.all():
            raise InputError(f"{strange} Use the same names.")
        warnings.append(f"{strange} Those {other.sum():,} are left out.")
        answers = answers[~other]
    with reading(source):
        table = with_answers(table, field, answers)
    unused = answers.index.difference(table.item_ids[np.unique(table.item)])
    if len(unused) and len(table):
        warnings.append(
            f"{len(unused):,} of the {len(answers):,} items in --{field} have no label, "
            f"such as {unused[0]!r}."
        )
    if field == "gold" and table.gold is not None:
        outvoted = answers.index.isin(table.item_ids[outvoted_gold(table, table.gold)]).sum()
        if outvoted > (len(answers) - len(unused)) / 2:
            warnings.append(
                f"--gold contradicts most workers on {outvoted:,} of its {len(answers):,} items. "
                "Check that its ids and classes mean the same as the labels'."
            )
    return table


def _text(ids: np.ndarray) -> pd.Index:
    return pd.Index(as_text(pd.Series(ids)).str.normalize("NFC"))


def _names(table: LabelTable, classes: np.ndarray) -> pd.Index:
    """The names of `classes`, where -1 has an empty one."""
    return _text(table.classes).append(pd.Index([""]))[classes]


def _table_export(table: LabelTable) -> Export:
    table = table.checked()
    rows = pd.DataFrame(
        {
            "task": table.item,
            "worker": _text(table.worker_ids)[table.worker],
            "label": _names(table, table.label),
        }
    )
    if table.confidence is not None:
        rows["confidence"] = table.confidence
    if table.gold is not None:
        rows["gold"] = _names(table, table.gold[table.item])
    inputs = pd.DataFrame(index=range(table.n_items)) if table.inputs is None else table.inputs
    return Export("label table", rows, inputs.set_axis(_text(table.item_ids)), own_ids=True)
