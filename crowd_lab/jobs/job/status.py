"""A job's money and progress, by SQL alone."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from crowd_env.labels.columns import listing
from crowd_lab.jobs.job.ledger import Ledger
from crowd_lab.jobs.prices import money
from crowd_lab.reporting.terminal import Rows

GUARANTEE = "With 95% confidence, at most {:g}% of the {:,} labels differ from the expert's."


def exact(money: float) -> Decimal:
    """An amount as it was written, so that sums of prices such as 0.1 are exact."""
    return Decimal(str(money))


def payments(ledger: Ledger) -> list[dict[str, Any]]:
    """`worker`, `kind`, `answers` and `spent` for each worker, the best paid first."""
    answers, spent = defaultdict[int, int](int), defaultdict[int, Decimal](Decimal)
    groups = ledger.execute("SELECT worker, price, count(*) FROM answers GROUP BY worker, price")
    for worker, price, count in groups:
        answers[worker] += count
        spent[worker] += exact(price) * count
    rows = [
        {"worker": name, "kind": kind, "answers": answers[worker], "spent": spent[worker]}
        for worker, name, kind in ledger.execute("SELECT id, name, kind FROM workers")
    ]
    return sorted(rows, key=lambda row: -row["spent"])


def fees(ledger: Ledger) -> dict[int | None, float | None]:
    """What a label costs from each worker, and at None from whoever comes. It is None for want of
    a price. Where nobody has one, money counts labels, or for a certificate the expert's."""
    workers = [*ledger.execute("SELECT id, kind, price FROM workers"), (None, None, None)]
    usual = ledger["price"]
    if usual is None and all(price is None for _, _, price in workers):
        counts_all = ledger["max_error"] is None
        return {worker: float(counts_all or kind == "expert") for worker, kind, _ in workers}
    return {worker: usual if price is None else price for worker, _, price in workers}


def unknown_workers(ledger: Ledger) -> list[str]:
    """Those who gave answers and are not in the roster, if there is one."""
    query = "SELECT name FROM workers WHERE NOT listed AND (SELECT max(listed) FROM workers)"
    return [name for (name,) in ledger.execute(query)]


def name_unknown(workers: list[str]) -> str:
    return (
        f"The roster lacks {listing(workers, 6)}, who gave answers. No more is bought until it has "
        "each as a worker, or among a worker's aliases: give it to crowd add as --roster."
    )


def _advice(ledger: Ledger, found: dict[str, Any]) -> str:
    if found["unknown_workers"]:
        return name_unknown(found["unknown_workers"])
    if found["certified"]:
        return "The job is done. Get its labels with crowd aggregate."
    if found["pending_labels"]:
        return "Give the pending answers to crowd add, or give them up with crowd next --cancel."
    if found["max_error"] is None and found["remaining"] is not None and found["remaining"] <= 0:
        return "The budget is spent. Get the labels with crowd aggregate."
    if (stop := ledger["stop"]) and stop["revision"] == ledger["revision"]:
        return f"{stop['why']} Get the labels with crowd aggregate."
    return "Ask for the next batch with crowd next."


def status(ledger: Ledger) -> dict[str, Any]:
    """The keys of `crowd status --json`."""
    workers, budget, max_error = payments(ledger), ledger["budget"], ledger["max_error"]
    held = ledger.execute(
        "SELECT price, count(*) FROM requests WHERE state = 'pending' GROUP BY price"
    ).fetchall()
    spent = sum(row["spent"] for row in workers)
    pending = sum(exact(price) * count for price, count in held)
    n_items, labelled = ledger.execute(
        "SELECT count(*), sum(answered OR predicted OR gold IS NOT NULL) FROM items"
    ).fetchone()
    unused = ledger.execute("SELECT reason, count(*) FROM answers WHERE label IS NULL GROUP BY 1")
    certificate = ledger["certificate"]
    certified = bool(certificate) and not certificate["waiting"]
    found = {
        "budget": budget,
        "spent": float(spent),
        "pending": float(pending),
        "remaining": None if budget is None else float(exact(budget) - spent - pending),
        "spending": {row["worker"]: float(row["spent"]) for row in workers},
        "items": n_items,
        "labelled": labelled,
        "answers": sum(row["answers"] for row in workers),
        "dropped": dict(unused),
        "pending_labels": sum(count for _, count in held),
        "workers": [row | {"spent": float(row["spent"])} for row in workers],
        "unknown_workers": unknown_workers(ledger),
        "max_error": max_error,
        "certified": certified,
        "guarantee": GUARANTEE.format(100 * max_error, n_items) if certified else None,
        "certificate": certificate,
        "audit": ledger["audit"],
    }
    return found | {"next": _advice(ledger, found)}


def money_line(found: dict[str, Any], currency: str = "") -> str:
    """A status's money, in words."""
    line = f"Spent {money(found['spent'], currency)} on {found['answers']:,} answers"
    if found["pending_labels"]:
        held = money(found["pending"], currency)
        line += f", and {held} is held for {found['pending_labels']:,} pending"
    if (left := found["remaining"]) is None:
        return f"{line}."
    rest = f"{money(abs(left), currency)} {'over' if left < 0 else 'is left of'} the budget"
    return f"{line}. {'That is ' * (left < 0)}{rest} of {money(found['budget'], currency)}."


def spending_rows(found: dict[str, Any], most: int, currency: str = "") -> Rows:
    """A status's money by worker."""
    rows = [
        [row["worker"], row["kind"], f"{row['answers']:,}", money(row["spent"], currency)]
        for row in found["workers"][:most]
    ]
    more = len(found["workers"]) - len(rows)
    return Rows(["worker", "kind", "answers", "spent"], rows + [[f"{more:,} more"]] * bool(more))


def certificate_line(found: dict[str, Any]) -> str | None:
    """A status's certificate, in words."""
    if found["certified"]:
        unseen = found["items"] - found["certificate"]["seen"]
        return f"{found['guarantee']} The expert never saw {unseen:,} of them."
    if found["max_error"] is None:
        return None
    return (
        f"The labels are not yet certified for an error of at most {100 * found['max_error']:g}%."
    )
