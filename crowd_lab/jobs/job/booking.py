"""Entering answers in the ledger, so that each is paid for once and settles its request."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crowd_env.labels.campaign import OTHER_ANSWER
from crowd_env.labels.nested import SEVERAL
from crowd_lab.jobs.job.ledger import AMONG, Ledger
from crowd_lab.jobs.job.status import fees

PAID = "", OTHER_ANSWER, "empty", SEVERAL
"""The other reasons are for work that was skipped or rejected."""


class Answer(NamedTuple):
    """A row of the table `answers`, without its id and price."""

    item: int
    worker: int
    label: int | None
    confidence: float | None
    key: str
    """What tells it from the worker's other answers to the item, such as a platform's id."""
    reason: str
    """Why it has no label."""
    text: str | None
    """What was given in place of a label."""


def book(ledger: Ledger, answers: Sequence[Answer]) -> int:
    """Enter `answers`, and count the new ones. An answer that is there already is brought up to
    date: it may have been corrected or rejected since."""
    items, fee = json.dumps(list({answer.item for answer in answers})), fees(ledger)
    held = defaultdict[tuple[int, int], dict[str, tuple[int, float, Answer]]](dict)
    columns = f"id, price, {', '.join(Answer._fields)}"
    for number, price, *cells in ledger.execute(
        f"SELECT {columns} FROM answers WHERE item {AMONG} ORDER BY id", [items]
    ):
        old = Answer(*cells)
        held[old.item, old.worker][old.key] = number, price, old
    pending = defaultdict[tuple[int, int | None], list[tuple[int, float]]](list)
    for number, price, item, worker in ledger.execute(
        f"SELECT id, price, item, worker FROM requests WHERE state = 'pending' AND item {AMONG}",
        [items],
    ):
        pending[item, worker].append((number, price))

    first = free = ledger.value("SELECT ifnull(max(id), 0) + 1 FROM answers")
    rows, settled = [], []
    for answer in answers:
        own, price = held[answer.item, answer.worker], fee[answer.worker] or 0.0
        # Where either has no key, nothing shows that they are two answers.
        key = answer.key if answer.key in own else "" if answer.key else next(reversed(own), "")
        if key in own:
            number, paid, old = own[key]
            answer = answer._replace(key=answer.key or key)
            is_failed_retry = answer.reason == OTHER_ANSWER and not old.reason
            if answer == old or is_failed_retry:
                continue
            price = paid if old.reason in PAID else price
            del own[key]
        else:
            number, free = free, free + 1
            if waiting := pending.get(answer[:2]) or pending.get((answer.item, None)):
                request, price = waiting.pop()
                settled.append([request])
        own[answer.key] = number, price, answer
        rows.append((number, price if answer.reason in PAID else 0.0, *answer))
    if rows:
        ledger.execute_many(f"REPLACE INTO answers ({columns}) VALUES ({'?, ' * 8}?)", rows)
        ledger.execute_many("UPDATE requests SET state = 'answered' WHERE id = ?", settled)
        ledger.execute(
            "UPDATE items SET answered = EXISTS (SELECT 1 FROM answers WHERE item = items.id "
            f"AND label IS NOT NULL) WHERE id {AMONG}",
            [items],
        )
        if any(answer.confidence is not None for answer in answers):
            ledger["has_confidence"] = True
        ledger.note_change()
    return int(free - first)


def rebook(ledger: Ledger, names: Mapping[str, str]) -> None:
    """Enter the answers of these workers anew, as those of the worker whom each stands for."""
    keys, columns = dict(ledger.execute("SELECT name, id FROM workers")), ", ".join(Answer._fields)
    for old, new in [(keys[name], keys[names[name]]) for name in keys if name in names]:
        rows = ledger.execute(f"SELECT {columns} FROM answers WHERE worker = ? ORDER BY id", [old])
        answers = [Answer(*row)._replace(worker=new) for row in rows]
        ledger.execute("DELETE FROM answers WHERE worker = ?", [old])
        if old != new:
            ledger.execute("UPDATE requests SET worker = ? WHERE worker = ?", [new, old])
            ledger.execute("DELETE FROM workers WHERE id = ?", [old])
        book(ledger, answers)
