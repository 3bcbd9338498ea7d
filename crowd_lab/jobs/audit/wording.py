"""An audit's summary in words and tables, for the terminal and for a job's report."""

from typing import Any, NamedTuple

MOST_DIFFERENCES = 20  # that are shown


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _cell(found: dict[str, float | None], style: str = ".1%") -> str:
    if found["estimate"] is None:
        return ""
    return f"{found['estimate']:{style}} ({found['low']:{style}} to {found['high']:{style}})"


def headline(summary: dict[str, Any]) -> str:
    accuracy = summary["accuracy"]
    mean = f" The true mean is {_cell(summary['mean'], 'z.2f')}." if "mean" in summary else ""
    return (
        f"{accuracy['estimate']:.1%} of the final labels are right (95% interval "
        f"{accuracy['low']:.1%} to {accuracy['high']:.1%}), by {summary['checked']:,} checked of "
        f"{summary['audited_items']:,} items. The aggregator's mean confidence is "
        f"{summary['mean_confidence']:.1%}.{mean}"
    )


def recalled(summary: dict[str, Any]) -> str:
    """Of a job's audit, after which its labels have moved on."""
    accuracy = _cell(summary["accuracy"])
    return (
        f"When the last audit was drawn, {accuracy} of the labels were right, by "
        f"{summary['checked']:,} checks, which have since corrected and informed the labels."
    )


def _groups(summary: dict[str, Any]) -> Table:
    last, groups = list(summary["shares"])[-1], summary["groups"]
    header = [summary["by"], "checked", "accuracy"]
    rows = [[name, f"{own['checked']:,}", _cell(own["accuracy"])] for name, own in groups.items()]
    if "mean" in summary or len(summary["shares"]) == 2:
        header.append("true mean" if "mean" in summary else f"true share of {last}")
        for row, own in zip(rows, groups.values()):
            row.append(_cell(own["mean"], "z.2f") if "mean" in own else _cell(own["shares"][last]))
    return Table(f"By {summary['by']}", header, rows)


def _differences(pairs: list[dict[str, Any]]) -> Table:
    """The clearest first."""
    shown = sorted(pairs, key=lambda pair: min(-pair["low"], pair["high"]))[:MOST_DIFFERENCES]
    style = "+z.2f" if pairs[0]["of"] == "mean" else "+z.1%"
    rows = [[f"{pair['first']} less {pair['second']}", _cell(pair, style)] for pair in shown]
    title = f"The {len(shown)} clearest of {len(pairs):,} differences"
    return Table(
        title if len(shown) < len(pairs) else "Differences", ["pair", pairs[0]["of"]], rows
    )


def tables(summary: dict[str, Any]) -> list[Table]:
    header = ["class", "true share", "share of final labels", "precision", "recall"]
    rows = [
        [name, _cell(share), f"{share['labelled']:.1%}"]
        + [_cell(summary[key][name]) for key in ("precision", "recall")]
        for name, share in summary["shares"].items()
    ]
    found = [Table("By class", header, rows)]
    if "groups" in summary:
        found.append(_groups(summary))
    if summary.get("differences"):
        found.append(_differences(summary["differences"]))
    return found
