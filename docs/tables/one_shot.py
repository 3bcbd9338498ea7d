"""The one-shot problem: the aggregators' errors, and the page's two pictures."""

from typing import Any

from crowd_lab import oneshot
from docs.tables.common import SEED, command, table


def _error(row: dict[str, Any]) -> str:
    digits = 3 if row["error"] > 0.03 else 4 if row["error"] > 0.001 else 5
    return f"{row['error']:.{digits}f} ± {row['error_se']:.{digits}f}"


def errors() -> str:
    command(f"oneshot --degree 10 --seed {SEED} --plot docs/images/one-shot-error.png")
    command("oneshot --target-error 0.01 --plan --plot docs/images/one-shot-cost.png")
    rows = []
    for crowd, degree in [
        *(("spammer-hammer", n) for n in (5, 10, 15, 25)),
        ("beta", 15),
        ("gaussian", 15),
    ]:
        found = oneshot.compare(1000, degree, 0.3, crowd=crowd, seed=SEED)
        rows.append([crowd, degree, *map(_error, found["rows"]), f"{found['oracle_bound']:.5f}"])
    header = ["Crowd", "l", *(f"`{row['aggregator']}`" for row in found["rows"]), "Oracle bound"]
    caption = "The error over 100 (l, l) graphs of 1,000 tasks at q = 0.3, ± its standard error."
    return table(header, rows, caption)
