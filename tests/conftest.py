import contextlib
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import settings

from crowd_env._numba import kernels
from crowd_env.core.registry import ENVIRONMENTS
from crowd_env.labels.table import LabelTable
from crowd_lab.cli import run

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Small jobs stay uncompiled for longer. Large ones, and tests/core, run the compiled code.
kernels.INTERPRET_SECONDS = 5.0
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def plain(monkeypatch):
    """Every kernel runs as plain Python, which spares a small job the compiler."""
    monkeypatch.setattr(kernels, "DISABLED", True)


@pytest.fixture
def compiled(monkeypatch):
    """A context in which every kernel is compiled, and to interpret one is an error."""
    if os.environ.get("NUMBA_DISABLE_JIT") == "1":
        pytest.skip("NUMBA_DISABLE_JIT is set")

    @contextlib.contextmanager
    def context():
        with monkeypatch.context() as patch, kernels.always_compiled():
            patch.setattr(kernels, "DISABLED", False)
            patch.delattr(kernels.Kernel, "_interpret")
            yield

    return context


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    """The folder of real label sets."""
    return folder_from("CROWD_DATA")


@pytest.fixture(scope="session")
def real_exports():
    """The folder of real platform exports."""
    return folder_from("CROWD_EXPORTS")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Crowd:
    """The `crowd` command, run in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *self.capsys.readouterr())

    def json(self, *arguments):
        outcome = self(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def refusal(self, *arguments):
        """The one line with which the command refuses."""
        outcome = self(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.splitlines()[-1].startswith("crowd: ")
        return outcome.err.splitlines()[-1]


@pytest.fixture
def crowd(capsys):
    return Crowd(capsys)


class Page(NamedTuple):
    """What a browser made of an HTML file."""

    title: str
    text: str
    tags: list[str]
    image_widths: list[int]
    """0 for a picture that did not load."""
    tables: list[list[list[str]]]
    outside: list[str]
    """Addresses of whatever the page would load from outside its own file."""


PROBE = """<!doctype html><meta charset="utf-8"><pre></pre><iframe src="%s" width="1000"></iframe>
<script>onload = () => {
  const page = frames[0].document, all = (query, root = page) => [...root.querySelectorAll(query)];
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    tags: [...new Set(all("*").map(node => node.localName))],
    image_widths: all("img").map(image => image.naturalWidth),
    tables: all("table").map(t => all("tr", t).map(row => [...row.cells].map(c => c.textContent))),
    outside: [...all("[src], link[href]").map(node => node.src || node.href),
              ...frames[0].performance.getEntriesByType("resource").map(entry => entry.name)]
      .filter(address => !address.startsWith("data:")),
  });
}</script>"""


@pytest.fixture
def browser(tmp_path_factory):
    """Opens an HTML file in headless Chromium, in which no host resolves, and returns a `Page`."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]

    def open_page(path):
        folder = tmp_path_factory.mktemp("browser")
        probe = folder / "probe.html"
        probe.write_text(PROBE % Path(path).resolve().as_uri(), encoding="utf-8")
        command = [chromium, *flags, f"--user-data-dir={folder}", "--dump-dom", probe.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        found = re.search(r"<pre>(.+?)</pre>", done.stdout, re.DOTALL)
        assert found, done.stderr
        return Page(**json.loads(html.unescape(found[1])))

    return open_page


def simulated_table(n_classes=2, n_items=8, n_workers=5, seed=0):
    """A small, uneven label table. Item 0 has no gold, and the last item has no label."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_items)
    item = rng.integers(n_items - 1, size=5 * n_items)
    label = np.where(
        rng.random(len(item)) < 0.7, truth[item], rng.integers(n_classes, size=len(item))
    )
    truth[0] = -1
    indices = (
        part.astype(np.int32) for part in (item, rng.integers(n_workers, size=len(item)), label)
    )
    ids = (np.arange(count).astype(str).astype(object) for count in (n_items, n_workers, n_classes))
    features = rng.normal(size=(n_items, 3))
    return LabelTable(*indices, *ids, truth=truth.astype(np.int32), features=features)


@pytest.fixture
def make_table():
    return simulated_table


class Case(NamedTuple):
    env_id: str
    arguments: dict

    def make(self, **changes):
        return gym.make(self.env_id, **self.arguments | changes)


CASES = {
    "coins": Case("KCoin-v0", {"n_items": 5, "budget": [8, 14]}),
    "coins-replay": Case("KCoin-v0", {"dataset": simulated_table(), "budget": 45}),
    "workers": Case("WorkerReliability-v0", {"n_items": 5, "n_workers": 3, "budget": [8, 14]}),
    "workers-once": Case("WorkerReliability-v0", {"n_items": 5, "n_workers": 3, "repeats": False}),
    "workers-replay": Case("WorkerReliability-v0", {"dataset": simulated_table(), "budget": 30}),
    "classes": Case("MultiClass-v0", {"n_items": 5, "budget": [8, 14]}),
    "classes-replay": Case("MultiClass-v0", {"dataset": simulated_table(3), "budget": 30}),
    "features": Case("ContextualCoin-v0", {"n_items": 5, "budget": [8, 14]}),
    "features-replay": Case("ContextualCoin-v0", {"dataset": simulated_table(), "budget": 30}),
    "batches": Case("SpammerHammer-v0", {"n_items": 5, "batch": 3, "budget": [10, 17]}),
    "market": Case("CrowdMarket-v0", {"n_items": 4, "crowd": "random", "budget": [3, 6]}),
    "market-replay": Case(
        "CrowdMarket-v0",
        {"dataset": simulated_table(3), "prices": {"expert": 2.5}, "budget": 20, "round_size": 3},
    ),
    "market-late": Case(
        "CrowdMarket-v0",
        {"n_items": 3, "crowd": ["people", "biased"], "n_people": 2, "budget": [4, 14]}
        | {"delay": 1.5, "presence": 0.4, "loss": "absolute", "prices": {"model": 0.6}},
    ),
    "market-drawn": Case(
        "CrowdMarket-v0",
        {"dataset": simulated_table(3), "n_items": 4, "n_workers": 3, "prices": {"expert": 2.5}}
        | {"loss": "balanced", "budget": 12},
    ),
}
assert {each.env_id for each in CASES.values()} == set(ENVIRONMENTS)


@pytest.fixture(params=CASES)
def case(request):
    """A small problem of each id, simulated and replayed."""
    return CASES[request.param]
