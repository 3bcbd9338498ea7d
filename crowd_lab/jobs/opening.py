"""Exports, or a job in their place."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crowd_env.errors import InputError
from crowd_env.labels.items import read_items
from crowd_env.labels.read import Reading, Sources, as_list
from crowd_env.labels.sheet import Source
from crowd_lab.jobs.audit.checked import claimed_hashes
from crowd_lab.jobs.audit.migration import read_for_sample
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.job.ledger import FILE, check_ledger


def job_among(labels: Sources | None, reading: Reading, **others: Any) -> Path | None:
    """The folder, if `labels` is a job. It takes no reading option, and none of the `others`."""
    paths = [Path(each) for each in as_list(labels) if isinstance(each, str | os.PathLike)]
    if not (folder := next((path for path in paths if (path / FILE).exists()), None)):
        return None
    if len(as_list(labels)) > 1:
        raise InputError(f"{folder} is a job, and comes alone. Give it exports with crowd add.")
    for name, value in {**vars(reading), **others}.items():
        if not isinstance(value, bool) and as_list(value):
            flag = {"classes": "class", "exclude_workers": "exclude-worker"}.get(name, name)
            raise InputError(
                f"--{flag.replace('_', '-')} does not go with a job, which remembers what crowd "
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
    checked: Sequence[Source] | None = None,
) -> Exports:
    """`checked` has the samples of an audit, which an earlier release may have drawn."""
    sheet = None if items is None else read_items(items)
    if folder := job_among(labels, reading):
        from crowd_lab.jobs.job.source import JobLabels  # loads the policies

        return JobLabels(folder, truth, sheet, loss)
    if checked:
        campaign, hashes = read_for_sample(labels, reading, sheet, claimed_hashes(checked[0]))
        return Exports(campaign, (labels, items), sheet, loss, hashes)
    return Exports(reading.read(labels, truth, sheet), (labels, items), sheet, loss)
