"""The layer over numba: references, callbacks, the two tiers and the cache."""

import copy
import json
import math
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env._numba import cache, kernels
from crowd_env.core import randomness
from crowd_env.jit import compiled, exp, in_python, jit, lgamma, log, multiply_add, record
from crowd_lab.benchmark.speed import race

ROOT = Path(__file__).parents[2]


@compiled
class Leaf(NamedTuple):
    cells: np.ndarray
    scale: float
    on: bool
    notes: list

    def total(self, row):
        found = 0.0
        for column in range(self.cells.shape[1]):
            found += self.cells[row, column]
        return found * self.scale if self.on else -1.0

    @in_python
    def note(self, number) -> int:
        self.notes.append(number)
        return 12 // number


class Tree(NamedTuple):
    offset: int
    first: Leaf
    others: list
    counts: np.ndarray


@jit
def walk(tree, row):
    tree.counts[0].calls += 1
    return tree.offset + tree.first.total(row) + tree.others[1].total(row), tree.first.note(row)


def test_a_reference_gives_compiled_code_every_kind_of_field():
    cells = np.arange(12.0).reshape(3, 4)
    others = [Leaf(cells, 1.0, True, []), Leaf(cells, 1.0, False, [])]
    tree = Tree(-100, Leaf(cells[:, ::2], 0.5, True, []), others, np.zeros(1, record(calls="i8")))
    bound = walk.bind(tree)
    assert bound.call(2) == (-100 + (8 + 10) / 2 - 1, 6)
    with pytest.raises(ZeroDivisionError):
        bound.call(0)
    assert (tree.first.notes, tree.counts["calls"][0]) == ([2, 0], 2)
    assert copy.deepcopy(bound).call(1) == (-100 + (4 + 6) / 2 - 1, 12)
    assert tree.counts["calls"][0] == 2


@jit
def arithmetic(x, a, b):
    return exp(x), log(x), lgamma(abs(x) + 1e-9), multiply_add(a, b, a), randomness.normal(a, b)


@given(st.floats(-800, 800), st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**63 - 1))
def test_arithmetic_is_the_same_compiled_and_not(x, a, b):
    np.testing.assert_array_equal(
        *(np.array(f(x, a, b), object).astype(str) for f in (arithmetic, arithmetic.py_func))
    )


def test_machine_arithmetic_does_not_raise():
    assert (log(0.0), exp(1000.0), multiply_add(2**62, 4, -1)) == (-math.inf, math.inf, -1)


def test_a_small_job_is_compiled_once_it_has_taken_long(monkeypatch):
    kernel = jit(lambda x: x + 1)
    bound = kernel.bind(small=True)
    assert (bound.call(1), len(kernel._dispatcher.overloads)) == (2, 0)
    monkeypatch.setattr(kernels, "INTERPRET_SECONDS", 0.0)
    assert (bound.call(2), len(kernel._dispatcher.overloads)) == (3, 1)


def test_a_race_times_both_sides_compiled_however_small():
    ours, theirs, later = (jit(lambda: 1) for _ in range(3))

    def work(kernel):
        bound = kernel.bind(small=True)
        return lambda: sum(bound.call() for _ in range(1000))

    race("ours", "calls", work(ours), "theirs", work(theirs), 1)
    work(later)()
    assert [len(own._dispatcher.overloads) for own in (ours, theirs, later)] == [1, 1, 0]


def test_a_long_compilation_says_what_it_is_of(monkeypatch, capsys):
    @jit
    def _first_cell(leaf):
        return leaf.cells[0, 0]

    monkeypatch.setattr(kernels, "SILENT_SECONDS", 0.0)
    bound = _first_cell.bind(Leaf(np.ones((1, 1)), 1.0, True, []))
    assert [bound.call(), bound.call()] == [1, 1]
    assert capsys.readouterr().err.count("Compiling first cell (Leaf).") == 1


