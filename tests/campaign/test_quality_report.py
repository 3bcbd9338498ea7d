"""Krippendorff's alpha, groups that err together, and the page that shows them."""

import datetime
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import LabelTable, aggregate
from crowd_env.labels.read import Reading
from crowd_lab.jobs.aggregate.agreement import correlated_groups, krippendorff_alpha
from crowd_lab.jobs.exports import Exports
from crowd_lab.jobs.quality import write_quality_report


def table_of(*observers):
    """From a string for each observer, with a character for each unit. A dot is a missing value."""
    classes = sorted(set("".join(observers)) - {"."}) or ["a"]
    rows = [
        (item, worker, classes.index(value))
        for worker, values in enumerate(observers)
        for item, value in enumerate(values)
        if value != "."
    ]
    ids = np.arange(len(observers[0])), np.arange(len(observers)), np.array(classes, object)
    return LabelTable(*np.array(rows, np.int32).reshape(-1, 3).T, *ids)


@pytest.mark.parametrize(
    ("observers", "published"),
    [
        (["0100000010", "1110010000"], 0.095),
        (["aabbdcccedda", "babbbccceddd"], 0.692),
        (["123321412...", "1233224125.3", ".3332342251.", "12332441251."], 0.743),
    ],
)
def test_alpha_gives_the_examples_of_krippendorff_2011(observers, published):
    assert krippendorff_alpha(table_of(*observers)) == pytest.approx(published, abs=5e-4)


@given(st.lists(st.text("abc.", min_size=6, max_size=6), min_size=1, max_size=5))
def test_alpha_is_its_definition_over_all_pairs(observers):
    def differing(values):
        return sum(a != b for a, b in itertools.permutations(values, 2)) / (len(values) - 1)

    units = [unit for each in zip(*observers) if len(unit := "".join(each).replace(".", "")) > 1]
    found, values = krippendorff_alpha(table_of(*observers)), "".join(units)
    if len(set(values)) < 2:
        assert found is None
    else:
        assert found == pytest.approx(1 - sum(map(differing, units)) / differing(values))


@pytest.fixture(scope="module")
def copied():
    """Nine workers who are right 80% of the time. Worker 1 copies 0, and 7 and 8 copy 6."""
    generator = np.random.default_rng(0)
    truth, wrong = generator.integers(2, size=300), generator.random((9, 300)) < 0.2
    copying = generator.random((9, 300)) < 0.9
    return truth, truth ^ np.where(copying, wrong[[0, 0, 2, 3, 4, 5, 6, 6, 6]], wrong)


def test_workers_who_copy_are_grouped_and_others_are_not(copied):
    truth, answers = copied
    groups = correlated_groups(table_of(*("".join(map(str, row)) for row in answers)), truth)
    assert [list(group.workers) for group in groups] == [[6, 7, 8], [0, 1]]
    expected = np.corrcoef(answers[:2] != truth)[0, 1]
    assert groups[1].correlation == pytest.approx(expected, abs=0.01)


def report_of(source, folder, **known):
    campaign = Reading().read(source, **known)
    result = aggregate(campaign.labelled())
    write_quality_report(folder / "report.html", Exports(campaign, (), None, None), result, "auto")
    return folder / "report.html", campaign.labelled(), result


def test_the_page(copied, save, tmp_path, browser):
    truth, answers = copied
    worker, item = np.indices(answers.shape).reshape(2, -1)
    names = np.array(["<b>no</b>", "$yes$"])
    frame = pd.DataFrame({"item": item, "worker": worker, "label": names[answers.ravel()]})
    frame["worker"] = frame.worker.astype(str).replace("1", '"><script src=x>')
    known = pd.DataFrame({"item": range(300), "truth": names[truth]})
    path, table, result = report_of(save("job.csv", frame), tmp_path, truth=known)
    page = browser(path)
    accuracy = np.mean(result.labels == names[truth])
    assert page.text.split("\n\n")[1].startswith(f"The final labels are right on {accuracy:.1%}")
    assert f"alpha {krippendorff_alpha(table):.2f}" in page.text
    assert str(datetime.date.today().year) in page.text
    assert "job.csv" in page.text
    assert str(tmp_path) not in path.read_text("utf-8")
    assert (page.outside, "script" in page.tags, "details" in page.tags) == ([], False, True)
    assert len(page.image_widths) == 1 and all(page.image_widths)
    tables = {tuple(rows[0]): rows[1:] for rows in reversed(page.tables)}
    groups = [row[0] for row in tables["workers", "correlation of their errors"]]
    assert '0, "><script src=x>' in groups
    least_certain = tables["item", "final label", "confidence", "answers"]
    assert [row[0] for row in least_certain[:1]] == [str(result.confidence.argmin())]
    assert len(least_certain) == 10
    likely_wrong = tables["item", "worker", "their answer", "final label", "answers"]
    assert all(row[2] != names[truth[int(row[0])]] == row[3] for row in likely_wrong)
    matrices = [rows for rows in page.tables if rows[0] == ["", *table.classes]]
    total = np.sum([[[int(n or 0) for n in row[1:]] for row in m[1:]] for m in matrices], axis=0)
    assert (total == pd.crosstab(result.labels[item], frame.label.to_numpy()).to_numpy()).all()


def test_a_job_of_one_answer_has_a_page(tmp_path):
    frame = pd.DataFrame({"item": ["a"], "worker": ["w"], "label": ["yes"]})
    text = report_of(frame, tmp_path)[0].read_text("utf-8")
    assert "Agreement cannot be measured" in text
    assert "Agreement is not accuracy" in text
