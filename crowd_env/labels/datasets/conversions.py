"""The sets of people and models, from their studies' own files to the tables of a folder.

Each function takes the downloaded files and gives the answers, the truth, and the models' names.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

FACT = ["Subject", "Predicate", "Object"]


class Study(NamedTuple):
    answers: pd.DataFrame
    """`item`, `worker` and `label`, under the study's own ids."""
    truth: pd.Series
    """By item."""
    models: Sequence[str]
    inputs: pd.DataFrame | None = None
    """By item, in the order in which items are numbered."""


def _text(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype="str", na_filter=False)


def _verdicts(path: Path) -> pd.DataFrame:
    rows = _text(path)
    label = rows["Annotation"].replace("I Don't Know", "idk").str.lower()
    item = rows[FACT[0]].str.cat(rows[FACT[1:]], sep="\t")
    return pd.DataFrame({"item": item, "worker": path.parent.name, "label": label})


def dbpedia(files: Sequence[Path]) -> Study:
    """An item is a fact. The truth is the first two experts' answer. Where they differ, it is the
    third's if that is one of theirs, and else `idk`."""
    facts = json.loads(next(path for path in files if path.name == "kg.json").read_bytes())
    parts = [_verdicts(path) for path in files if path.parent.parent.name == "laymen"]
    models = {path.stem: path for path in files if path.parent.name == "llms"}
    for model, path in models.items():
        replies = json.loads(path.read_bytes()).items()
        rows = [("\t".join(facts[key]), model, reply["label"]) for key, reply in replies]
        parts.append(pd.DataFrame(rows, columns=["item", "worker", "label"]))
    experts = pd.concat(_verdicts(path) for path in files if path.parent.parent.name == "experts")
    said = experts.groupby(["item", "worker"])["label"].first().unstack()
    said = said.dropna(subset=["expert1", "expert2"])
    first, second, third = (said[f"expert{n}"] for n in (1, 2, 3))
    truth = first.where(first == second, third.where((third == first) | (third == second), "idk"))
    answers = pd.concat(parts)
    return Study(answers[answers["label"] != "na"], truth, list(models))


def _grades(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, sep=r"\s+", names=["query", "_", "passage", "label"], dtype="str")
    item = rows["query"] + " " + rows["passage"]
    return pd.DataFrame({"item": item, "worker": path.stem, "label": rows["label"]})


def llmjudge(files: Sequence[Path]) -> Study:
    """An item is a query and a passage. Grades outside 0 to 3 are left out."""
    runs = [path for path in files if path.parent.name == "scores"]
    (assessors,) = set(files) - set(runs)
    answers = pd.concat(map(_grades, runs))
    truth = _grades(assessors).set_index("item")["label"]
    return Study(answers[answers["label"].isin([*"0123"])], truth, [path.stem for path in runs])


def sketch(files: Sequence[Path]) -> Study:
    """An item is a drawing, whose name ends the trial's `imagename`."""
    trials = pd.concat(map(_text, sorted(files, key=lambda path: "subject" not in path.name)))
    trials["item"] = trials["imagename"].str.rsplit("_", n=1).str[-1]
    answers = trials.rename(columns={"subj": "worker", "object_response": "label"})
    answers = answers.loc[answers["label"] != "na", ["item", "worker", "label"]]
    models = [name for name in trials["subj"].unique() if not name.startswith("subject")]
    return Study(answers, trials.groupby("item")["category"].first(), models)


def summeval(files: Sequence[Path]) -> Study:
    """An item is a document, a system and a criterion. The truth is three experts' median."""
    experts, judges = (pd.DataFrame(json.loads(path.read_bytes())) for path in sorted(files))
    answers = judges.melt(var_name="worker", value_name="label", ignore_index=False)
    parts = experts.index.to_series().str.split("__", expand=True)
    inputs = parts.set_axis(["document", "system", "criterion"], axis=1)
    inputs["document"] = pd.factorize(inputs["document"])[0]
    truth = experts.median(axis=1).astype(int)
    return Study(answers.reset_index(names="item"), truth, list(judges), inputs)


def arena(files: Sequence[Path]) -> Study:
    """An item is a pair of replies. The truth is one person's vote. Both kinds of tie are one."""
    names = {"model_a": "first", "model_b": "second", "tie": "tie", "tie (bothbad)": "tie"}
    votes = {
        path.stem: pd.read_json(path, lines=True).set_index("num")["winner"].map(names)
        for path in files
    }
    truth = votes.pop("human")
    answers = pd.concat(votes, names=["worker", "item"]).dropna().reset_index(name="label")
    return Study(answers[["item", "worker", "label"]], truth, list(votes))


def tables(study: Study) -> dict[str, pd.DataFrame]:
    """A folder's files. Items and people get numbers, and a worker's first answer counts."""
    answers = study.answers.drop_duplicates(["item", "worker"])
    items = pd.Index(answers["item"].unique()) if study.inputs is None else study.inputs.index
    numbers = items if items.dtype.kind == "i" else pd.RangeIndex(len(items))
    item = numbers[items.get_indexer(answers["item"])]
    people = answers["worker"][~answers["worker"].isin(study.models)].unique()
    names = {name: f"w{n}" for n, name in enumerate(people)} | {m: m for m in study.models}
    truth = pd.DataFrame({"item": numbers, "truth": study.truth.reindex(items).array})
    kinds = ["person"] * len(people) + ["model"] * len(study.models)
    files = {}
    if study.inputs is not None:
        files["items.csv"] = study.inputs.reset_index(drop=True).reset_index(names="item")
    return files | {
        "label.csv": answers.assign(item=item, worker=answers["worker"].map(names).array),
        "truth.csv": truth.dropna(),
        "workers.csv": pd.DataFrame({"worker": list(names.values()), "kind": kinds}),
    }
