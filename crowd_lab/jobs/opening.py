"""Exports, or a job in their place."""

import os
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError
from crowd_env.labels.items import read_items
from crowd_env.labels.read import Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.job.ledger import FILE, check_ledger
from crowd_lab.jobs.reading import Reading


def job_among(labels: Sources | None, reading: Reading, **others: Any) -> Path | None:
    """The folder, if `labels` is a job. It takes no reading option, and none of the `others`."""
    paths = [Path(each) for each in as_list(labels) if isinstance(each, str | os.PathLike)]
    if not (folder := next((path for path in paths if (path / FILE).exists()), None)):
        return None
    if len(as_list(labels)) > 1:
        raise InputError(f"{folder} is a job, and comes alone. Give it exports with crowd add.")
    given = {"gold": reading.gold, "roster": reading.roster, "predictions": reading.predictions}
    given |= {"exclude_worker": as_list(reading.exclude_workers) or None, **others}
    given |= {"class" if n == "classes" else n: value for n, value in reading.columns.items()}
    for name, value in given.items():
        if value is not None and not isinstance(value, bool):
            raise InputError(
                f"--{name.replace('_', '-')} does not go with a job, which remembers what crowd "
                "init and crowd add gave it. Leave it out."
            )
    check_ledger(folder)
    return folder


def open_labels(
    labels: Sources,
    reading: Reading,
    truth: Source | None = None,
    items: Source | None = None,
    loss: Any = None,
) -> Exports:
    sheet = None if items is None else read_items(items)
    if folder := job_among(labels, reading):
        from crowd_lab.jobs.job.source import JobLabels  # loads the policies

        return JobLabels(folder, truth, sheet, loss)
    return Exports(reading.read(labels, truth, sheet), (labels, items), sheet, loss)
