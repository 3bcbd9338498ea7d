"""`crowd status`."""

from typing import Any

from crowd_lab.cli import labels
from crowd_lab.cli.options import Folder, Json
from crowd_lab.jobs.audit.wording import recalled
from crowd_lab.jobs.job.ledger import check_ledger, opened
from crowd_lab.jobs.job.status import certificate_line, money_line, spending_rows, status
from crowd_lab.reporting.terminal import print_json, print_table, results

MOST_WORKERS = 20  # that are shown


def show(found: dict[str, Any], currency: str, by_worker: bool = True) -> None:
    results.print(f"{found['labelled']:,} of {found['items']:,} items have a label.")
    results.print(money_line(found, currency))
    if unused := [f"{n:,} {why.replace('_', ' ')}" for why, n in found["dropped"].items()]:
        results.print(f"Answers that are not used: {', '.join(unused)}.")
    if by_worker and found["workers"]:
        results.print()
        print_table(*spending_rows(found, MOST_WORKERS, currency), text_columns=2)
        results.print()
    audit = found["audit"] and recalled(found["audit"])
    for line in filter(None, [certificate_line(found), audit, found["next"]]):
        results.print(line)


def command(folder: Folder, currency: labels.Currency = "", as_json: Json = False) -> None:
    """Show a job's money, labels and certificate, and what to do next."""
    check_ledger(folder)
    with opened(folder) as ledger:
        found = status(ledger)
    if as_json:
        print_json(found)
    else:
        show(found, currency)
