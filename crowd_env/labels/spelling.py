"""When two spellings are one class or id, and when they only look like one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from crowd_env.labels.columns import listing
from crowd_env.labels.table import index_ids

NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "undefined"}
EMPTY, OTHER = -1, -2
BRACKETED = r"\([\d.,]+\)"  # as a spreadsheet may write a negative number
WRAPPED = re.compile(
    r"(?s)<(\w+)>(?P<tag>.*)</\1>|<(?P<angle>[^<>]*)>|\\(?:boxed|text\w*)\{(?P<tex>.*)\}|"
    r"\$(?P<math>.*)\$|\*(?P<stress>.*)\*|(?:#+|[-*>\u2022]) +(?P<line>[^\d.].*)|"
    rf"(?!{BRACKETED})"
    r"""(?:[\s_`"'([{\u201c\u2018\u201e\u00ab\u00bf\u00a1\u200b\ufeff]|\*\*)(?P<after>.*)|"""
    r"""(?P<before>.*)(?:[\s_`"')\]}\u201d\u2019\u201c\u00bb.,;:!?\u3002\u200b]|\*\*|\\n)"""
)
"""One layer of markup or punctuation. The named group is what lies within."""
LONGEST = 200  # characters of an answer that may be a class within markup


def bare(text: str) -> str:
    """A word without the punctuation and markup around it. Signs stay: `-1`, `(1)`, `C++`, `<5`."""
    text = text.strip()
    while len(text) <= LONGEST and (found := WRAPPED.fullmatch(text)):
        inner = found[str(found.lastgroup)]
        if not any(map(str.isalnum, inner)) or re.fullmatch(BRACKETED, text):
            break
        text = inner
    return text


def class_key(name: object) -> str:
    """What the spellings of one class share: no letter case, spacing, markup or final zeros."""
    text = bare(unicodedata.normalize("NFKC", str(name))).casefold().replace("\u2212", "-")
    text = re.sub(r"(?<=[^\W\d])[_-](?=[^\W\d])|(?<!\d)\s+|\s+(?!\d)", "", text)
    if re.fullmatch(r"[+-]?\d(\.\d+)?e[+-]\d\d", text):  # as numpy.savetxt writes a number
        text = np.format_float_positional(float(text))
    return plain_number(text).removeprefix("+") if NUMBER.fullmatch(text) else text


def match_classes(answers: Iterable[str], classes: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each answer's position in `classes`: of its spelling, or the only one like it, or -1."""
    exact = {unicodedata.normalize("NFC", name): n for n, name in enumerate(classes)}
    alike: dict[str, int] = {}
    for position, key in enumerate(map(class_key, classes)):
        alike[key] = -1 if key in alike else position
    codes, texts = pd.factorize(pd.Series(list(answers), dtype="str").str.normalize("NFC"))
    found = [exact.get(t, exact.get(t.strip(), alike.get(class_key(t), -1))) for t in texts]
    return np.array([*found, -1], np.int32)[codes]


def all_numbers(names: Iterable[str]) -> bool:
    return all(NUMBER.fullmatch(name) for name in names if name)


def plain_number(text: str) -> str:
    """A number without the zeros that end its decimals."""
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _folded(spellings: pd.Index, times: np.ndarray) -> list[str]:
    """The class of each of the answers' spellings, which are given so many `times`.

    Spellings with one key are one class. It is named by the commonest of them, without markup.
    """
    texts = [unicodedata.normalize("NFC", text).strip() for text in spellings]
    keys = list(map(class_key, texts))
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in zip(keys, texts, times):
        groups[key][text] += count
    mixed_numbers = any(len(group) > 1 and NUMBER.fullmatch(key) for key, group in groups.items())

    def name(key: str, group: Counter[str]) -> str:
        if mixed_numbers and NUMBER.fullmatch(key):
            return key
        best = max(group, key=lambda text: (bare(text) == text, group[text], text))
        return bare(best) if len(group) > 1 else best

    names = {key: name(key, group) for key, group in groups.items()}
    return [names[key] for key in keys]


def _unfolded(spellings: pd.Index) -> list[str]:
    """As in release 898da53: spaces go unless they tell two apart, and `1.0` may be `1`."""
    names = pd.Series(spellings, dtype="str").str.normalize("NFC")
    bare = names.str.strip()
    if not all_numbers(bare):
        return names.where(names.groupby(bare).transform("nunique") > 1, bare).tolist()
    plain = bare.map(plain_number)
    return (plain if plain.nunique() < bare.nunique() else bare).tolist()


def index_classes(
    labels: pd.Series, declared: Sequence[str] | None = None, fold: bool = True
) -> tuple[np.ndarray, np.ndarray, dict[str, list[str]]]:
    """As `index_ids`, for text, and the other spellings that were joined to each class.

    An empty answer is -1. One that is none of the `declared` classes is -2.
    """
    codes, spellings = pd.factorize(labels)
    given = np.asarray(spellings.str.strip() != "")
    label = np.full(len(spellings), EMPTY, np.int32)
    if declared is None:
        times = np.bincount(codes)[given]
        names = _folded(spellings[given], times) if fold else _unfolded(spellings[given])
        label[given], classes = index_ids(names)
    else:
        classes = index_ids(declared)[1]
        found = match_classes(spellings[given], classes)
        label[given] = np.where(found < 0, OTHER, found)
    joined = defaultdict(list)
    for text, name in zip(spellings[label >= 0], classes[label[label >= 0]]):
        if unicodedata.normalize("NFC", text).strip() != name:
            joined[name].append(text)
    return label[codes], classes, dict(joined)


def id_warnings(role: str, ids: np.ndarray) -> list[str]:
    """Ids that look like a missing value, and ids that are one number."""
    found = []
    names = ids.tolist()
    if missing := MISSING.intersection(names):
        found.append(
            f"The {role} id {listing(sorted(missing))} looks like a missing value, but its rows "
            f"count as one {role}. If they have no {role}, empty those cells."
        )
    lines = "\n" + "\n".join(names)
    if "." not in lines and not re.search(r"\n0\d", lines):  # as usual, and quick to see
        return found
    numbers = defaultdict(list)
    for name in filter(NUMBER.fullmatch, names):
        numbers[plain_number(name).lstrip("0")].append(name)
    if groups := [group for group in numbers.values() if len(group) > 1]:
        found.append(
            f"The {role} ids {listing(groups[0])} are the same number, but count as different "
            f"{role}s ({len(groups):,} such in all). If they are one, spell them the same."
        )
    return found
