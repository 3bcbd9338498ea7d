"""A job in place of files: its audit, its report and the other commands."""

from pathlib import Path

import pandas as pd
import pytest

import crowd_lab
from crowd_env import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*one label")


@pytest.fixture
def job(world):
    world.items["system"] = ["<b>old</b>", "new"] * 30
    made = world.job(budget=50)
    made.tell(world.all_of("gpt"))
    return made


def filled(world, sample):
    return sample.assign(truth=world.truth[sample["item"]])


def test_later_answers_do_not_void_a_sample_and_checks_become_the_labels(world, job):
    right = (job.labels().label == world.truth).mean()
    sample = filled(world, crowd_lab.audit_sample(job, 60))
    job.tell(world.all_of("ann", "bob"))
    assert right < 1
    assert list(crowd_lab.audit(job, sample)["accuracy"].values()) == pytest.approx([right] * 3)
    assert list(job.labels().label) == list(world.truth)
    assert crowd_lab.audit(job, sample) == job.status()["audit"]
    assert job.ask().empty


def test_the_same_seed_extends_a_checked_sample(world, job):
    first = filled(world, crowd_lab.audit_sample(job, 20))
    crowd_lab.audit(job, first)
    larger = filled(world, crowd_lab.audit_sample(job, 30))
    assert list(larger["item"][:20]) == list(first["item"])
    assert crowd_lab.audit(job, larger[20:])["checked"] == 30
    assert set(crowd_lab.audit_sample(job, 30, seed=1)["item"]).isdisjoint(larger["item"])


def test_a_class_that_the_job_lacks_and_a_sample_of_other_labels(world, job):
    sample = filled(world, crowd_lab.audit_sample(job, 5))
    sample.loc[0, "truth"] = "neither"
    crowd_lab.audit(job, sample, extra_classes="neither")
    assert job.labels().label[sample["item"][0]] == "neither"
    other = filled(world, crowd_lab.audit_sample(world.all_of("gpt", "ann"), 5))
    with pytest.raises(InputError, match="not drawn from this job"):
        crowd_lab.audit(job, other)


def test_the_report_has_the_money_the_audit_and_the_items_text(world, job, crowd, browser):
    assert crowd("audit", "job", "--count", 30, "-o", "sample.csv").status == 0
    filled(world, pd.read_csv("sample.csv")).to_csv("sample.csv", index=False)
    shown = crowd("audit", "job", "--checked", "sample.csv", "--by", "system", "-o", "labels.csv")
    assert "<b>old</b> less new" in shown.out
    assert pd.read_csv("labels.csv").checked.count() == 30
    assert crowd("aggregate", "job", "--report", "report.html").status == 0
    page = browser(Path("report.html").absolute())
    assert (
        f"the last audit was drawn, {job.status()['audit']['accuracy']['estimate']:.1%}"
        in page.text
    )
    assert "Spent 0.06 on 60 answers. 49.94 is left of the budget of 50.00." in page.text
    assert "<b>old</b> less new" in page.text
    assert ["gpt", "model", "60", "0.06"] in page.tables[0]
    assert any("text" in table[0] for table in page.tables)


def test_fit_and_savings_take_a_job(world, job, crowd):
    job.tell(world.all_of("ann", "bob"))
    assert crowd.json("fit", "job", "-o", "crowd.json")["labels"] == 180
    pd.DataFrame({"item": range(60), "truth": world.truth}).to_csv("truth.csv", index=False)
    found = crowd.json("savings", "job", "--truth", "truth.csv", "--episodes", 2)
    assert (found["measure"], found["share_of"]) == ("accuracy", "money")
