"""The suites' shipped results. Nothing is played."""

import json
from importlib import resources
from typing import Any

from crowd_lab.benchmark.suite import tables
from crowd_lab.benchmark.suite.cells import TEST
from crowd_lab.benchmark.suite.versions import SUITES
from docs.tables.common import table


def _shipped(version: int) -> dict[str, Any]:
    return json.loads(
        (resources.files("crowd_lab.benchmark.suite") / SUITES[version].results_file).read_bytes()
    )


def _cells(version: int) -> str:
    result, rows = _shipped(version), []
    for cell in result["table"]:
        done = [r for r in result["cells"] if r["cell"] == cell["cell"] and r["status"] == "done"]
        best = max(done, key=lambda row: row[cell["measure"]])
        arguments = {k: v for k, v in cell["arguments"].items() if k not in ("budget", "prices")}
        shown = ", ".join(f"`{k}={str(v).replace(' ', '')}`" for k, v in arguments.items())
        accuracy, error = best[cell["measure"]], best[f"{cell['measure']}_se"]
        rows.append([
            *(cell["cell"], cell["group"], cell["env"].removesuffix("-v0"), shown),
            *(f"`{best['policy']}`", f"{cell['arguments']['budget']:,}", f"{cell['episodes']:,}"),
            *(f"{accuracy:.3f} ± {error:.3f}", f"{cell['ceiling'] - accuracy:z.3f}"),
        ])  # fmt: skip
    header = ["Cell", "Group", "Environment", "Arguments", "Our best", "Budget", "Episodes"]
    roomy = sum(float(row[-1]) >= 0.01 for row in rows)
    caption = f"± is the standard error. {roomy} of the {len(rows)} cells have a point of headroom."
    return table([*header, "Its accuracy", "Headroom"], rows, caption, 5)


def cells_1() -> str:
    return _cells(1)


def cells_2() -> str:
    return _cells(2)


def _scores(held_out: bool) -> str:
    result: dict[str, Any] = _shipped(2) | {"shipped": []}
    result["table"] = [cell for cell in result["table"] if (cell["group"] == TEST) == held_out]
    result["cells"] = [row for row in result["cells"] if row["policy"] != "uniform"]
    return "\n".join(own.markdown() for own in tables.cell_scores(result))


def scores_2() -> str:
    return _scores(held_out=False)


def held_out() -> str:
    result = _shipped(2)
    cells = [cell for cell in result["table"] if cell["group"] == TEST]
    found: dict[str, list[str]] = {}
    for row in result["cells"]:
        if row["status"] == "done" and row["cell"] in [cell["cell"] for cell in cells]:
            entry = f"{row['accuracy']:.3f} ± {row['accuracy_se']:.3f}"
            found.setdefault(row["policy"], []).append(entry)
    gaps = {"voi": ""}
    for row in result["test_differences"]:
        if "voi" in (pair := (row["policy"], row["other"])):
            gap = row["score_diff"] * (-1 if pair[0] == "voi" else 1)
            gaps[pair[pair[0] == "voi"]] = f"{gap:+z.2f} ± {row['score_diff_se']:.2f}"
    rows = [[f"`{name}`", *own, gaps[name]] for name, own in found.items()]
    rows.append(["All labels", *(f"{cell['ceiling']:.3f}" for cell in cells), ""])
    caption = (
        "Accuracy under `auto` from two labels an item, and the paired difference from `voi` in "
        "mean score. ± is the standard error over episodes and the choice of items. Labels of "
        f"{'; '.join(tables.credits(cells))}."
    )
    return table(["Policy", *(cell["cell"] for cell in cells), "Score less `voi`'s"], rows, caption)
