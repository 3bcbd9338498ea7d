"""Reading exports into a job."""

import contextlib
import hashlib
import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowd_env.core.roster import KINDS, POOL
from crowd_env.errors import InputError
from crowd_env.labels.campaign import OTHER_ANSWER, Campaign
from crowd_env.labels.columns import ITEM, LABEL, WORKER, listing
from crowd_env.labels.plausibility import table_warnings
from crowd_env.labels.read import Reading, Sources
from crowd_env.labels.sheet import as_text
from crowd_env.labels.spelling import match_classes
from crowd_lab.jobs.job.booking import Answer, book, rebook
from crowd_lab.jobs.job.contents import item_cells, item_names, numbers
from crowd_lab.jobs.job.ledger import AMONG, Ledger
from crowd_lab.jobs.job.setting_up import known_items, store_gold
from crowd_lab.jobs.summary import counted

ROLES = ITEM, WORKER, LABEL
NO_ANSWER = ("no_item", "no_worker", "other_question", "excluded", "draft", "pending")
NORMAL_IN_A_PART = ("No answer has", "No worker of --roster", "No item is in two")  # warnings


def _read(ledger: Ledger, sources: Sources, reading: Reading) -> Campaign:
    listed = ledger.execute(
        "SELECT name, kind, (SELECT group_concat(alias, ' ') FROM aliases WHERE worker = name) "
        "FROM workers WHERE listed"
    ).fetchall()
    roster = pd.DataFrame(listed, columns=["worker", "kind", "aliases"]) if listed else None
    items = item_cells(ledger).apply(as_text).assign(item=item_names(ledger))
    own, campaign = replace(reading, gold=None, roster=roster, classes=ledger["classes"]), None
    # Our own batch comes back with the items' columns, which may have such names as `answer`.
    if any(role.knows(name) for role in ROLES for name in items.columns.drop("item")):
        ours: dict[str, Any] = {
            f"{r.name}_col": getattr(own, f"{r.name}_col") or r.name for r in ROLES
        }
        with contextlib.suppress(InputError):
            campaign = replace(own, **ours).read(sources, items=items)
    campaign = campaign or own.read(sources, items=items)
    usual = table_warnings(campaign.table)
    kept = [w for w in campaign.warnings if w not in usual and not w.startswith(NORMAL_IN_A_PART)]
    return replace(campaign, warnings=kept)


def _answers(ledger: Ledger, campaign: Campaign) -> pd.DataFrame:
    """The rows that are answers, with the fields of `Answer`, and the workers' names."""
    rows, ids = campaign.rows.astype({"worker": "str", "reason": "str"}), campaign.table.item_ids
    # A blank cell is yet to be filled in, and a repeat is a copy, unless a platform numbered it.
    is_loose = rows["reason"].isin(["empty", "repeated"]) & (rows["answer"] == "")
    rows = rows[~is_loose & ~rows["reason"].isin(NO_ANSWER) & (rows["item"] >= 0)]
    rows = rows.sort_values("reason", key=lambda reason: reason != "repeated", kind="stable")
    is_copy = (rows["reason"] == "repeated") & rows.duplicated(["item", "worker", "answer"], "last")
    rows = rows[~is_copy & (rows["worker"] != "")]
    label = match_classes(rows["label"], ledger["classes"])
    reason = rows["reason"].mask(
        rows["reason"] == "repeated", np.where(label < 0, OTHER_ANSWER, "")
    )
    item, answered = pd.factorize(rows["item"])
    columns = {
        "item": known_items(ledger, ids[answered])[item],
        "worker": rows["worker"],
        "label": pd.Series(label, rows.index, object).where(reason == "", None),
        "confidence": rows["confidence"].astype(object).where(rows["confidence"].notna(), None),
        "key": rows["answer"],
        "reason": reason,
        "text": rows["label"].astype(object).where(reason != "", None),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _pool_keys(ledger: Ledger, pool: int, rows: pd.DataFrame) -> list[str]:
    """Keys for answers that have no id: their place among the pool's like answers to the item.

    A table that has all of those so far is a later download, and one that has only such answers
    is an earlier one, unless they are pending. Any other table has new answers alone.
    """
    answers = list(zip(rows["item"], rows["label"]))
    query = "SELECT item, label FROM answers WHERE worker = ? AND key GLOB '#*'"
    told, held = Counter(answers), Counter(ledger.execute(query, [pool]))
    query = "SELECT item FROM requests WHERE state = 'pending' AND worker = ?"
    was_asked = Counter(rows["item"]) <= Counter(item for (item,) in ledger.execute(query, [pool]))
    if held <= told or (told <= held and not was_asked):
        held.clear()
    keys = []
    for answer in answers:
        held[answer] += 1
        keys.append(f"#{answer[1]}-{held[answer]}")
    return keys


def _with_worker_keys(ledger: Ledger, campaign: Campaign, answers: pd.DataFrame) -> pd.DataFrame:
    """Enter new workers and aliases, and give each answer its worker's id."""
    table, names = campaign.table, answers["worker"].unique().tolist()
    pools = set() if table.roster is None else set(table.worker_ids[table.roster.kind == POOL])
    rows = [(name, KINDS[POOL if name in pools else 0]) for name in names]
    ledger.execute_many("INSERT OR IGNORE INTO workers (name, kind) VALUES (?, ?)", rows)
    learned = [pair for pair in campaign.renamed.items() if len(pair[0].split()) == 1]
    ledger.execute_many("REPLACE INTO aliases VALUES (?, ?)", learned)
    rebook(ledger, {alias: name for alias, name in campaign.renamed.items() if name in names})
    keys = dict(
        ledger.execute(f"SELECT name, id FROM workers WHERE name {AMONG}", [json.dumps(names)])
    )
    for name in pools.intersection(names):
        own = (answers["worker"] == name) & (answers["key"] == "")
        answers.loc[own, "key"] = _pool_keys(ledger, keys[name], answers[own])
    return answers.assign(worker=answers["worker"].map(keys))


def _digest(campaign: Campaign, answers: pd.DataFrame) -> str:
    """By which an old export is known again, so that it does not undo a later correction."""
    versions = [export.rows["version"] for export in campaign.exports if "version" in export.rows]
    parts = (answers.astype("str"), *versions)
    hashes = np.concatenate([pd.util.hash_pandas_object(part, index=False) for part in parts])
    return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()


def tell(ledger: Ledger, sources: Sources, reading: Reading) -> tuple[Campaign, int]:
    """Enter the answers of these exports. Returns what was read, and how many are new."""
    campaign = _read(ledger, sources, reading)
    answers, table = _answers(ledger, campaign), campaign.table
    if len(others := answers["text"][answers["reason"] == OTHER_ANSWER]):
        campaign.warnings.append(
            f"Outside the classes, paid for and not used: {counted(len(others), 'answer')}, such "
            f"as {listing(others.unique(), 4)}."
        )
    digest, new = _digest(campaign, answers), 0
    if ledger.execute("INSERT OR IGNORE INTO told VALUES (?)", [digest]).rowcount:
        answers = _with_worker_keys(ledger, campaign, answers)
        new = book(ledger, list(map(Answer._make, answers.to_numpy(object).tolist())))
    if table.gold is not None:  # a platform's control answers, which overrule nothing
        items = known_items(ledger, table.item_ids[table.gold >= 0])
        labels = match_classes(table.classes, ledger["classes"])[table.gold[table.gold >= 0]]
        fresh = (numbers(ledger, ["gold"], "items")[0, items] < 0) & (labels >= 0)
        if store_gold(ledger, items[fresh], labels[fresh]):
            ledger.note_change()
    return campaign, new
