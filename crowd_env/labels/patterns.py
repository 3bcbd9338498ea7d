"""Column patterns. A slot is the text that `*` stands for, such as the 2 of `label_2`."""

import fnmatch
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from crowd_env.errors import InputError
from crowd_env.labels.columns import offered
from crowd_env.labels.nested import choice_text
from crowd_env.labels.spelling import class_key

Slot = tuple[str, ...]
UNTICKED = {"", "0", "false", "no", "off", "nan", "na"}


def slots(pattern: str, columns: Iterable[str]) -> dict[str, Slot]:
    """The columns that match `pattern` in any case, and if need be spacing, with their slots."""
    columns, exact = list(columns), "(.*)".join(map(re.escape, pattern.split("*")))
    for text in (exact, re.sub(r"_|\\[ -]", "[ _-]", exact)):
        regex = re.compile(text, re.I | re.S)
        if matches := {n: found.groups() for n in columns if (found := regex.fullmatch(n))}:
            break
    return matches


def slot_names(pattern: str, columns: Sequence[str]) -> list[str]:
    """What tells `columns` apart: the text that `*` stands for, or else the whole name."""
    found = ["".join(slot).strip() for slot in slots(pattern, columns).values()]
    return found if all(found) and len(set(found)) == len(columns) else list(columns)


def globbed(pattern: str, columns: Iterable[str]) -> list[str]:
    """The columns that match a shell's pattern in any case, or else one of a list with commas."""
    columns = list(columns)
    for parts in ([pattern], pattern.strip("{}").split(",")):
        regex = re.compile("|".join(fnmatch.translate(part.strip()) for part in parts), re.I)
        if found := [name for name in columns if regex.match(name)]:
            return found
    return list(slots(pattern, columns))


def _marks(cells: pd.Series) -> dict[str, str]:
    """The class key of each text that says yes in a column of tick boxes."""
    return {text: key for text in cells.unique() if (key := class_key(text)) not in UNTICKED}


def ticked(boxes: pd.DataFrame, options: Sequence[str]) -> pd.Series | None:
    """Each row's picks as one cell, if the columns are tick boxes: each has one way to say yes."""
    ticks = []
    for _, cells in boxes.items():
        marks = _marks(cells)
        if len(set(marks.values())) > 1:
            return None
        ticks.append(cells.isin(list(marks)).to_numpy())
    packed = np.ascontiguousarray(np.packbits(np.column_stack(ticks), axis=1))
    _, first, kind = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    picks = [choice_text([o for o, tick in zip(options, ticks) if tick[row]]) for row in first]
    return pd.Series(pd.Index(picks, dtype="str")[kind], boxes.index)


def odd_tick(boxes: pd.DataFrame) -> str:
    """Where a column has several ways to say yes, a sentence that names the rarest."""
    for name, cells in boxes.items():
        keys = cells.map(_marks(cells))
        if len(counts := keys.value_counts()) > 1:
            row = (keys == counts.idxmin()).idxmax()
            return f" Row {row} has {cells[row]!r} under {name!r}."
    return ""


def _filled(pattern: str, slot: Slot) -> str:
    texts = iter(slot)
    return re.sub(r"\*", lambda _: next(texts, "*"), pattern).lower()


def companions(columns: Collection[str], found: Sequence[Slot]) -> list[str]:
    """The patterns that select one of `columns` for every slot."""
    if len(found) < 2 or len(found[-1]) > 1 or not (text := found[-1][0]):
        return []
    lower = {name.lower() for name in columns}
    patterns = (
        f"{name[: place.start()]}*{name[place.end() :]}"
        for name in columns
        for place in re.finditer(re.escape(text), name)
    )
    return [p for p in patterns if all(_filled(p, slot) in lower for slot in found)]


def stacked(
    sheet: pd.DataFrame, label: str, partners: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    """`sheet` with a row for each row and slot, and a column named by each pattern.

    A `label` column goes with the `partners` of the same slot. Other columns that every slot has
    are stacked with them.
    """
    answers = slots(label, sheet.columns)
    column = {name.lower(): name for name in sheet}
    found = [s for s in answers.values() if all(_filled(p, s) in column for p in partners)]
    if not found:
        raise InputError(
            f"--label-col {label!r} matches {offered(answers)}, which pair with no column. Give "
            f"--item-col or --worker-col a pattern that the same text completes, among "
            f"{offered(sheet.columns.drop(list(answers)))}. If each is one worker's, use --wide."
        )

    def members(patterns: Iterable[str]) -> dict[str, list[str]]:
        return {p: [column[_filled(p, slot)] for slot in found] for p in patterns}

    groups = members([label, *partners])
    rest = sheet.columns.drop([name for names in groups.values() for name in names])
    groups |= members(companions(rest, found))
    rest = sheet.columns.drop([name for names in groups.values() for name in names])
    if unpaired := [name for name in rest if name in answers]:
        notes.append(
            f"{offered(unpaired)} match --label-col but have no partner, and are not read."
        )
    rest = rest.drop([*unpaired, *groups], errors="ignore")
    long = pd.DataFrame(
        {pattern: sheet[names].to_numpy().ravel() for pattern, names in groups.items()}, dtype="str"
    )
    shared = sheet[rest].iloc[pd.RangeIndex(len(sheet)).repeat(len(found))]
    return pd.concat([shared.reset_index(drop=True), long], axis=1)
