"""A job's accuracy against money, from a pilot. docs/plan.md has the method."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from crowd_env.aggregation.api import aggregate
from crowd_env.aggregation.crowds import evidence, fit_crowd
from crowd_env.core.loss import Loss
from crowd_env.core.roster import EXPERT, KINDS, PERSON, POOL, people
from crowd_env.labels.table import LabelTable
from crowd_env.models.annotators.storage import FittedCrowd
from crowd_lab.benchmark.evaluation.scoring import evaluation_keys
from crowd_lab.jobs.market import play_voi, with_purchase
from crowd_lab.jobs.plan.plain import mean_gains, plain_purchases

RESAMPLES = 6  # of the pilot's items, each with its own fit and simulation
PILOT_ITEMS = 1000  # the most that are used
SIMULATED_ITEMS = (200, 2000)  # as many as `WORK` allows
WORK = 15 * 10**6  # for one resample; about a second for each ten million
PEOPLE_PER_ITEM = 15  # of a larger crowd, so many at random are there to answer an item
POOL_ANSWERS = 20  # that a simulated pool has for an item
REPLAYS = 4  # of the pilot
MOST_PARTS = 20  # into which a simulated job is split, to match the pilot's size


class Curve(NamedTuple):
    """A row for each budget. Scores have two columns: the accuracy, and 1 less the loss as a
    share of `worst_loss`."""

    score: np.ndarray
    low: np.ndarray
    high: np.ndarray
    spending: np.ndarray
    """By kind of worker, for an item."""
    purchase: list[str]


def worst_loss(loss: Loss) -> float:
    """The most that a mean loss can be."""
    return float(loss.matrix.max(initial=0)) or 1.0


def _gains(table: LabelTable, loss: Loss) -> np.ndarray:
    """What a label adds to each of the two scores, by true class and label."""
    shares = np.bincount(np.asarray(table.truth), minlength=table.n_classes) / table.n_items
    return np.array([np.eye(table.n_classes), 1 - loss.costs(shares) / worst_loss(loss)])


def _log_odds(right: np.ndarray, n_items: int) -> np.ndarray:
    """With half an item more on either side (Haldane's correction), so that they are finite."""
    return special.logit((right.clip(0, 1) * n_items + 0.5) / (n_items + 1))


def _refitted(pilot: LabelTable, rng: np.random.Generator) -> FittedCrowd:
    """The crowd of a bootstrap sample, without those whose answers the sample missed."""
    roster = pilot.roster or people(pilot.n_workers)
    was_asked = np.bincount(pilot.worker, minlength=pilot.n_workers) > 0
    drawn = pilot.with_items(rng.integers(pilot.n_items, size=pilot.n_items))
    drawn = drawn if evidence(drawn)[1] else pilot
    person = roster.kind == PERSON
    alike = roster.capacity[person].all() and len(set(roster.price[person])) < 2
    crowd = fit_crowd(drawn, n_people=None if alike else pilot.n_workers)
    copies = crowd.copies * (roster.capacity != 0)
    missed = person & was_asked & (np.bincount(drawn.worker, minlength=pilot.n_workers) == 0)
    return replace(crowd, copies=copies * ~missed if copies[~missed].any() else copies)


def _all_answers(crowd: FittedCrowd, n_items: int, rng: np.random.Generator) -> LabelTable:
    """New items, with every answer that the crowd could give."""
    _, roster, parameters = crowd.simulated(crowd.roster)
    each = np.repeat(np.arange(len(roster.kind)), np.where(roster.kind == POOL, POOL_ANSWERS, 1))
    item, worker = np.repeat(np.arange(n_items), len(each)), np.tile(each, n_items)
    person = np.flatnonzero(roster.kind[each] == PERSON)
    absent = person[rng.random((n_items, len(person))).argsort(axis=1)[:, PEOPLE_PER_ITEM:]]
    absent += len(each) * np.arange(n_items)[:, None]
    item, worker = np.delete(item, absent.ravel()), np.delete(worker, absent.ravel())
    items = parameters.sample_items(n_items, rng)
    label = parameters.sample(items, item, worker, rng)
    sizes = n_items, len(roster.kind), len(crowd.classes)
    item_ids, worker_ids, classes = (np.arange(size).astype(object) for size in sizes)
    return LabelTable(
        item, worker, label, item_ids, worker_ids, classes, items.truth, roster=roster
    )


def _replayable(pilot: LabelTable) -> LabelTable | None:
    """The answers of those who can still be asked, on the items with a truth, which also stands
    for an expert's missing answers."""
    if pilot.truth is None or not (known := np.flatnonzero(pilot.truth >= 0)).size:
        return None
    table, truth = replace(pilot.with_items(known), gold=None), pilot.truth[known]
    roster = table.roster or people(table.n_workers)
    parts = [np.stack([table.item, table.worker, table.label])]
    for expert in np.flatnonzero(roster.kind == EXPERT):
        item = np.setdiff1d(np.arange(table.n_items), table.item[table.worker == expert])
        parts.append(np.stack([item, np.full(len(item), expert), truth[item]]))
    answers = np.hstack(parts)
    answers = answers[:, roster.capacity[answers[1]] != 0]
    return with_purchase(table, answers) if answers.size else None


def _prices(table: LabelTable) -> np.ndarray:
    return (table.roster or people(table.n_workers)).price


def _final_scores(table: LabelTable, answers: np.ndarray, loss: Loss) -> np.ndarray:
    """Under `auto`, with both its stages. Ties are broken at random."""
    result = aggregate(with_purchase(table, answers))
    return mean_gains(-loss.risks(result.probabilities), _gains(table, loss), table).mean(axis=0)


def _replayed(table: LabelTable, budgets: np.ndarray, seed: int, loss: Loss) -> np.ndarray:
    """The scores of `voi` on real answers, at each budget for an item."""
    keys = evaluation_keys(seed, REPLAYS)
    runs = play_voi(table, _prices(table), budgets * table.n_items, keys, loss)
    return np.mean([[_final_scores(table, own, loss) for own in run.answers()] for run in runs], 1)


def _simulated(table: LabelTable, budgets: np.ndarray, key: np.ndarray, loss: Loss) -> np.ndarray:
    """For each budget for an item: the scores, then the spending on an item by kind."""
    prices, kind, rows = _prices(table), (table.roster or people(0)).kind, []
    for played in play_voi(table, prices, budgets * table.n_items, key, loss):
        (answers,) = played.answers()
        workers = answers[1]
        spent = np.bincount(kind[workers], prices[workers], len(KINDS)) / table.n_items
        rows.append([*_final_scores(table, answers, loss), *spent])
    return np.array(rows)


def _at_pilot_size(job: LabelTable, n_parts: int, asked: np.ndarray) -> list[LabelTable]:
    """The same simulated items, as smaller jobs for the `asked` workers alone."""
    job = with_purchase(job, np.stack([job.item, job.worker, job.label])[:, asked[job.worker]])
    return [job.with_items(part) for part in np.array_split(np.arange(job.n_items), n_parts)]


def _telling_items(table: LabelTable, loss: Loss) -> np.ndarray:
    """On how many items each score rests. A balanced loss rests mostly on the rare classes'."""
    sizes = np.unique(np.asarray(table.truth), return_counts=True)[1]
    return np.array(
        [table.n_items, len(sizes) ** 2 / (1 / sizes).sum() if loss.balanced else table.n_items]
    )


def _above_plain(curve: Curve, real: LabelTable, budgets: np.ndarray, loss: Loss) -> None:
    """Raise `curve` to the best plain purchase at each budget, and its interval with it."""
    roster, size = real.roster or people(real.n_workers), _telling_items(real, loss)
    for n, found in enumerate(plain_purchases(real, roster, _gains(real, loss), budgets)):
        if not found:
            continue
        best = max(found, key=lambda own: (round(own.scores[1], 9), -own.spending.sum()))
        right, wrong = size * best.scores.clip(0, 1) + 0.5, size * (1 - best.scores).clip(0) + 0.5
        # The best of many owes something to luck, so its low end allows for their number.
        low, high = stats.beta.ppf([[0.025 / len(found)], [0.975]], right, wrong)
        if best.scores[1] > curve.score[n, 1]:
            curve.score[n], curve.spending[n] = best.scores, best.spending
            curve.low[n], curve.high[n] = (
                np.minimum(low, best.scores),
                np.maximum(high, best.scores),
            )
            curve.purchase[n] = best.name
        chosen_by = slice(0 if loss.is_accuracy else 1, None)
        curve.low[n, chosen_by] = np.clip(low, curve.low[n], curve.score[n])[chosen_by]


def _affordable_items(crowd: FittedCrowd, budgets: np.ndarray) -> int:
    """How many items can be simulated within `WORK`."""
    roster = crowd.simulated(crowd.roster)[1]
    prices = np.sort(np.repeat(roster.price, np.where(roster.kind == POOL, POOL_ANSWERS, 1)))
    choices = len(roster.kind) - max((roster.kind == PERSON).sum() - PEOPLE_PER_ITEM, 0)
    decisions = np.maximum(np.searchsorted(prices.cumsum(), budgets, "right"), 1).sum()
    work = decisions * (choices + 20) * (len(crowd.classes) ** 2 + 10)
    return int(np.clip(WORK // work, *SIMULATED_ITEMS))


def forecast(
    pilot: LabelTable,
    n_items: int,
    budgets: np.ndarray,
    seed: int,
    loss: Loss,
    advance: Callable[[float], None],
) -> tuple[Curve, int]:
    """The curve at rising `budgets` for an item, and the items with a truth that anchor it.

    Everyone in the pilot's roster has a price. With a truth the estimate is, in log odds, the
    pilot's own replay plus what the simulation gains from the pilot's size to the job's.
    """
    keys, rng = evaluation_keys(seed, RESAMPLES), np.random.default_rng(seed)
    pilot = replace(pilot, inputs=None)
    if pilot.n_items > PILOT_ITEMS:  # those with a truth first, then those with most answers
        votes = pilot.answer_counts() > 1
        known = [given < 0 for given in (pilot.gold, pilot.truth) if given is not None]
        pilot = pilot.with_items(np.lexsort((rng.random(len(votes)), ~votes, *known))[:PILOT_ITEMS])
    crowds, real = [_refitted(pilot, rng) for _ in keys], _replayable(pilot)
    size = min(n_items, _affordable_items(crowds[0], budgets))
    anchor, variance = np.zeros((2, len(budgets), 2))
    if real is not None:
        # Past what the pilot bought, the correction stays as it is there.
        spent = _prices(real)[real.worker].sum() / real.n_items
        within, row = np.unique(np.minimum(budgets, spent), return_inverse=True)
        anchor = _log_odds(_replayed(real, within, seed, loss), real.n_items)[row]
        variance = 1 / (_telling_items(real, loss) * special.expit(anchor) * special.expit(-anchor))
    odds, spending = [], []
    for crowd, key in zip(crowds, keys[:, None]):
        job = _all_answers(crowd, size, rng)
        found = _simulated(job, budgets, key, loss)
        odds.append(anchor + _log_odds(found[:, :2], size))
        spending.append(found[:, 2:])
        if real is not None:
            asked = np.repeat(np.bincount(real.worker, minlength=real.n_workers) > 0, crowd.copies)
            n_parts = int(np.clip(round(size / real.n_items), 1, MOST_PARTS))
            same = np.isin(within, budgets) & (n_parts == 1) & asked.all()  # as was just played
            small = found[np.searchsorted(budgets, within), :2]
            if not same.all():
                parts = _at_pilot_size(job, n_parts, asked | ~asked.any())
                played = [_simulated(part, within[~same], key, loss) for part in parts]
                small[~same] = np.mean(played, axis=0)[:, :2]
            odds[-1] -= _log_odds(small, size)[row]
        advance(1 / RESAMPLES)
    centre = np.median(odds, axis=0)
    if real is not None:  # the job's own items, whose luck that difference cancels
        variance = variance + 1 / (n_items * special.expit(centre) * special.expit(-centre))
    spread = stats.t.ppf(0.975, RESAMPLES - 1) * np.std(odds, axis=0, ddof=1)
    half = np.hypot(stats.norm.ppf(0.975) * np.sqrt(variance), spread)
    # More money is taken never to hurt. The interval holds the smoothed curve and the rough one.
    rising = np.transpose([optimize.isotonic_regression(own).x for own in special.expit(centre).T])
    ends = special.expit([centre - half, centre + half])
    low, high = np.minimum(ends[0], rising), np.maximum(ends[1], rising)
    curve = Curve(rising, low, high, np.mean(spending, 0), ["crowd next"] * len(budgets))
    if real is None:
        return curve, 0
    _above_plain(curve, real, budgets, loss)
    return curve, real.n_items
