"""Cells that hold lists and objects, and the dotted paths that name their fields."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

SEVERAL = "several_choices"
TOKEN = re.compile(
    r"""\barray\(|,\s*dtype=[^)]*\)|\)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s,:)\[\]{}]+|\S)"""
)
JOINERS = ("|", ";", ",", "\n", " ")  # of a list within text, the likeliest first


def cell_text(value: Any) -> str:
    """A JSON value as the text of a cell. None is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=_plain)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def parsed(text: str) -> Any:
    """The list or object in a cell, as JSON or as Python prints it. Other text stays as it is."""
    if text.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
        refusals = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with contextlib.suppress(*refusals), warnings.catch_warnings(action="ignore"):
            if isinstance(value := ast.literal_eval(_as_python(text)), list | dict):
                return value
    return text


def _as_python(text: str) -> str:
    """A value as NumPy prints it, `['a' 'b']` or `array(['a'], dtype=object)`, as Python would."""
    tokens = [{"nan": "None"}.get(token, token) for token in TOKEN.findall(text) if token]
    return "".join(
        token + "," * (token not in "[{:," and after not in "]}:,")
        for token, after in zip(tokens, [*tokens[1:], ","])
    )


def canonical(cells: pd.Series) -> pd.Series:
    """Lists and objects in one spelling: each export has its own spacing and order of keys."""
    is_nested = cells.str.startswith(("[", "{")).any()
    return cells.map(lambda text: cell_text(parsed(text))) if is_nested else cells


def is_structure(text: str) -> bool:
    """Whether a cell holds a list or an object. A verdict such as `[[5]]` is not taken for one."""
    return not isinstance(parsed(text), str) and any(mark in text for mark in "{,\"'")


def _objects(value: Any) -> Any:
    """`value` with each list as an object keyed by position, and each other value as text."""
    if isinstance(value, list | dict):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {str(key): _objects(inner) for key, inner in pairs}
    if isinstance(value, str):  # a model's reply is often JSON within JSON
        inner = parsed(value)
        return _objects(inner) if isinstance(inner, dict) else value
    if value is None or value != value:
        return ""
    return str(value).removesuffix(".0")


def fields(cells: pd.Series) -> pd.DataFrame:
    """A column of text for each field within `cells`, named by its path: `judgments.0.decision`."""
    records = [{cells.name: _objects(parsed(text))} for text in cells]
    flat = pd.json_normalize(records).drop(columns=cells.name, errors="ignore")
    return flat.fillna("").astype("str").set_axis(cells.index)


def as_lists(cells: pd.Series) -> pd.Series:
    """`cells` with a list in place of text such as `a,b,c`, unless they hold lists already."""
    if not all(isinstance(parsed(text), str) for text in cells[cells != ""].head(20)):
        return cells
    joiner = next((mark for mark in JOINERS if cells.str.contains(mark, regex=False).any()), "|")
    parts = cells.str.strip().str.removesuffix(joiner).str.split(joiner, regex=False)
    return parts.map(lambda texts: cell_text([t.strip() for t in texts] if any(texts) else []))


def choice_text(picks: Sequence[Any]) -> str:
    """The cell for the options that a worker picked: the one option, or a list of several."""
    return cell_text(list(picks) if len(picks) > 1 else picks[0] if picks else None)


def single_choice(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The label in each cell, which may list the picked options, and the reason to leave it out."""
    if not cells.str.startswith(("[", " ")).any():
        return cells, pd.Series("", cells.index, "str")
    codes, texts = pd.factorize(cells)
    labels, reasons = texts.tolist(), [""] * len(texts)
    for place in np.flatnonzero(texts.astype("str").str.contains("[", regex=False)):
        picks = parsed(labels[place])
        if isinstance(picks, list) and not any(isinstance(p, list | dict) for p in picks):
            labels[place], reasons[place] = choice_text(picks[:1]), SEVERAL * (len(picks) > 1)
    label, reason = (pd.Index(found, dtype="str")[codes] for found in (labels, reasons))
    return pd.Series(label, cells.index), pd.Series(reason, cells.index)
