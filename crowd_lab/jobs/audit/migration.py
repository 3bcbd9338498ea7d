"""Samples of release 898da53, which joined no spellings, downloads or worker ids.

A sample's hashes cover the labels as they were read then. So the files are read by the old
rules too, to show that they are still the same files.
"""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.campaign import Campaign
from crowd_env.labels.read import Reading, Sources
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.audit.sample import Fingerprint, fingerprint, gold_of

OTHER_ITEMS = (
    "An earlier release drew this sample, and found other items in these files. The audit is of "
    "the items as it read them. To audit today's, draw a new sample."
)


def _drawable(table: LabelTable) -> np.ndarray:
    return table.item_ids[gold_of(table) < 0]


def read_for_sample(
    labels: Sources, reading: Reading, items: pd.DataFrame | None, claimed: Fingerprint
) -> tuple[Campaign, Fingerprint | None]:
    """The campaign that a sample scores, and the `claimed` hashes if the old rules give them."""
    today = table = None
    with contextlib.suppress(InputError):  # the old rules took some files that are refused today
        today = reading.read(labels, items=items)
        table = today.labelled(unanswered=items is not None)
        if fingerprint(table) == claimed:
            return today, None
    with contextlib.suppress(InputError):
        then = replace(reading, old_rules=True).read(labels)
        if fingerprint(old := then.labelled()) == claimed:
            if today and table is not None and np.array_equal(_drawable(table), _drawable(old)):
                return today, claimed
            return replace(then, warnings=[*then.warnings, OTHER_ITEMS]), claimed
    return today or reading.read(labels, items=items), None
