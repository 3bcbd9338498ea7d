"""Holding today's results against the records of `record.py`."""

import json

import pytest

from .record import RECORDS, plain


def recorded(name, release="f2e27a9"):
    return json.loads((RECORDS / release / f"{name}.json").read_text())


def assert_kept(today, then, tolerance=1e-6):
    """`today` has all that `then` has. Only a mapping may have grown."""
    _compare(plain(today), then, tolerance, "")


def _compare(today, then, tolerance, where):
    if isinstance(then, dict):
        assert then.keys() <= today.keys(), f"{where} lost {then.keys() - today.keys()}"
        for key in then:
            _compare(today[key], then[key], tolerance, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(today) == len(then), where
        for index, pair in enumerate(zip(today, then)):
            _compare(*pair, tolerance, f"{where}/{index}")
    elif isinstance(then, float):
        assert today == pytest.approx(then, rel=tolerance, abs=tolerance), (
            f"{where}: {today} != {then}"
        )
    else:
        assert today == then, f"{where}: {today!r} != {then!r}"
