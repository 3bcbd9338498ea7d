"""What will the whole job cost, and how accurate will it be?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crowd_env import checks
from crowd_env.aggregation.crowds import fit_crowd
from crowd_env.core.money import MAX_MONEY
from crowd_env.core.roster import EXPERT, KINDS, POOL, Roster
from crowd_env.errors import InputError
from crowd_env.labels.columns import listing
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.plan.forecast import POOL_ANSWERS, forecast, worst_loss
from crowd_lab.jobs.prices import priced_roster

MOST_LABELS = 15  # for an item, beside an expert's, at the largest default budget
MOST_BUDGETS = 10  # by default
MAX_BUDGETS = 50
UPPER_ESTIMATE = (
    "This forecast is an upper estimate: with no truth, nothing shows how often the workers agree "
    "on a wrong answer, and the interval leaves that out. Check 100 or more random items of the "
    "pilot, and give them as --truth."
)


def _default_budgets(roster: Roster, n_items: int) -> np.ndarray:
    """From the cheapest label on every item to the dearest labels and an expert's, doubling."""
    is_open, expert = roster.capacity != 0, roster.kind == EXPERT
    crowd = np.repeat(
        roster.price, (is_open & ~expert) * np.where(roster.kind == POOL, POOL_ANSWERS, 1)
    )
    most = np.sort(crowd)[-MOST_LABELS:].sum() + sum(np.sort(roster.price[is_open & expert])[:1])
    prices = roster.price[is_open]
    if not most:
        return np.zeros(1)
    least = prices[prices > 0].min()
    steps = np.geomspace(least, most, min(math.ceil(2 * math.log2(most / least)) + 1, MOST_BUDGETS))
    budgets = [float(f"{each:.2g}") for each in steps[1:-1] * n_items]
    ends = np.round([prices.min() * n_items, least * n_items, most * n_items], 9)
    return np.unique([*budgets, *ends])


def _budget_for(target: float, budgets: np.ndarray, accuracy: np.ndarray) -> float | None:
    """Where the curve, straight between its points, first reaches the target."""
    if not (reached := accuracy >= target).any():
        return None
    step = slice(max(reached.argmax() - 1, 0), reached.argmax() + 1)
    between = float(f"{np.interp(target, accuracy[step], budgets[step]):.3g}")
    return float(np.clip(between, budgets[step][0], budgets[step][-1]))


def plan_job(
    source: Exports,
    n_items: int | None,
    budgets: Sequence[float],
    target: float | None,
    price: float | None,
    seed: int,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    """The keys of `crowd plan --json`. A job's own size is the default."""
    pilot, price = source.pilot(), source.price if price is None else price
    if n_items is None and source.status is None:
        raise InputError("Give the size of the whole job as --n-items.")
    n_items = source.campaign.table.n_items if n_items is None else n_items
    n_items, seed = (
        checks.whole("--n-items", n_items, high=checks.MAX_ITEMS),
        checks.whole("seed", seed, 0),
    )
    checks.within_limit("The number of budgets", len(budgets), MAX_BUDGETS)
    shown = np.unique([checks.number("--budget", each, 0, MAX_MONEY) for each in budgets])
    if target is not None:
        target = checks.number("--target, a share such as 0.9,", target, 0, 1, "(]")
    if price is not None:
        checks.number("--price", price, 0, checks.MAX_COUNT, "(]")
    roster, priced, warnings = priced_roster(pilot, price)
    if not (is_open := roster.capacity != 0).any():
        raise InputError("Nobody can be asked: every worker has a capacity of 0 in --roster.")
    if len(shown) and shown[0] < (cheapest := roster.price[is_open].min()):
        raise InputError(
            f"--budget {shown[0]:g} buys no label: the cheapest costs {cheapest:g}. Raise it."
        )
    pilot = replace(pilot, roster=roster)
    fit_crowd(pilot)  # refuses a pilot that shows nothing
    idle = (
        is_open & (roster.kind != EXPERT) & (np.bincount(pilot.worker, minlength=len(is_open)) == 0)
    )
    if idle.any():
        warnings.append(
            f"The pilot has no label from {listing(pilot.worker_ids[idle], 4)}, who are taken to "
            "be typical of their kind. Have them label some of its items."
        )

    played = shown
    if target is not None or not len(shown):
        played = np.union1d(shown, _default_budgets(roster, n_items))
    curve, scored = forecast(pilot, n_items, played / n_items, seed, source.loss, advance)
    losses = worst_loss(source.loss) * (1 - np.array([curve.score, curve.high, curve.low])[..., 1])
    accuracy, low, high = (own[:, 0] for own in curve[:3])
    rows = [
        {
            "budget": float(played[n]),
            "accuracy": float(accuracy[n]),
            "low": float(low[n]),
            "high": float(high[n]),
            **dict(zip(("loss", "loss_low", "loss_high"), losses[:, n].tolist())),
            "purchase": curve.purchase[n],
            "spending": {
                KINDS[k]: round(float(curve.spending[n, k]) * n_items, 6)
                for k in np.unique(roster.kind[is_open])
            },
        }
        for n in np.flatnonzero(np.isin(played, shown) | (not len(shown)))
    ]
    needed = {
        key: None if target is None else _budget_for(target, played, values)
        for key, values in (("needed_budget", accuracy), ("safe_budget", low))
    }
    return {
        "n_items": n_items,
        "pilot_items": pilot.n_items,
        "scored_items": scored,
        "unit": "money" if priced else "labels",
        "upper_estimate": not scored,
        "target": target,
        **needed,
        "largest_budget": float(played[-1]),
        "best_accuracy": float(accuracy[-1]),
        "rows": rows,
        "warnings": warnings + [UPPER_ESTIMATE] * (not scored),
    }
