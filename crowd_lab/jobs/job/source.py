"""A job in place of exports."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.aggregation.api import Aggregation
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.items import read_answers
from crowd_env.labels.known import with_answers
from crowd_env.labels.sheet import Source, reading
from crowd_env.labels.spelling import match_classes
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.final import label_positions
from crowd_lab.jobs.audit.checked import Checked, claimed_hashes, read_checked
from crowd_lab.jobs.audit.findings import Audit, groups_of
from crowd_lab.jobs.audit.sample import Fingerprint, draw_sample, fingerprint, gold_of
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.id_types import retyped
from crowd_lab.jobs.job.certifying import note_progress, stored_certificate
from crowd_lab.jobs.job.contents import item_cells, job_loss, load, with_item_inputs
from crowd_lab.jobs.job.ledger import Ledger, opened
from crowd_lab.jobs.job.setting_up import store_gold
from crowd_lab.jobs.job.status import name_unknown, status


class JobLabels(Exports):
    """A job as it stands now. `items` may add columns, and `truth` scores."""

    status: dict[str, Any]

    def __init__(
        self,
        folder: Path,
        truth: Source | None = None,
        items: pd.DataFrame | None = None,
        loss: Any = None,
    ) -> None:
        self.folder = folder
        with opened(folder) as ledger:
            contents, self.status = load(ledger), status(ledger)
            table = with_item_inputs(ledger, contents.table)
            self.price, self._revision = ledger["price"], ledger["revision"]
            self._frozen, self._has_own_loss = stored_certificate(ledger), loss is None
            self._trusted = gold_of(table) if ledger["max_error"] is None else contents.trusted()
            self._checks = dict(ledger.execute("SELECT item, truth FROM checks ORDER BY rowid"))
            loss = job_loss(ledger) if loss is None else loss
        if truth is not None:
            answers = read_answers(truth)
            with reading(truth):
                if (match_classes(answers, table.classes) < 0).any():
                    raise InputError("Some of its answers are not among the job's classes.")
                table = with_answers(table, "truth", answers)
        strangers = self.status["unknown_workers"]
        warnings = [name_unknown(strangers)] * bool(strangers)
        bought = np.bincount(contents.asked[0], minlength=table.n_items)
        super().__init__(Campaign(table, bought, warnings=warnings), (), items, loss)
        self.lists_all = True

    def pilot(self) -> LabelTable:
        """Without a truth, the job's known answers are one."""
        table = super().pilot()
        return table if table.truth is not None else replace(table, truth=table.gold, gold=None)

    def aggregate(self, aggregator: str) -> Aggregation:
        """A certificate's labels stand, whatever was learned since it was frozen."""
        if self._frozen and not (aggregator == "auto" and self._has_own_loss):
            raise InputError(
                "This job's certificate fixes its labels. Leave out --aggregator and --loss."
            )
        result, label = super().aggregate(aggregator), np.full(len(self._trusted), -1)
        if self._frozen:
            label[self._frozen.item] = self._frozen.label
        known = self._trusted[self.kept]
        label = np.where(known >= 0, known, label[self.kept])
        label = np.where(label >= 0, label, label_positions(result))
        result.probabilities[known >= 0] = np.eye(self.table.n_classes)[known[known >= 0]]
        result.labels = self.table.classes[label]
        result.confidence = result.probabilities[np.arange(len(label)), label]
        if self.status["certified"]:  # which settles the aggregator's doubts
            result.warnings = []
        return result

    def item_table(self, labels: pd.DataFrame) -> pd.DataFrame:
        """A checker may have found a class that the job lacks."""
        table, gold = super().item_table(labels), gold_of(self.campaign.table)
        other = {item: truth for item, truth in self._checks.items() if gold[item] < 0}
        table.loc[list(other), "label"] = list(other.values())
        table.loc[list(other), "confidence"] = 1.0
        return table

    def typed(self, frame: pd.DataFrame, *roles: str) -> pd.DataFrame:
        with opened(self.folder) as ledger:
            values = {"item": item_cells(ledger)["item"], "label": ledger["class_values"]}
        for role in values.keys() & roles:
            frame = retyped(frame, role, pd.Series(values[role], dtype=object))
        return frame

    def _audited(
        self, ledger: Ledger, name: str
    ) -> tuple[LabelTable, Fingerprint, dict[str, np.ndarray]]:
        """The items of an audit with the gold that they had then, and their labels."""
        if not (stored := ledger.arrays(f"audit {name}")):
            raise InputError(
                "This sample was not drawn from this job. Check one that crowd audit drew from it, "
                "and keep its audit_id column. Other checked items can be added as --gold."
            )
        table = replace(self.campaign.table.with_items(stored["item"]), gold=stored["gold"])
        return table, Fingerprint(name, fingerprint(table).gold), stored

    def draw(self, count: int, seed: int, aggregator: str) -> pd.DataFrame:
        """The job keeps the labels that the sample will score, so later answers do not void it.
        While only its checks have come since, the same seed extends the same sample."""
        basis = json.dumps(
            [self._revision, seed, aggregator, self.loss.matrix.tolist(), self.loss.balanced],
            default=int,
        )
        with opened(self.folder, write=True) as ledger:
            if not (name := ledger.value("SELECT name FROM audits WHERE basis = ?", basis)):
                result, table = self.aggregate(aggregator), self.table
                name = hashlib.sha256(f"{basis}{fingerprint(table)}".encode()).hexdigest()[:10]
                ledger.execute("INSERT INTO audits VALUES (?, ?)", (name, basis))
                ledger.store_arrays(
                    f"audit {name}",
                    item=self.kept,
                    gold=gold_of(table),
                    label=label_positions(result),
                    probabilities=result.probabilities.astype(np.float32),
                )
            return draw_sample(*self._audited(ledger, name)[:2], count, seed)

    def audit(
        self, samples: Sequence[Source], aggregator: str, extra: Sequence[str], by: str | None
    ) -> Audit:
        """The checks join the job's gold, and those that it has of this audit count too."""
        name = claimed_hashes(samples[0]).labels
        with opened(self.folder, write=True) as ledger:
            table, hashes, stored = self._audited(ledger, name)
            read, items = read_checked(table, hashes, samples, extra), stored["item"]
            rows = zip(items[read.items].tolist(), np.array(read.classes, object)[read.truth])
            ledger.execute_many(
                "REPLACE INTO checks VALUES (?, ?, ?)", [(name, *row) for row in rows]
            )
            known = read.truth < table.n_classes
            store_gold(ledger, items[read.items[known]], read.truth[known])
            query = "SELECT item, truth FROM checks WHERE audit = ? ORDER BY item"
            item, truth = zip(*ledger.execute(query, [name]))
            classes = list(dict.fromkeys([*read.classes, *truth]))
            place, answer = np.searchsorted(items, item), pd.Index(classes).get_indexer(truth)
            checked = Checked(place, answer, classes, max(read.n_drawn, len(item)))
            used = json.loads(ledger.value("SELECT basis FROM audits WHERE name = ?", name))[2]
            chances, groups = (
                stored["probabilities"].astype(float),
                groups_of(table, by, self.items),
            )
            found = Audit(table, chances, stored["label"], checked, used, groups)
            ledger["audit"] = found.summary
            note_progress(ledger)
        return found
