"""Finding a column by the names that people give it."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crowd_env.errors import InputError


def name_key(name: object) -> str:
    """A column's name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", str(name).casefold())


def listing(names: Iterable[object], most: int = 12, width: int = 60) -> str:
    """Names for a message, cut short."""
    texts = list(map(str, names))
    shown = [
        repr(text if len(text) <= width else f"{text[: width - 3]}...") for text in texts[:most]
    ]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def offered(names: Iterable[object], most: int = 60) -> str:
    """Names that the user may paste back, and so are whole."""
    return listing(names, most, sys.maxsize)


def named(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, if need be in another letter case or spacing, or as a message
    printed it, with a line break as `\\n`."""
    columns = list(columns)
    for key in (str, lambda text: str(text).casefold(), name_key):
        found = [column for column in columns if key(column) == key(name)]
        if len(found) == 1:
            return found[0]
    return next((column for column in columns if name in (repr(column), repr(column)[1:-1])), None)


def chosen(columns: Iterable[str], name: str, flag: str) -> str:
    """The column that the user named with `flag`."""
    columns = list(columns)
    found = named(columns, name)
    if found is None:
        raise InputError(f"There is no column {name!r}. Give {flag} one of {offered(columns)}.")
    return found


def only(candidates: Sequence[str], what: str, flag: str | None) -> str:
    """The single candidate. Several are listed, and never guessed among."""
    if len(candidates) > 1:
        fix = f"Choose one with {flag}" if flag else f"Call the right one {what!r}, and it alone"
        raise InputError(f"Several columns could be the {what}: {offered(candidates)}. {fix}.")
    return candidates[0]


class Role(NamedTuple):
    """What a column is for, and its usual names. Those of an earlier tier take precedence."""

    name: str
    tiers: tuple[str, ...]

    def knows(self, column: object) -> bool:
        return name_key(column) in " ".join(self.tiers).split()

    def candidates(self, columns: Iterable[str]) -> list[str]:
        columns = list(columns)
        for tier in self.tiers:
            if found := [column for column in columns if name_key(column) in tier.split()]:
                return found
        return []

    def find(
        self, columns: Iterable[str], choice: str | None = None, flag: str | None = None
    ) -> str:
        """The column in this role. `choice` is the user's own, made with `flag`."""
        columns = list(columns)
        if choice is not None and flag:
            return chosen(columns, choice, flag)
        if found := self.candidates(columns):
            return only(found, self.name, flag)
        fix = f"Name it with {flag}" if flag else f"Call one of them {self.name!r}"
        raise InputError(f"There is no {self.name!r} column among {offered(columns)}. {fix}.")


ITEM = Role(
    "item",
    (
        "item",
        "itemid taskid questionid unitid hitid exampleid instanceid sampleid objectid docid "
        "documentid imageid",
        "task",
        "question unit example instance sample object doc document image",
        "id",
    ),
)
WORKER = Role(
    "worker",
    (
        "worker",
        "workerid annotatorid raterid labelerid labellerid coderid judgeid userid contributorid "
        "performerid",
        "annotator rater labeler labeller coder judge user contributor performer",
        "username workername annotatorname ratername prolificpid",
    ),
)
LABEL = Role(
    "label",
    ("label answer response annotation rating judgment judgement vote choice", "class category"),
)
TRUTH = Role("truth", ("truth", "gold goldlabel truelabel groundtruth", "label answer class"))
QUESTION = Role(
    "question",
    (
        "question questionid questionname questiontext criterion criteria aspect dimension "
        "attribute metric field task taskname tasktype",
    ),
)
COUNT = Role("count", ("count",))
ASSIGNEE = "requested_from"  # in our uploads, the worker whom a task is for
