"""An audit's summary in words and tables, for the terminal and for a job's report."""

from typing import Any

from crowd_lab.reporting.terminal import Rows, by_column

MOST_DIFFERENCES = 20  # that are shown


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


def _groups(summary: dict[str, Any]) -> Rows:
    last, groups = list(summary["shares"])[-1], summary["groups"].values()
    columns = {
        "checked": [f"{own['checked']:,}" for own in groups],
        "accuracy": [_cell(own["accuracy"]) for own in groups],
    }
    if "mean" in summary:
        columns["true mean"] = [_cell(own["mean"], "z.2f") for own in groups]
    elif len(summary["shares"]) == 2:
        columns[f"true share of {last}"] = [_cell(own["shares"][last]) for own in groups]
    return by_column({"group": summary["groups"], **columns}, f"By {summary['by']}")


def _differences(pairs: list[dict[str, Any]]) -> Rows:
    """The clearest first."""
    shown = sorted(pairs, key=lambda pair: min(-pair["low"], pair["high"]))[:MOST_DIFFERENCES]
    style = "+z.2f" if pairs[0]["of"] == "mean" else "+z.1%"
    rows = [[f"{pair['first']} less {pair['second']}", _cell(pair, style)] for pair in shown]
    title = f"The {len(shown)} clearest of {len(pairs):,} differences"
    return Rows(["pair", pairs[0]["of"]], rows, title if len(shown) < len(pairs) else "Differences")


def tables(summary: dict[str, Any]) -> list[Rows]:
    shares = summary["shares"]
    columns = {
        "class": shares,
        "true share": map(_cell, shares.values()),
        "share of final labels": [f"{share['labelled']:.1%}" for share in shares.values()],
        **{key: map(_cell, summary[key].values()) for key in ("precision", "recall")},
    }
    found = [by_column(columns, "By class")]
    if "groups" in summary:
        found.append(_groups(summary))
    if summary.get("differences"):
        found.append(_differences(summary["differences"]))
    return found
