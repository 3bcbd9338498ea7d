"""`crowd_lab.Job`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowd_env import checks
from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.read import Reading, Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_env.labels.wording import python_caller, warn
from crowd_lab.jobs.aggregate.answers import with_inputs
from crowd_lab.jobs.job import asking, running, setting_up, telling
from crowd_lab.jobs.job.buying import Buyer
from crowd_lab.jobs.job.certifying import Certifier, note_progress
from crowd_lab.jobs.job.contents import item_cells
from crowd_lab.jobs.job.ledger import Ledger, check_ledger, created, opened
from crowd_lab.jobs.job.source import JobLabels
from crowd_lab.jobs.job.status import name_unknown, status, unknown_workers


class Added(NamedTuple):
    campaign: Campaign | None
    new: int
    warnings: list[str]


def create(
    folder: Path,
    items: Source,
    classes: Any,
    roster: Source | None,
    budget: float | None,
    price: float | None,
    gold: Source | None,
    predictions: Source | None,
    loss: Any,
    max_error: float | None,
    seed: int,
) -> list[str]:
    """As `Job.create`. Returns warnings."""
    with created(folder) as ledger:
        ledger["seed"] = checks.whole("--seed", seed, 0)
        if price is not None:
            ledger["price"] = round(checks.number("--price", price, 1e-9, checks.MAX_COUNT), 9)
        if max_error is not None:
            name = "--max-error, a share such as 0.05,"
            ledger["max_error"] = checks.number(name, max_error, 0, 1, "()")
        setting_up.set_items(ledger, items)
        setting_up.set_classes(ledger, classes, loss)
        if predictions is not None:
            setting_up.set_predictions(ledger, predictions)
        added = add(ledger, None, Reading(gold=gold, roster=roster), budget)
        if max_error is not None:
            Certifier(Buyer(ledger)).check_budget()
    return added.warnings


def add(ledger: Ledger, answers: Sources | None, reading: Reading, budget: float | None) -> Added:
    """Enter answers, and the roster and the gold of `reading`."""
    warnings, campaign, new = list[str](), None, 0
    if reading.classes or reading.predictions is not None:
        raise InputError("A job's classes and predictions are given once, to crowd init.")
    if budget is not None:
        setting_up.set_budget(ledger, budget)
    if reading.roster is not None:
        warnings += setting_up.set_roster(ledger, reading.roster)
    if reading.gold is not None:
        setting_up.set_gold(ledger, reading.gold, reading.items)
    if as_list(answers):
        campaign, new = telling.tell(ledger, as_list(answers), reading)
        warnings += campaign.warnings
    note_progress(ledger)
    if strangers := unknown_workers(ledger):
        warnings.append(name_unknown(strangers))
    return Added(campaign, new, warnings)


class Job:
    """A folder that remembers a job's items, requests, answers and money.

    Each method reads the folder afresh, so several processes may share a job. The functions of
    `crowd_lab` take a job in place of labels.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        check_ledger(self.folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Job({str(self.folder)!r})"

    @classmethod
    @python_caller()
    def create(
        cls,
        folder: str | os.PathLike[str],
        items: Source,
        classes: Iterable[Any],
        *,
        roster: Source | None = None,
        budget: float | None = None,
        price: float | None = None,
        gold: Source | None = None,
        predictions: Source | None = None,
        loss: Any = "accuracy",
        max_error: float | None = None,
        seed: int = 0,
    ) -> "Job":
        """Make a job in a new or empty folder.

        `items` has an `item` column, and whatever the workers are to see. `price` is that of a
        label where the roster gives none. With `max_error`, the job ends with a certificate: with
        95% confidence, at most that share of its labels differ from the expert's.
        """
        given = roster, budget, price, gold, predictions, loss, max_error, seed
        warn(create(Path(folder), items, classes, *given))
        return cls(folder)

    @python_caller()
    def ask(
        self,
        budget: float | None = None,
        *,
        count: int | None = None,
        max_per_item: int | None = None,
    ) -> pd.DataFrame:
        """The next requests, a row each: `item`, with a roster `worker`, and the item's columns.

        They are now pending, and hold their money. With no size, a round of a sensible one. No
        rows mean that there is nothing to ask for now, and `attrs["notes"]` says why.
        """
        with opened(self.folder, write=True) as ledger:
            batch = asking.ask(ledger, count, budget, max_per_item)
            cells = item_cells(ledger, np.repeat(batch.requests.item, batch.requests.labels))
            has_numbers = ledger["workers_are_numbers"]
        frame = batch.to_frame().astype({"worker": int} if has_numbers else {})
        frame = frame.loc[frame.index.repeat(frame.pop("count"))].reset_index(drop=True)
        frame = with_inputs(frame.assign(item=cells.pop("item")), cells).infer_objects()
        frame.attrs.update(cost=batch.cost, buys_little=batch.buys_little, notes=batch.warnings())
        return frame

    @python_caller()
    def tell(
        self,
        answers: Sources | None = None,
        *,
        gold: Source | None = None,
        roster: Source | None = None,
        budget: float | None = None,
        exclude_workers: Iterable[object] = (),
        **columns: Any,
    ) -> None:
        """Enter answers: frames or exports, read as by `crowd_lab.aggregate`. Telling twice changes
        nothing, and neither does a call that raises.

        `gold` joins the job's known answers. `roster` and `budget` replace the job's.
        """
        reading = Reading.of(
            columns, gold, roster, columns.pop("predictions", None), exclude_workers
        )
        with opened(self.folder, write=True) as ledger:
            added = add(ledger, answers, reading, budget)
        warn(added.warnings)

    def cancel(self) -> int:
        """Give up the pending requests, free their money, and count them."""
        with opened(self.folder, write=True) as ledger:
            return asking.cancel(ledger)

    @python_caller()
    def run(
        self, workers: Mapping[str, running.Function], threads: int = 1, *, progress: bool = True
    ) -> dict[str, Any]:
        """Ask these workers in rounds, until the budget is spent or the job is certified.

        Each function takes an item's row as a dict, and returns a class, or a class and its
        confidence. Up to `threads` calls are made at once, and each answer is stored as it comes.
        A call that raises is made once more, and then its error stops the run. Returns the status.
        """
        threads = checks.whole("threads", threads, high=running.MAX_THREADS)
        notes = running.run(self.folder, workers, threads, checks.flag("progress", progress))
        found = self.status()
        if found["max_error"] is not None and not found["certified"]:
            warn([f"The job is not certified yet. {' '.join(notes)}"])
        return found

    @python_caller()
    def labels(self, probabilities: bool = False) -> pd.DataFrame:
        """As `crowd_lab.aggregate`, with a row for every item. One with no label yet has NaN."""
        source = JobLabels(self.folder)
        if not source.status["labelled"]:
            source.table = source.campaign.table.with_items(np.zeros(0, int))
        result = source.aggregate("auto")
        warn(source.campaign.warnings + result.warnings)
        frame = source.item_table(result.to_frame(checks.flag("probabilities", probabilities)))
        return source.typed(frame, "item", "label")

    def status(self) -> dict[str, Any]:
        """The keys of `crowd status --json`."""
        with opened(self.folder) as ledger:
            return status(ledger)
