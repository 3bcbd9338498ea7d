import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from crowd_lab.cli import run

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")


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
