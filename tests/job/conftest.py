import numpy as np
import pandas as pd
import pytest

from crowd_lab import Job

ROSTER = [("gpt", "model", 0.001), ("ann", "person", 0.1), ("bob", "person", 0.1)]


class World:
    """Items with a truth, and workers who give the same answer whenever they are asked."""

    def __init__(self, n_items=60, seed=0, accuracy=(0.85, 0.85, 0.85)):
        rng = np.random.default_rng(seed)
        self.items = pd.DataFrame({"item": range(n_items)})
        self.items["text"] = "text " + self.items["item"].astype(str)
        self.roster = pd.DataFrame(
            [*ROSTER, ("lee", "expert", 1)], None, ["worker", "kind", "price"]
        )
        is_yes = rng.random(n_items) < 0.4
        self.truth = np.where(is_yes, "yes", "no")
        self.said = {"lee": self.truth} | {
            name: np.where(is_yes == (rng.random(n_items) < right), "yes", "no")
            for (name, *_), right in zip(ROSTER, accuracy)
        }

    def functions(self, *names):
        return {n: lambda row, n=n: self.said[n][row["item"]] for n in names or self.said}

    def answers(self, batch):
        labels = [self.said[w][int(i)] for i, w in zip(batch["item"], batch["worker"])]
        return batch[["item", "worker"]].assign(label=labels)

    def all_of(self, *names):
        return self.answers(self.items.merge(pd.DataFrame({"worker": names}), how="cross"))

    def job(self, folder="job", **given):
        return Job.create(folder, self.items, ["yes", "no"], **{"roster": self.roster, **given})


@pytest.fixture
def make_world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return World


@pytest.fixture
def world(make_world):
    """It also writes items.csv and roster.csv to a new working folder."""
    made = make_world()
    made.items.to_csv("items.csv", index=False)
    made.roster.to_csv("roster.csv", index=False)
    return made
