"""A job remembers its answers and money, and refuses bad input without a trace."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import crowd_lab
from crowd_env import InputError
from crowd_lab import Job
from crowd_lab.jobs.job.source import JobLabels

pytestmark = pytest.mark.filterwarnings("ignore:.*(one label|contradicts|labels differ)")

INIT = "init", "job", "--items", "items.csv", "--class", "yes", "--class", "no"
COLUMNS = ["item", "worker", "label"]


def rows(*answers):
    return pd.DataFrame(answers, columns=COLUMNS)


def money(job):
    found = job.status()
    return found["spent"], found["pending"], found["remaining"]


def dump(folder="job"):
    with closing(sqlite3.connect(Path(folder) / "job.sqlite")) as connection:
        return list(connection.iterdump())


def test_pending_requests_hold_their_money_and_are_not_asked_again(world):
    job = world.job(budget=10)
    first, second = job.ask(budget=3), job.ask(budget=100)
    assert list(first) == ["item", "worker", "text"]
    both = pd.concat([first, second])
    assert not both.duplicated(["item", "worker"]).any()
    cost = both["worker"].map(world.roster.set_index("worker").price).sum()
    assert 9 < cost <= 10
    assert money(job) == pytest.approx((0, cost, 10 - cost))
    job.tell(world.answers(first))
    assert money(Job("job"))[:2] == pytest.approx((first.attrs["cost"], second.attrs["cost"]))
    assert job.cancel() == len(second)
    job.tell(world.answers(second))  # late, and still to be paid for
    assert money(job) == pytest.approx((cost, 0, 10 - cost))
    assert job.ask().empty


def test_a_count_stays_within_the_budget(world):
    job = world.job(budget=0.02)
    assert len(job.ask(count=7)) == 7
    assert len(job.ask(count=100)) == 13
    assert money(job) == (0, 0.02, 0)


def test_telling_twice_changes_nothing_and_a_correction_stays(world):
    job, old = world.job(budget=10), rows((0, "ann", "yes"), (1, "ann", "no"), (2, "ann", "no"))
    job.tell(old)
    job.tell(rows((0, "ann", "no")))
    before = dump()
    job.tell(old[::-1])
    assert dump() == before
    assert money(job) == (0.3, 0, 9.7)  # 0.1 * 3 is more
    assert list(job.labels().label[:3]) == ["no"] * 3


def test_its_labels_are_those_of_the_same_files(world):
    labels, gold = world.all_of("gpt", "ann", "bob"), pd.DataFrame({"item": [3], "truth": ["no"]})
    job = world.job(gold=gold, loss="balanced")
    job.tell(labels)
    own = crowd_lab.aggregate(
        labels, items=world.items, roster=world.roster, gold=gold, loss="balanced"
    )
    pd.testing.assert_frame_equal(job.labels(), own)
    pd.testing.assert_frame_equal(crowd_lab.aggregate(job), own)
    assert job.labels(probabilities=True).loc[3, ["p_no", "p_yes"]].tolist() == [1, 0]


def test_ids_classes_and_cells_keep_their_types(world):
    items = pd.DataFrame({"item": [10, 9], "turns": [["a", "b"], []], "label": [0.5, None]})
    job, seen = Job.create("job", items, [5, 1], roster=world.roster, budget=0.002), []
    assert job.labels().label.isna().all()
    job.run({"gpt": lambda row: seen.append(row) or 5.0}, progress=False)
    assert {"item": 10, "turns": ["a", "b"], "label": 0.5} in seen
    assert job.labels()[["item", "label"]].to_numpy().tolist() == [[9, 5], [10, 5]]


def test_an_answer_outside_the_classes_is_paid_for_and_not_asked_again(world):
    job = world.job(budget=1)
    with pytest.warns(UserWarning, match="not used: 1 answer, such as 'ERROR'"):
        job.tell(rows((0, "gpt", "ERROR"), (1, "gpt", "**Yes.**"), (2, "gpt", "")))
    found = job.status()
    assert (found["spent"], found["labelled"], found["dropped"]) == (0.002, 1, {"other_answer": 1})
    asked = job.ask(budget=1).query("worker == 'gpt'")["item"]
    assert set(range(60)) - set(asked) == {0, 1}


def test_rejected_work_is_not_paid_for(world):
    def export(status):
        cells = {"HITId": "h", "WorkerId": "ann", "AssignmentId": "a", "AssignmentStatus": status}
        return pd.DataFrame([cells | {"Input.item": 0, "Answer.kind": "yes"}])

    job = world.job(budget=1)
    for status, spent in ("Submitted", 0.1), ("Rejected", 0), ("Submitted", 0), ("Approved", 0.1):
        job.tell(export(status))
        assert (job.status()["spent"], job.status()["labelled"]) == (spent, spent > 0)


def test_a_pools_answers_count_once_in_separate_and_in_growing_exports(world):
    roster = pd.DataFrame({"worker": ["crowd"], "kind": "pool", "price": 1})
    job = world.job(roster=roster, budget=100)
    first = rows((0, "crowd", "yes"), (0, "crowd", "yes"), (1, "crowd", "no"))
    second, third = rows((0, "crowd", "yes"), (2, "crowd", "no")), rows((1, "crowd", "no"))
    for export, total in (first, 3), (second, 5), ([first, second, third], 6), (first[:1], 6):
        job.tell(export)
        assert job.status()["spent"] == total
    assert list(job.labels().votes[:3]) == [3, 2, 1]


def test_without_a_roster_whoever_comes_settles_a_request(world):
    job = world.job(roster=None, price=0.5, budget=40)
    batch = job.ask()
    assert (list(batch), len(batch)) == (["item", "text"], 60)
    job.tell(batch.assign(worker=batch["item"] % 7, label=world.truth[batch["item"]]))
    assert money(job) == (30, 0, 10)
    assert len(job.ask(count=1000)) == 20


def test_an_unknown_worker_stops_the_buying_until_the_roster_names_them(world):
    job = world.job(budget=20)
    answers = world.answers(job.ask(budget=8))
    with pytest.warns(UserWarning, match="The roster lacks '7'"):
        job.tell(answers.replace({"worker": {"ann": 7}}))
    with pytest.raises(InputError, match="The roster lacks '7'"):
        job.ask()
    job.tell(roster=world.roster.assign(aliases=["", "7 8", "", ""]))
    assert job.status()["pending"] == 0
    assert job.status()["spending"]["ann"] == pytest.approx(0.1 * (answers.worker == "ann").sum())
    assert "7" not in job.status()["spending"]
    assert job.ask(budget=12).merge(answers).empty


def test_a_worker_whom_a_new_roster_leaves_out_is_asked_no_more(world):
    job = world.job(budget=20)
    with pytest.warns(UserWarning, match="leaves them out: 'gpt', 'lee'"):
        job.tell(roster=world.roster[1:3], budget=30)
    assert set(job.ask(budget=30).worker) == {"ann", "bob"}


def test_label_studios_numbers_are_matched_by_our_own_upload(world, crowd):
    world.roster[1:3].to_csv("roster.csv", index=False)
    assert crowd.json(*INIT, "--roster", "roster.csv", "--budget", 12)["remaining"] == 12
    assert crowd("next", "job", "--format", "labelstudio", "-o", "up.json").status == 0
    tasks = [task for path in Path().glob("up-*.json") for task in json.loads(path.read_text())]
    for number, task in enumerate(tasks):
        value = {"choices": [world.truth[int(task["data"]["item"])]]}
        result = [{"type": "choices", "from_name": "kind", "value": value}]
        by = {"ann": 11, "bob": 12}[task["meta"]["requested_from"]]
        task |= {
            "id": number,
            "annotations": [{"id": number, "completed_by": by, "result": result}],
        }
    Path("export.json").write_text(json.dumps(tasks))
    found = crowd.json("add", "job", "export.json")
    assert (found["added"], found["spent"], found["pending"], found["warnings"]) == (60, 6, 0, [])
    assert crowd.json("add", "job", "export.json")["added"] == 0
    had = {(task["data"]["item"], task["meta"]["requested_from"]) for task in tasks}
    again = crowd.json("next", "job", "--budget", 6)["rows"]
    assert len(again) == 60
    assert had.isdisjoint((row["item"], row["worker"]) for row in again)
    assert crowd.json("next", "job", "--cancel")["cancelled"] == 60


def test_it_knows_whether_it_chose_the_trusted_items_itself(world):
    job = world.job(budget=5, roster=world.roster[3:])
    job.tell(world.answers(job.ask(budget=5)))
    assert JobLabels(job.folder).table.chosen_blind
    job.tell(world.all_of("lee"))
    assert not JobLabels(job.folder).table.chosen_blind


def test_gold_is_not_bought_and_is_the_label(world):
    job = world.job(budget=100)
    job.tell(world.all_of("gpt", "ann"))
    wrong = pd.DataFrame({"item": range(5), "truth": "yes"})
    job.tell(gold=wrong)
    assert job.ask(budget=50)["item"].min() == 5
    assert list(job.labels().label[:5]) == ["yes"] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good.csv", "ghost.csv"], "The job has no item 'ghost'"),
        (["good.csv", "--gold", "maybe.csv"], "'maybe' is not one of the job's classes"),
        (["ghost.csv", "--budget", 99, "--roster", "roster.csv"], "no item 'ghost'"),
        (["good.csv", "--class", "yes"], "given once"),
        ([], "nothing to add"),
    ],
)
def test_a_refused_add_changes_nothing(world, crowd, arguments, message):
    world.job(budget=5)
    rows((0, "ann", "yes")).to_csv("good.csv", index=False)
    rows(("ghost", "ann", "yes")).to_csv("ghost.csv", index=False)
    Path("maybe.csv").write_text("item,truth\n1,maybe\n")
    before = dump()
    assert message in crowd.refusal("add", "job", *arguments)
    assert dump() == before


def test_a_batch_that_cannot_be_written_is_not_pending(world, crowd):
    job = world.job(budget=5)
    Path("mine.csv").write_text("notes\nkeep me\n")
    assert "--force" in crowd.refusal("next", "job", "-o", "mine.csv")
    assert "Give -o" in crowd.refusal("next", "job", "--format", "mturk")
    assert "does not go with a job" in crowd.refusal("next", "job", "--roster", "roster.csv")
    assert "comes alone" in crowd.refusal("aggregate", "job", "mine.csv")
    assert job.status()["pending"] == 0
    assert crowd("next", "job", "-o", "mine.csv", "--force").status == 0
    assert list(pd.read_csv("mine.csv")) == ["item", "worker", "count", "text"]
    job.cancel()
    assert crowd("next", "job", "-o", "mine.csv", "--budget", 0).status == 0  # its own, emptied


def test_init_refuses_and_leaves_nothing(world, crowd):
    assert "two or more classes" in crowd.refusal(*INIT[:-2])
    assert "no expert" in crowd.refusal(*INIT, "--max-error", 0.05)
    assert "a share such as 0.05" in crowd.refusal(*INIT, "--max-error", 5)
    assert "needs classes that are numbers" in crowd.refusal(*INIT, "--loss", "absolute")
    assert not Path("job").exists()
    Path("job").mkdir()
    Path("job/.notes").touch()
    assert "not an empty folder" in crowd.refusal(*INIT)
    assert "is not a job" in crowd.refusal("status", "job")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: b"item,label\n" * 500, "is damaged"),
        (lambda data: data[:-8192] + b"\xff" * 8192, "is damaged"),
        (lambda data: data[:63] + b"\x02" + data[64:], "format 2, from a newer release"),
    ],
)
def test_a_damaged_or_newer_ledger_is_refused(world, crowd, spoil, message):
    world.job(budget=5)
    path = Path("job/job.sqlite")
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    for command in "status", "next", "aggregate":
        assert message in crowd.refusal(command, "job")
    assert path.read_bytes() == spoilt


def test_a_job_of_format_1_opens_whole(world):
    stored = Path(__file__).with_name("format-1")
    job, expected = Job(shutil.copytree(stored / "job", "job")), stored / "status.json"
    assert job.status().items() >= json.loads(expected.read_text()).items()
    assert crowd_lab.audit(job, stored / "sample.csv")["checked"] == 10
    assert job.run(world.functions(), progress=False)["certified"]
    labels = pd.read_csv(stored / "labels.csv")
    assert job.labels()[["item", "label"]].equals(labels)


def test_a_batch_comes_back_whatever_the_items_columns_are_called(world):
    world.items = world.items.assign(question="Why?", answer="So.", model="m", rating=3, user="u")
    job = world.job(budget=1, roster=pd.DataFrame({"worker": [7], "price": 0.01}))
    batch = job.ask()
    assert set(batch.worker) == {7}
    job.tell(batch.assign(label=world.truth[batch["item"]]))
    assert list(job.labels().label) == list(world.truth)


def test_a_worker_without_a_price_is_named(world):
    with pytest.warns(UserWarning, match="Not asked, for want of a price: 'gpt'"):
        job = world.job(budget=9, roster=world.roster.assign(price=[None, 0.1, 0.1, 1]))
    assert "gpt" not in set(job.ask().worker)


def test_an_id_that_a_later_export_matches_is_no_longer_unknown(world):
    job = world.job(budget=6, roster=world.roster[1:2])
    batch = job.ask()
    cells = {"HITId": batch["item"], "AssignmentId": batch["item"], "WorkerId": "A1"}
    cells |= {"Input.item": batch["item"], "Input.requested_from": "ann", "Answer.kind": "yes"}
    export = pd.DataFrame(cells)
    with pytest.warns(UserWarning, match="The roster lacks 'A1'"):
        job.tell(export[:5].drop(columns="Input.requested_from"))
    job.tell(export[5:])
    assert (job.status()["spending"], job.status()["pending"]) == ({"ann": 6}, 0)
