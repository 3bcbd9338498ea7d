"""Drawing a sample in such a way that its file proves how it was drawn.

Each row has an `audit_id` with its place in the draw, the sample's size, the seed, and hashes of
the labels and of the gold. Reading it back repeats the draw.
"""

import hashlib
import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowd_env.checks import whole
from crowd_env.errors import InputError
from crowd_env.labels.columns import name_key
from crowd_env.labels.table import LabelTable
from crowd_lab.jobs.aggregate.answers import with_inputs

ID_COLUMN = "audit_id"
MAX_SEED = 2**64
# It starts with a letter, so that a spreadsheet keeps it as text. "a1" is the format's version.
_AUDIT_ID = re.compile(r"a1-(\d{1,9})of(\d{1,9})-s(\d{1,20})-([0-9a-f]{10})-([0-9a-f]{6})")


class Fingerprint(NamedTuple):
    """Hashes of what the final labels rest on. They do not depend on the order of the rows."""

    labels: str
    gold: str


class AuditId(NamedTuple):
    place: int
    """From 1 to `size`."""
    size: int
    seed: int
    fingerprint: Fingerprint

    def __str__(self) -> str:
        return f"a1-{self.place}of{self.size}-s{self.seed}-{'-'.join(self.fingerprint)}"


def parse_id(text: str) -> AuditId | None:
    found = _AUDIT_ID.fullmatch(text.strip().lower())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        return None
    return AuditId(int(found[1]), int(found[2]), int(found[3]), Fingerprint(found[4], found[5]))


def _hash_rows(*columns: np.ndarray) -> str:
    codes, names = zip(*(pd.factorize(column, sort=True) for column in columns))
    digest = hashlib.sha256(json.dumps([list(each) for each in names]).encode())
    digest.update(np.array(codes, "<i8")[:, np.lexsort(codes)].tobytes())
    return digest.hexdigest()


def fingerprint(table: LabelTable) -> Fingerprint:
    answers = table.item_ids[table.item], table.worker_ids[table.worker], table.classes[table.label]
    gold = gold_of(table)
    known = table.item_ids[gold >= 0], table.classes[gold[gold >= 0]]
    return Fingerprint(_hash_rows(*answers)[:10], _hash_rows(*known)[:6])


def gold_of(table: LabelTable) -> np.ndarray:
    return np.full(table.n_items, -1) if table.gold is None else table.gold


def draw_order(table: LabelTable, seed: int, hashes: Fingerprint) -> np.ndarray:
    """The items without gold in a uniformly random order, of which a sample is the beginning.

    The order depends on the labels too. Once a checked sample has joined them, the same seed must
    not draw it again. NumPy keeps a bit generator's raw stream the same in every version.
    """
    items = np.flatnonzero(gold_of(table) < 0)
    items = items[np.argsort(table.item_ids[items], kind="stable")]
    keys = np.random.PCG64([seed, int("".join(hashes), 16)]).random_raw(len(items))
    return items[np.argsort(keys, kind="stable")]


def draw_sample(table: LabelTable, hashes: Fingerprint, count: int, seed: int) -> pd.DataFrame:
    """`item`, the items' inputs, an empty `truth` and `audit_id`, in the order of the draw."""
    count, seed = whole("--count", count), whole("The seed", seed, 0, MAX_SEED)
    order = draw_order(table, seed, hashes)
    if count > len(order):
        which = "labelled items" if len(order) == table.n_items else "items without a known answer"
        raise InputError(f"--count is {count:,}, but there are only {len(order):,} {which}.")
    ids = [str(AuditId(place + 1, count, seed, hashes)) for place in range(count)]
    sample = pd.DataFrame({"item": table.item_ids[order[:count]], "truth": None, ID_COLUMN: ids})
    if table.inputs is None:
        return sample
    # Columns are found again whatever their case and spacing, so an input must differ by more.
    own = {name_key(name) for name in sample}
    inputs = table.inputs.iloc[order[:count]]
    inputs = inputs.rename(columns=lambda name: f"input_{name}" if name_key(name) in own else name)
    full = with_inputs(sample, inputs)
    return full[["item", *full.columns[3:], "truth", ID_COLUMN]]
