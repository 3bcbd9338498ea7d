"""Savings in words, as a table and as a page."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crowd_env.labels.campaign import Campaign
from crowd_lab.jobs.aggregate.answers import worker_table
from crowd_lab.jobs.prices import money
from crowd_lab.jobs.quality import least_certain, worker_section
from crowd_lab.jobs.savings.findings import TOLERANCE, Savings
from crowd_lab.jobs.summary import counted, reading_lines, without_folders
from crowd_lab.reporting.figures import new_figure
from crowd_lab.reporting.html import write_page
from crowd_lab.reporting.terminal import Rows, with_error

NO_TRUTH = (
    "There are no right answers to score against, so the figures are agreement with the result "
    "from all labels. That is not accuracy, and it flatters large shares, which have most of "
    "their labels in common with that result. Give --truth for accuracy."
)
FEW_ITEMS = 200  # below this, one item is more than the half point
BOUGHT = {"uniform": "spread evenly over the items", "voi": "chosen as crowd next does (voi)"}


def verdict(found: Savings, currency: str) -> list[str]:
    """The finding, how it compares with the usual majority vote, and what it rests on."""
    lines = [_saving(found, currency), _against_the_vote(found), _basis(found)]
    return [line for line in lines if line]


def _saving(found: Savings, currency: str) -> str:
    best, total, of = found.best, len(found.table), f"of the {found.share_of}"
    if (peak := found.beats_all_labels) is not None:
        return (
            f"More labels made the result worse: all {total:,} get {found.all_labels:.1%} of the "
            f"items right, and {peak['share']:.0%} {of}, {BOUGHT[peak['policy']]}, got "
            f"{peak['accuracy']:.1%}. That is no saving to count on. Look for workers who mislead "
            "the aggregator, or give it known answers."
        )
    goal = (
        f"come within half a point of the accuracy of all labels, {found.all_labels:.1%}"
        if found.measure == "accuracy"
        else "agree with the result from all labels on at least 99.5% of the items"
    )
    if best["share"] == 1:
        return f"No saving: crowd next needs all {total:,} labels to {goal}."
    words = (
        f"{best['share']:.0%} {of} ({best['labels']:,} of {total:,} answers), "
        f"{BOUGHT[best['policy']]}, would {goal}."
    )
    if found.cost is None:
        return words
    saved, cost = (money(amount, currency) for amount in (found.totals()["saved"], found.cost))
    return f"{words} That saves {saved} of {cost}."


def _against_the_vote(found: Savings) -> str:
    if found.majority is None:
        return ""
    vote, row = f"majority vote over all labels ({found.majority:.1%})", found.beats_majority
    if found.vote_wins:
        return f"A plain {vote} is more accurate than the aggregator ({found.all_labels:.1%})."
    if row is None:
        return f"A plain {vote} is as accurate."
    if row["share"] == 1:
        return f"A plain {vote} is less accurate."
    return (
        f"{row['share']:.0%} of the {found.share_of}, {BOUGHT[row['policy']]}, already beat a "
        f"{vote}, with {row['accuracy']:.1%}."
    )


def _basis(found: Savings) -> str:
    words = f"The {found.measure} rests on {counted(found.scored_items, 'item')}."
    if found.measure == "agreement":
        return words
    words += (
        f" From their choice, it has a standard error of {100 * found.all_labels_se:.1f} points"
    )
    row = found.best if found.beats_all_labels is None else found.beats_all_labels
    if row["share"] == 1:
        return f"{words}."
    error = found.difference_se[found.rows.index.get_loc(row.name)]
    return (
        f"{words}, and the gap between {row['share']:.0%} and all labels one of {100 * error:.1f}."
    )


def caveats(found: Savings) -> list[str]:
    """What a reader must know before trusting the verdict."""
    notes = [NO_TRUTH] if found.measure == "agreement" else []
    if found.scored_items < FEW_ITEMS:
        notes.append(
            f"The figures rest on {counted(found.scored_items, 'item')}, so one item is more than "
            "half a point. Take the shares as rough."
        )
    return notes


def needed_table(found: Savings, currency: str) -> Rows:
    """Each policy's needed share."""
    header = ["policy", "share needed", "labels", found.measure]
    rows = []
    for row in found.needed.itertuples():
        cells = [row.policy, f"{row.share:.0%}", f"{row.labels:,}"]
        cells.append(with_error(row.accuracy, row.accuracy_se))
        if found.cost is not None:
            cells += [money(row.cost, currency), money(found.cost - row.cost, currency)]
        rows.append(cells)
    rest = "saved" if found.beats_all_labels is None else "unspent"
    return Rows(header + ["cost", rest] * (found.cost is not None), rows)


def curves(found: Savings) -> Figure:
    """Each policy's accuracy against its share of the labels."""
    figure, (axes,) = new_figure(size=(8, 4.2))
    for (policy, rows), needed in zip(
        found.rows.groupby("policy", sort=False), found.needed.itertuples()
    ):
        share, mean, error = (rows[name] for name in ("share", "accuracy", "accuracy_se"))
        style = "--" if policy == "tiebreak" else "-"  # it often lies on top of uniform
        (line,) = axes.plot(share, mean, style, label=policy)
        axes.fill_between(
            share, mean - error, mean + error, color=line.get_color(), alpha=0.2, lw=0
        )
        axes.plot(needed.share, needed.accuracy, "o", color=line.get_color())
    top = found.all_labels
    axes.axhspan(top - TOLERANCE, top, color="0.5", alpha=0.25, lw=0, label="within half a point")
    if found.majority is not None:
        axes.axhline(found.majority, color="0.3", ls=":", label="majority vote, all labels")
    # Shares too small to label every item once would squeeze the part that matters.
    useful = found.rows["accuracy"][found.rows["labels"] >= found.table.n_items]
    low = min(useful.min(), found.needed["accuracy"].min(), top - 0.05)
    vote = top if found.majority is None else found.majority
    axes.set_ylim(min(low, vote) - 0.01, max(found.rows["accuracy"].max(), vote) + 0.01)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    name = "Accuracy" if found.measure == "accuracy" else "Agreement with the all-labels result"
    axes.set(xlabel=f"Share of the {found.share_of}", ylabel=name)
    axes.legend(loc="lower right", frameon=False)
    return figure


def write_report(path: Path, campaign: Campaign, found: Savings, currency: str) -> None:
    """One HTML file with the plots, the least certain items and the workers."""
    warnings = caveats(found) + campaign.warnings + found.result.warnings
    write_page(
        path,
        "savings.html",
        "Could you have paid less?",
        found=found,
        verdict=verdict(found, currency),
        warnings=without_folders(warnings, campaign),
        needed=needed_table(found, currency),
        curves=curves(found),
        items=least_certain(found.table, found.result),
        workers=worker_section(found.table, worker_table(found.table, found.result)),
        reading=without_folders(reading_lines(campaign), campaign),
    )
