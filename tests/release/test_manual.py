"""The programs in the manual of release 898da53 still run, and its options are taken."""

import sys
from pathlib import Path

import gymnasium as gym
import pytest

import crowd_env
import crowd_policies
from crowd_env.labels.datasets.catalogue import CATALOGUE

from .compare import recorded
from .episodes import small_table
from .record import examples

ROOT, PAGES = Path(__file__).parents[2], recorded("manual", "898da53")
# tests/test_manual.py runs the pages whose programs have not changed.
CHANGED = [
    name for name in PAGES if not (ROOT / name).exists() or examples(ROOT / name) != PAGES[name]
]
REMOVED = {("voi", "robustness")}  # the changelog has their upgrade steps


@pytest.mark.filterwarnings("ignore:The answers 'NA' look like placeholders")
@pytest.mark.parametrize("name", CHANGED)
def test_the_examples_of_a_page_run(name, tmp_path, monkeypatch, request):
    code = "\n".join(PAGES[name])
    if any(f'"{each}"' in code for each in CATALOGUE):
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    exec(compile(code, name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize(("name", "options"), recorded("options", "898da53").items())
def test_the_options_of_a_policy_or_an_aggregator_are_taken(name, options, plain):
    where, own = name.split()
    kept = {key: value for key, value in options.items() if value and (own, key) not in REMOVED}
    if where == "aggregator":
        assert crowd_env.aggregate(small_table(), own, **kept).probabilities.size
    else:
        assert crowd_policies.make(own, gym.make(where, n_items=20), **kept).act
