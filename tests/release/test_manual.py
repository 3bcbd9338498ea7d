"""The programs in the manual of release 898da53 still run."""

import sys
from pathlib import Path

import pytest

from crowd_env.labels.datasets.catalogue import CATALOGUE

from .compare import recorded
from .record import examples

ROOT, PAGES = Path(__file__).parents[2], recorded("manual", "898da53")
# tests/test_manual.py runs the pages whose programs have not changed.
CHANGED = [
    name for name in PAGES if not (ROOT / name).exists() or examples(ROOT / name) != PAGES[name]
]


@pytest.mark.parametrize("name", CHANGED)
def test_the_examples_of_a_page_run(name, tmp_path, monkeypatch, request):
    code = "\n".join(PAGES[name])
    if any(f'"{each}"' in code for each in CATALOGUE):
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    exec(compile(code, name, "exec"), {"__name__": "example"})
