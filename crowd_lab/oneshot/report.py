"""What `crowd oneshot` prints: a table for each part that its result has."""

import math
from typing import Any

from crowd_lab.reporting.terminal import print_table, results


def _error(error: float, standard_error: float | None = None) -> str:
    """Four decimals, or more where a small error needs them."""
    digits = min(12, max(4, 1 - math.floor(math.log10(error or 1))))
    spread = "" if standard_error is None else f" ± {standard_error:.{digits}f}"
    return f"{error:.{digits}f}{spread}"


def show(result: dict[str, Any]) -> None:
    title = "{tasks:,} tasks, {crowd} crowd, q = {q:g}, trials: {trials}"
    if "rows" in result:
        rows = [
            [own["aggregator"], _error(own["error"], own["error_se"])] for own in result["rows"]
        ]
        rows.append(["oracle bound", _error(result["oracle_bound"])])
        title += f", {result['degree'] * result['groups']} labels each"
        print_table(["aggregator", "error"], rows, title.format(**result))
    if "known_q" in result:
        told = "q known" if result["crowd"] == "spammer-hammer" else "designed for hammers at q"
        rows = [
            [name, _error(row["error"], row["error_se"]), f"{row['labels_per_task']:,.1f}"]
            for name, row in [("doubling, q hidden", result), (told, result["known_q"])]
            if row
        ]
        print_table(["system", "error", "labels per task"], rows, title.format(**result))
        results.print()
    if "plan" in result:
        rows = [[name, f"{n:,}" if n else "out of reach"] for name, n in result["plan"].items()]
        title = "Planned for error {target_error:g}: {tasks:,} tasks, a share {q:g} of hammers"
        print_table(["method", "labels per task"], rows, title.format(**result))
    if sizes := result.get("design"):
        results.print("For budget-optimal: --degree {degree} --groups {groups}".format(**sizes))
