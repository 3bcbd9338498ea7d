"""Entering what the requester knows: the items, classes, roster, gold and budget."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowd_env import checks
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.roster import KINDS
from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_env.labels.frames import check_sizes
from crowd_env.labels.items import read_answers, read_items
from crowd_env.labels.losses import read_loss
from crowd_env.labels.predictions import with_predictions
from crowd_env.labels.readers.export import Choices
from crowd_env.labels.roster import declared_aliases, read_roster
from crowd_env.labels.sheet import Source, as_ids, reading
from crowd_env.labels.spelling import match_classes
from crowd_env.labels.table import index_ids
from crowd_lab.jobs.job.booking import rebook
from crowd_lab.jobs.job.contents import item_names, load
from crowd_lab.jobs.job.ledger import Ledger
from crowd_lab.jobs.job.status import fees


def _plain(value: Any) -> Any:
    """A value of a frame as JSON holds it."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def set_items(ledger: Ledger, source: Source) -> None:
    """A frame's cells keep their types, for the functions of `run`."""
    cells = sheet = read_items(source)
    if isinstance(source, pd.DataFrame):
        own = source if source.shape[1] == sheet.shape[1] else source.reset_index()
        cells = own.astype(object).where(own.notna(), None) if own.shape == sheet.shape else sheet
    place, names = index_ids(sheet["item"])
    ledger["columns"] = list(sheet.columns)
    ledger.execute_many("INSERT INTO items (id, name) VALUES (?, ?)", enumerate(names))
    rows = map(json.JSONEncoder(default=_plain).encode, cells.to_numpy(object).tolist())
    ledger.execute_many("INSERT INTO cells VALUES (?, ?)", zip(place.tolist(), rows))


def set_classes(ledger: Ledger, classes: Any, loss: Any) -> None:
    """A `loss` of nested lists is in the order in which the classes are given."""
    classes = list(classes) if pd.api.types.is_list_like(classes) else [classes]
    names = list(Choices(classes=classes).classes or [])
    if len(names) < 2:
        raise InputError("A job needs two or more classes. Give each with --class.")
    check_sizes(ledger.value("SELECT count(*) FROM items"), len(names))
    place, ordered = index_ids(names)
    given, order = read_loss(loss, names), np.argsort(place)
    own = dict(zip(as_ids(pd.Series(classes, dtype=object)), classes))
    ledger["classes"] = ordered.tolist()
    ledger["class_values"] = json.loads(json.dumps([own[name] for name in ordered], default=_plain))
    ledger["loss"] = "balanced" if given.balanced else "accuracy"
    if len(given.matrix):
        ledger["loss"] = given.matrix[np.ix_(order, order)].tolist()


def set_predictions(ledger: Ledger, source: Source) -> None:
    table = with_predictions(load(ledger).table, source)
    if strange := sorted(set(table.classes) - set(ledger["classes"])):
        raise InputError(f"--predictions has the class {listing(strange)}, which the job lacks.")
    ledger.store_arrays("predictions", probabilities=table.predictions)
    known = np.flatnonzero(np.isfinite(np.asarray(table.predictions)[:, 0]))
    ledger.execute_many("UPDATE items SET predicted = 1 WHERE id = ?", zip(known.tolist()))


def set_budget(ledger: Ledger, budget: float) -> None:
    ledger["budget"], ledger["stop"] = checks.number("--budget", budget, 0, MAX_MONEY), None


def known_items(ledger: Ledger, names: Any) -> np.ndarray:
    """The ids of the items with these names. Any other item is refused."""
    found = pd.Index(item_names(ledger)).get_indexer(names)
    if len(strange := np.asarray(names)[found < 0]):
        raise InputError(
            f"The job has no item {listing(strange, 4)}. Check that the file belongs to this job, "
            "or name its column of item ids with --item-col."
        )
    return found


def store_gold(ledger: Ledger, items: np.ndarray, labels: np.ndarray) -> int:
    """Returns how many items that changed."""
    changes = ledger.value("SELECT total_changes()")
    rows = zip(labels.tolist(), items.tolist(), labels.tolist())
    ledger.execute_many("UPDATE items SET gold = ? WHERE id = ? AND gold IS NOT ?", rows)
    return int(ledger.value("SELECT total_changes()") - changes)


def set_gold(ledger: Ledger, source: Source, item_cols: Sequence[str]) -> None:
    """Known answers join those that the job has, and overrule them."""
    answers = read_answers(source, item_cols)
    labels = match_classes(answers, ledger["classes"])
    with reading(source):
        if (labels < 0).any():
            raise InputError(
                f"The answer {listing(answers[labels < 0].unique(), 4)} is not one of the job's "
                f"classes, {listing(ledger['classes'])}. Correct it."
            )
        if store_gold(ledger, known_items(ledger, answers.index), labels):
            ledger.note_change()


def set_roster(ledger: Ledger, source: Source) -> list[str]:
    """Replace the roster, and return warnings. Whoever it leaves out is asked no more. The answers
    of a worker who was unknown go to the one whom it names, at that one's price."""
    listed = read_roster(source)
    aliases, frame = declared_aliases(listed), source if isinstance(source, pd.DataFrame) else {}
    ledger["workers_are_numbers"] = pd.api.types.is_integer_dtype(frame.get("worker"))
    old = ledger.execute("SELECT id, name, listed, capacity FROM workers").fetchall()
    first_group = ledger.value("SELECT ifnull(max(grouping), -1) + 1 FROM workers")
    rows = listed.assign(
        kind=np.array(KINDS)[listed["kind"]],
        group=listed["group"].mask(listed["group"] >= 0, listed["group"] + first_group),
        price=listed["price"].round(9),
    )
    ledger.execute("UPDATE workers SET capacity = 0")
    ledger.execute_many(
        "INSERT INTO workers VALUES (NULL, ?1, 1, ?2, ?3, ?4, ?5) ON CONFLICT (name) DO UPDATE "
        "SET listed = 1, kind = ?2, grouping = ?3, price = ?4, capacity = ?5",
        rows[["kind", "group", "price", "capacity"]].itertuples(),
    )
    keys = dict(ledger.execute("SELECT name, id FROM workers"))
    ledger.execute_many("DELETE FROM aliases WHERE alias = ?", zip(listed.index))
    ledger.execute_many("REPLACE INTO aliases VALUES (?, ?)", aliases.items())
    joined = {
        name: name for _, name, was_listed, _ in old if not was_listed and name in listed.index
    }
    rebook(ledger, joined | aliases.to_dict())
    ledger.note_change()
    named = {*listed.index, *aliases.index}
    left = [name for _, name, was_listed, room in old if was_listed and room and name not in named]
    fee = fees(ledger)
    unpriced = [name for name in listed.index[listed["capacity"] != 0] if fee[keys[name]] is None]
    reasons = {"as the new roster leaves them out": left, "for want of a price": unpriced}
    return [f"Not asked, {why}: {listing(names, 6)}." for why, names in reasons.items() if names]
