"""Every `crowd` command in the manual's shell examples runs, on small files and sizes."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
WORKERS = ["llm-a", "llm-b", "ann", "bob", "cho"]
SMALL = {  # by command: flags whose value is replaced, or added
    "bench": {"--episodes": 2},
    "train": {"--steps": 64, "--hyper": "validation_episodes=2"},
    "plan": {"--n-items": 60, "--budget": 10},
    "savings": {"--episodes": 2},
    "solve": {"--budget": 8},
}
POLICY = """
import crowd_policies
def policy(problem):
    return crowd_policies.make("uniform", problem)
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    found = [shlex.split(line, comments=True) for line in lines]
    # tests/lab/test_suite.py starts a cluster.
    return [words[1:] for words in found if words[:1] == ["crowd"] and "--scheduler" not in words]


def small(words):
    words = [
        own
        for word in words
        for own in (sorted(map(str, Path().glob(word))) if "*" in word else [word])
    ]
    for flag, value in SMALL.get(words[0], {}).items():
        if flag in words:
            words[words.index(flag) + 1] = value
        else:
            words += [flag, value]
    if words[0] == "suite":
        words = ["solved" if word == "presets" else word for word in words]
        words += ["--quick", "--jobs", 1, "--cell", "coins-200"]
    if "--imitate" in words:
        words += ["--hyper", "imitation_states=60"]
    return words


def write_files(page):
    """A job of 220 items, whose first 30 are the pilot, and the page's own Python as mine.py."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"item": range(220), "text": [f"text {n}" for n in range(220)]})
    truth = items[["item"]].assign(truth=rng.choice(["cat", "dog"], len(items)))
    labels = truth.merge(pd.DataFrame({"worker": WORKERS}), how="cross")
    labels["label"] = labels.pop("truth").where(
        rng.random(len(labels)) < 0.7, rng.choice(["cat", "dog"], len(labels))
    )
    tables = {"items": items, "truth": truth, "pilot": labels[labels["item"] < 30]}
    tables["answers1"] = labels[(labels["item"] >= 30) & labels.worker.isin(WORKERS[:2])]
    tables["export"] = labels[(labels["item"] < 110) & (rng.random(len(labels)) < 0.8)]
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    Path("workers.csv").write_text(blocks(ROOT / "docs/job.md", "csv")[0])
    code = "".join(blocks(page, "python")) if "mine.py" in page.read_text() else ""
    Path("mine.py").write_text(code + POLICY)
    return truth.set_index("item").truth


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if commands(page)],
    ids=lambda page: page.name,
)
def test_the_commands_run(page, crowd, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    truth = write_files(page)
    for words in commands(page):
        if "--dataset" in words:
            request.getfixturevalue("real_data")
        if "--checked" in words:  # the checker's work
            sample = pd.read_excel(name := words[words.index("--checked") + 1])
            sample.assign(truth=sample["item"].map(truth)).to_excel(name, index=False)
        outcome = crowd(*small(words))
        assert outcome.status == 0, (words, outcome.err)
