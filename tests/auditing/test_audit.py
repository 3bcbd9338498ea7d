"""`crowd audit`, from the draw to the recalibrated labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import crowd_lab
from crowd_env import InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore:(All labels are from|No item has two|The item ids|The labels differ):UserWarning"
)

TRUTH = pd.Series(np.where(np.arange(400) % 10 == 0, "spam", "ham"))


@pytest.fixture(scope="module")
def labels():
    """A tenth is spam. On another fifth, all three workers wrongly say so too."""
    item, worker = np.divmod(np.arange(1200), 3)
    slip = np.random.default_rng(0).random(1200) < 0.08
    label = np.where((item % 10 < 3) ^ slip, "spam", "ham")
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def filled(sample):
    return sample.assign(truth=TRUTH[sample["item"]].to_numpy())


@pytest.fixture
def checked(labels):
    return filled(crowd_lab.audit_sample(labels, 100))


@pytest.fixture
def files(labels, checked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels.to_csv("labels.csv", index=False)
    checked.to_csv("checked.csv", index=False)


def test_it_finds_the_true_share_that_counting_labels_misses(labels, checked):
    found, final = crowd_lab.audit(labels, checked), crowd_lab.aggregate(labels)
    spam, accuracy = found["shares"]["spam"], found["accuracy"]
    assert spam["low"] < 0.1 < spam["high"] < spam["labelled"] == (final.label == "spam").mean()
    assert accuracy["low"] < (final.label == TRUTH).mean() < accuracy["high"] < 0.9
    assert sum(share["estimate"] for share in found["shares"].values()) == pytest.approx(1)


def test_checking_everything_gives_the_exact_figures(labels):
    found = crowd_lab.audit(labels, filled(crowd_lab.audit_sample(labels, 400)))
    right = (crowd_lab.aggregate(labels).label == TRUTH).mean()
    assert list(found["accuracy"].values()) == pytest.approx([right] * 3)
    assert list(found["shares"]["spam"].values())[:3] == pytest.approx([0.1] * 3)
    assert found["checks_to_halve"] == 0


def test_the_commands_do_what_the_functions_do(files, crowd, labels, checked):
    assert crowd("audit", "labels.csv", "--count", 100, "-o", "sample.xlsx").status == 0
    sample = pd.read_excel("sample.xlsx")
    assert list(sample) == ["item", "truth", "audit_id"]
    assert sample["truth"].isna().all()
    assert filled(sample).to_dict("list") == checked.to_dict("list")
    printed = crowd.json("audit", "labels.csv", "--checked", "checked.csv", "-o", "out.csv")
    assert printed.items() >= crowd_lab.audit(labels, checked).items()
    written, final = pd.read_csv("out.csv"), crowd_lab.aggregate(labels)
    assert list(written.label) == list(
        TRUTH.where(final["item"].isin(checked["item"]), final.label)
    )
    sure, accuracy = written.confidence.groupby(written.checked.notna()).mean(), printed["accuracy"]
    assert list(sure) == pytest.approx([accuracy["estimate"], 1], abs=0.02)
    assert written.checked.dropna().to_dict() == dict(zip(checked["item"], checked.truth))
    text = crowd("audit", "labels.csv", "--checked", "checked.csv").out
    assert text.startswith(f"{printed['accuracy']['estimate']:.1%} of the final labels are right")
    assert f"About {printed['checks_to_halve']} more checks" in text


def test_every_item_is_as_likely_to_be_drawn(labels):
    few = labels[labels["item"] < 10]
    drawn = pd.concat([crowd_lab.audit_sample(few, 5, seed)["item"] for seed in range(20)])
    assert drawn.nunique() == 10
    assert chisquare(drawn.value_counts()).pvalue > 0.05


def test_a_sample_of_the_first_format_still_opens():
    labels = pd.DataFrame({"item": list("abcdef"), "worker": "w", "label": list("xyxyxx")})
    rows = [["f", "x", "a1-1of2-s0-4899fdd488-a68309"], ["d", "x", "a1-2of2-s0-4899fdd488-a68309"]]
    sample = pd.DataFrame(rows, columns=["item", "truth", "audit_id"])
    assert crowd_lab.audit(labels[::-1], sample, "majority")["checked"] == 2


def test_a_larger_sample_extends_a_smaller_one(labels, checked):
    larger = crowd_lab.audit_sample(labels, 250)
    assert list(larger["item"][:100]) == list(checked["item"])
    together = crowd_lab.audit(labels, [checked, filled(larger)[100:]])
    assert together == crowd_lab.audit(labels, filled(larger))


def test_the_checker_sees_the_inputs_and_no_answer(tmp_path, crowd):
    export = tmp_path / "export.tsv"
    header = "INPUT:text\tINPUT:Truth\tOUTPUT:answer\tASSIGNMENT:task_id\tASSIGNMENT:worker_id\n"
    export.write_text(header + "".join(f"=A{n}\tu{n}\tsecret\tt{n}\tw\n" for n in range(4)))
    assert crowd("audit", export, "--count", 4, "-o", tmp_path / "sample.csv").status == 0
    sample = pd.read_csv(tmp_path / "sample.csv")
    assert list(sample) == ["item", "text", "input_Truth", "truth", "audit_id"]
    assert list(sample.text) == ["'=A" + item[1] for item in sample["item"]]
    assert "secret" not in sample.to_csv()


def test_it_survives_a_spreadsheet(tmp_path):
    saved_as = {"007": "7", "7": "7", "1-2": "2-Jan", "MARCH1": "1-Mar", "1.50": "1,5"}
    saved_as |= {"true": "TRUE", "2024-01-05": "1/5/2024", "1234567890123456789": "1.23457E+18"}
    saved_as |= {"12000": "12,000", "plain": "plain"}
    labels = pd.DataFrame({"item": list(saved_as), "worker": "w", "label": ["01", "false"] * 5})
    sample = crowd_lab.audit_sample(labels, 10).sort_values("item")
    sample["truth"] = ["01"] * 7 + ["false"] * 3
    mangled = sample.replace({"item": saved_as, "truth": {"01": "1", "false": " FALSE"}})
    text = mangled.assign(note="ok").rename(columns=str.title).to_csv(sep=";", index=False)
    (tmp_path / "sample.csv").write_text(f"My checks\n\n{text};;;\n", "utf-8-sig", newline="\r\n")
    assert crowd_lab.audit(labels, tmp_path / "sample.csv") == crowd_lab.audit(labels, sample)


@pytest.mark.parametrize("skip", [lambda s: s[:60], lambda s: s.assign(truth=s.truth[:60])])
def test_skipped_and_deleted_rows_get_a_warning(labels, checked, skip):
    with pytest.warns(UserWarning, match="Only 60 of the 100 .* Skipping hard items biases"):
        assert crowd_lab.audit(labels, skip(checked))["checked"] == 60


def first_row(sample, **cells):
    return pd.concat([sample[:1].assign(**cells), sample[1:]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s[["item", "truth"]], "nothing shows that this sample is random"),
        (lambda s: s.assign(item=sorted(s["item"])), "was not drawn with the audit_id of its row"),
        (lambda s: first_row(s, audit_id=None), "was not drawn with the audit_id of its row"),
        (lambda s: first_row(s, item="ghost"), "The item 'ghost' is not among the labelled ones"),
        (lambda s: first_row(s, truth="spma"), "'spma' is not one of the classes 'ham', 'spam'"),
        (lambda s: pd.concat([s, s.assign(truth="spam")]), "checked twice, with different answers"),
        (lambda s: s.assign(audit_id=s.audit_id.str.replace("of100", "of900")), "did not write"),
        (lambda s: s.assign(truth=None), "No item of the sample is checked"),
        (lambda s: s[:0], "No item of the sample is checked"),
    ],
)
def test_a_spoilt_sample_is_refused(labels, checked, spoil, message):
    with pytest.raises(InputError, match=message):
        crowd_lab.audit(labels, spoil(checked))


def test_a_class_that_no_worker_chose_can_be_declared(labels, checked):
    checked.loc[:19, "truth"] = "phishing"
    share = crowd_lab.audit(labels, checked, extra_classes="phishing")["shares"]["phishing"]
    assert share["estimate"] == pytest.approx(0.2, abs=0.01)
    assert share["labelled"] == 0


def test_a_sample_of_other_labels_is_refused(labels, checked):
    with pytest.raises(InputError, match="drawn from other labels"):
        crowd_lab.audit(labels[:-1], checked)
    with pytest.raises(InputError, match="drawn from other labels"):
        crowd_lab.audit(labels, checked, exclude_workers=[2])


def test_a_sample_cannot_inform_the_labels_that_it_scores(labels, checked):
    gold = checked[["item", "truth"]]
    with pytest.raises(InputError, match="must not inform the labels that it scores"):
        crowd_lab.audit(labels, checked, gold=gold)
    rest = filled(crowd_lab.audit_sample(labels, 300, gold=gold))
    assert not set(rest["item"]) & set(gold["item"])
    found, final = crowd_lab.audit(labels, rest, gold=gold), crowd_lab.aggregate(labels, gold=gold)
    assert found["shares"]["spam"]["estimate"] == pytest.approx(0.1)
    assert found["accuracy"]["estimate"] == pytest.approx(
        (final.label == TRUTH)[rest["item"]].mean()
    )
    with_expert = pd.concat([labels, gold.rename(columns={"truth": "label"}).assign(worker=9)])
    assert crowd_lab.audit_sample(with_expert, 100)["item"].isin(gold["item"]).mean() < 0.5


def test_mistakes_on_the_command_line(files, crowd, checked):
    start = "audit", "labels.csv"
    assert "Give either --count" in crowd.refusal(*start)
    assert "Give either --count" in crowd.refusal(*start, "--count", 5, "--checked", "checked.csv")
    assert "only 400 labelled items" in crowd.refusal(*start, "--count", 401)
    assert "at least 1" in crowd.refusal(*start, "--count", 0)
    assert "--seed has no effect" in crowd.refusal(*start, "--checked", "checked.csv", "--seed", 1)
    assert "holds checked answers" in crowd.refusal(*start, "--count", 5, "-o", "checked.csv")
    assert pd.read_csv("checked.csv").to_dict("list") == checked.to_dict("list")


@pytest.mark.parametrize(
    ("name", "arguments", "items", "classes"),
    [
        ("spellings", "spellings.csv --gold gold.csv", 8, ["no", "yes"]),
        ("sessions", "sessions1.jsonl sessions2.jsonl", 6, ["no", "yes"]),
        ("downloads", "download1.jsonl download2.jsonl", 8, ["no", "yes"]),  # today they are 4
    ],
)
def test_a_sample_of_release_898da53_opens_whole(
    crowd, monkeypatch, name, arguments, items, classes
):
    monkeypatch.chdir(Path(__file__).with_name("898da53"))
    command = "audit", *arguments.split(), "--checked", f"{name}-sample.csv"
    found = crowd.json(*command)
    assert (found["checked"], found["items"], found["classes"]) == (5, items, classes)
    assert ("earlier release" in str(found["warnings"])) == (name == "downloads")
    worker = {"sessions": "ann"}.get(name, "u")
    assert "drawn from other labels" in crowd.refusal(*command, "--exclude-worker", worker)