@pytest.fixture
def new_process_keys(tmp_path, monkeypatch):
    """Calls one of our kernels as a new process would, and tells whether it was compiled."""
    monkeypatch.setenv("CROWD_CACHE", str(tmp_path))

    def call():
        kernel = jit(randomness._episode_keys.py_func)
        assert kernel(0, 5, 2)[1] == randomness.episode_key(0, 5, 1)
        return bool(kernel._dispatcher.stats.cache_misses)

    return call


def test_a_damaged_cache_is_rebuilt(new_process_keys, tmp_path):
    assert [new_process_keys(), new_process_keys()] == [True, False]
    (file,) = (tmp_path / "kernels").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert [new_process_keys(), new_process_keys()] == [True, False]


def test_a_full_disk_is_done_without(new_process_keys, tmp_path, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(cache, "write_atomically", full)
    assert new_process_keys()
    assert not list((tmp_path / "kernels").iterdir())


def test_a_users_class_is_never_cached():
    from crowd_env._numba.references import Reference
    from crowd_policies.runtime.policy import _act
    from crowd_policies.runtime.ranking import make_ranking

    ours = make_ranking(3)
    theirs = ours._replace(generator=Leaf(np.zeros((1, 1)), 1.0, True, []))
    assert _act._cache.path((Reference(ours).type,)) is not None
    assert _act._cache.path((Reference(theirs).type,)) is None
    assert walk._cache.path(()) is None


KEYS = """
from crowd_env.core.randomness import _episode_keys
from crowd_policies.gittins.index import gittins_index
print(_episode_keys._cache.path(()).name, gittins_index._cache.path(()).name)
"""


def test_an_edit_to_any_file_changes_the_keys_of_the_packages_that_may_read_it(tmp_path):
    for package in (ROOT / "crowd_env", ROOT / "policies/crowd_policies"):
        shutil.copytree(package, tmp_path / package.name)

    def keys_after_editing(file):
        with (tmp_path / file).open("a") as source:
            source.write("HARD_NOISE = 0.5\n")
        return subprocess.check_output([sys.executable, "-c", KEYS], cwd=tmp_path).split()

    files = "notes.py", "crowd_policies/needs.py", "crowd_env/models/annotators/state.py"
    keys = np.array([keys_after_editing(file) for file in files])
    assert (keys[1:] != keys[:-1]).tolist() == [[False, True], [True, True]]


def test_a_bound_kernel_of_ours_can_be_pickled():
    bound = pickle.loads(pickle.dumps(randomness._episode_keys.bind(small=True)))
    assert bound.call(0, 5, 2)[1] == randomness.episode_key(0, 5, 1)


PLAY = """
import json, crowd_lab
cases = [("gittins", "KCoin-v0"), ("okg", "MultiClass-v0"),
         ("joint", "WorkerReliability-v0"), ("least-sure", "WorkerReliability-v0"),
         ("kg", "ContextualCoin-v0"), ("least-sure", "SpammerHammer-v0")]
found = []
for policy, env_id in cases:
    sizes = {"n_items": 4, "budget": 9} | ({"batch": 3} if "Spammer" in env_id else {})
    found.append(crowd_lab.evaluate(policy, env_id, 2, 0, sizes).to_numpy().tolist())
print(json.dumps(found))
"""


def test_without_numba_the_episodes_are_the_same(monkeypatch, capsys):
    monkeypatch.setattr(kernels, "INTERPRET_SECONDS", 0.0)
    exec(PLAY, {})
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", PLAY]
    done = subprocess.run(command, env=plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(capsys.readouterr().out)


def test_a_function_that_numba_links_finds_its_callees_in_a_new_process():
    code = "import crowd_policies; print(crowd_policies.R1(1.0, 1.0))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(0.25)


def test_numba_is_imported_in_one_package_alone():
    sources = [
        path
        for top in ("crowd_env", "crowd_lab", "policies", "agents")
        for path in (ROOT / top).rglob("*.py")
    ]
    pattern = re.compile(r"^\s*(import|from) (numba|llvmlite)", re.MULTILINE)
    assert {path.parent.name for path in sources if pattern.search(path.read_text())} == {"_numba"}
