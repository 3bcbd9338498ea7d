"""What a ledger holds, as the label table that the commands work on."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowd_env.core.loss import Loss, make_loss
from crowd_env.core.roster import EXPERT, KINDS, POOL, Roster
from crowd_env.labels.sheet import as_text
from crowd_env.labels.table import LabelTable, index_ids
from crowd_lab.jobs.job.ledger import AMONG, Ledger
from crowd_lab.jobs.job.status import fees

CHOSEN = (  # the items that the job itself sent to a checker or an expert
    "(SELECT item FROM checks UNION ALL SELECT item FROM requests "
    "WHERE worker IN (SELECT id FROM workers WHERE kind = 'expert'))"
)


class Contents(NamedTuple):
    table: LabelTable
    """Of all items, without their inputs."""
    worker_keys: np.ndarray
    """The ledger's id of each of the table's workers."""
    asked: np.ndarray
    """The items and the workers of all answers, used or not."""

    def trusted(self) -> np.ndarray:
        """Each item's gold, or else an expert's last answer, or else -1."""
        table, known = self.table, np.full(self.table.n_items, -1)
        if table.roster is not None:
            rows = np.flatnonzero(table.roster.kind[table.worker] == EXPERT)[::-1]
            items, last = np.unique(table.item[rows], return_index=True)
            known[items] = table.label[rows[last]]
        return known if table.gold is None else np.where(table.gold < 0, known, table.gold)


def numbers(ledger: Ledger, columns: Sequence[str], rows: str, kind: type = int) -> np.ndarray:
    """Columns of numbers, with -1 for NULL. As one text each, they load several times faster
    than row by row."""
    joined = ", ".join(f"group_concat(ifnull({name}, -1))" for name in columns)
    texts = ledger.execute(f"SELECT {joined} FROM {rows}").fetchone()
    return np.array([np.fromstring(text or "", kind, sep=",") for text in texts])


def positions(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Of workers' ids in the ledger. That of -1 is -1."""
    return pd.Index(among).get_indexer(keys)


def job_loss(ledger: Ledger) -> Loss:
    return make_loss(ledger["loss"], ledger["classes"])


def item_names(ledger: Ledger) -> np.ndarray:
    return np.array(json.loads(ledger.value("SELECT json_group_array(name) FROM items")), object)


def item_cells(ledger: Ledger, items: np.ndarray | None = None) -> pd.DataFrame:
    """The rows of these items, or of all, with the values that the job was given."""
    query, chosen = "SELECT json FROM cells", None if items is None else np.unique(items).tolist()
    if chosen is None:
        found = ledger.execute(query)
    else:
        found = ledger.execute(f"{query} WHERE item {AMONG} ORDER BY item", [json.dumps(chosen)])
    rows = json.loads(f"[{','.join(text for (text,) in found)}]")
    cells = pd.DataFrame(rows, chosen, ledger["columns"], dtype=object)
    return cells if items is None else cells.loc[items].reset_index(drop=True)


def with_item_inputs(ledger: Ledger, table: LabelTable) -> LabelTable:
    if len(ledger["columns"]) == 1:
        return table
    return replace(table, inputs=item_cells(ledger).drop(columns="item").apply(as_text))


def _workers(ledger: Ledger) -> tuple[np.ndarray, np.ndarray, Roster | None]:
    """Their ids in the ledger, their names, and their roster, in the order of a label table."""
    columns = ["id", "name", "listed", "kind", "grouping", "capacity"]
    rows = ledger.execute(f"SELECT {', '.join(columns)} FROM workers").fetchall()
    place, names = index_ids(pd.Series([row[1] for row in rows], dtype="str"))
    workers = pd.DataFrame(rows, place, columns).sort_index()
    keys, kind = workers["id"].to_numpy(int), pd.Index(KINDS).get_indexer(workers["kind"])
    if not workers["listed"].any() and POOL not in kind:
        return keys, names, None
    group = pd.factorize(workers["grouping"].mask(workers["grouping"] < 0), sort=True)[0]
    price = workers["id"].map(fees(ledger)).to_numpy(float)
    return keys, names, Roster(kind, group, price, workers["capacity"].to_numpy(int))


def load(ledger: Ledger) -> Contents:
    keys, worker_ids, roster = _workers(ledger)
    item, worker, label = numbers(ledger, ["item", "worker", "label"], "answers NOT INDEXED")
    worker, used = positions(worker, keys), label >= 0
    dropped = dict(
        ledger.execute("SELECT reason, count(*) FROM answers WHERE label IS NULL GROUP BY 1")
    )
    # A worker's last answer to an item counts, and every answer of a pool.
    single = used if roster is None else used & (roster.kind != POOL)[worker]
    earlier = pd.Index((item * len(keys) + worker)[single]).duplicated("last")
    if earlier.any():
        used[np.flatnonzero(single)[earlier]], dropped["repeated"] = False, int(earlier.sum())
    confidence = None
    if ledger["has_confidence"]:
        (given,) = numbers(ledger, ["confidence"], "answers NOT INDEXED", float)
        confidence = np.where(given < 0, np.nan, given)[used]
    (gold,), stored = numbers(ledger, ["gold"], "items"), ledger.arrays("predictions")
    table = LabelTable(
        item[used],
        worker[used],
        label[used],
        item_names(ledger),
        worker_ids,
        np.array(ledger["classes"], object),
        gold=gold if (gold >= 0).any() else None,
        dropped=dropped,
        roster=roster,
        predictions=stored["probabilities"] if stored else None,
        confidence=confidence,
    )
    contents = Contents(table, keys, np.array([item, worker]))
    is_blind = np.isin(np.flatnonzero(contents.trusted() >= 0), numbers(ledger, ["item"], CHOSEN))
    vars(table)["chosen_blind"] = bool(is_blind.all())  # the class is frozen
    return contents
