"""`job.run`, and a job under failures, kills and other processes."""

import multiprocessing
import os
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from crowd_env import InputError
from crowd_lab import Job

PRICES = {"gpt": 0.001, "ann": 0.1, "bob": 0.1, "lee": 1}
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="A fork needs no imports.")
FORK = "ignore:.*multi-threaded.*:DeprecationWarning"


def watched(functions, watch):
    def wrap(name):
        return lambda row: watch(name, row["item"]) or functions[name](row)

    return {name: wrap(name) for name in functions}


@pytest.mark.parametrize("threads", [1, 4])
def test_it_spends_the_budget_and_pays_for_each_call_once(world, capsys, threads):
    job, calls = world.job(budget=12), []
    found = job.run(watched(world.functions(), lambda *call: calls.append(call)), threads)
    assert len(calls) == len(set(calls)) == found["answers"]
    assert found["spent"] == pytest.approx(sum(PRICES[name] for name, _ in calls))
    assert (11 < found["spent"] <= 12, found["pending"], found["labelled"]) == (True, 0, 60)
    assert f"{found['spent']:.2f} spent so far" in capsys.readouterr().err
    assert job.run(world.functions()) == found


def test_threads_make_calls_at_once(world):
    together = threading.Barrier(4, timeout=20)
    functions = watched(world.functions("gpt"), lambda *_: together.wait() < 0)
    assert world.job(budget=1).run(functions, 4, progress=False)["answers"] == 60


def test_junk_is_paid_for_and_a_confidence_is_kept(world):
    job = world.job(budget=1)
    found = job.run({"gpt": lambda row: [None, "?", ("Yes", 0.9)][row["item"] % 3]}, progress=False)
    assert (found["spent"], found["labelled"], found["dropped"]) == (0.06, 20, {"other_answer": 40})
    with pytest.raises(InputError, match="gave the confidence 90"):
        job.run({"ann": lambda row: ("yes", 90)}, progress=False)
    assert job.status()["spent"] == 0.16


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failure_is_tried_once_more_and_then_stops_the_run(world, threads):
    job, tries = world.job(budget=1), Counter()

    def judge(row):
        tries[row["item"]] += 1
        if tries[row["item"]] == 1 or row["item"] == 20:
            raise TimeoutError("slow")
        return "yes"

    with pytest.raises(TimeoutError, match=r"slow\n.*'gpt' failed twice on the item 20"):
        job.run({"gpt": judge}, threads, progress=False)
    assert set(tries.values()) == {2}
    assert (job.status()["answers"], job.status()["pending"]) == (len(tries) - 1, 0)
    assert job.run(world.functions("gpt"), progress=False)["answers"] == 60


def test_mistakes(world):
    job = world.job(budget=1)
    with pytest.raises(InputError, match="Did you mean 'gpt'"):
        job.run({"gtp": str})
    with pytest.raises(InputError, match="a function for each"):
        job.run({"gpt": "yes"})
    with pytest.raises(InputError, match="when to stop"):
        world.job("endless").run({"gpt": str})


def start(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


def log(name, item):
    with Path("calls.txt").open("a") as file:
        print(name, item, file=file)


def logged():
    return Path("calls.txt").read_text().splitlines()


@needs_fork
@pytest.mark.filterwarnings(FORK)
def test_a_kill_loses_only_the_calls_in_flight(make_world):
    world, kills, threads = make_world(400), 6, 2
    job = world.job(max_error=0.1, roster=world.roster.iloc[[0, 3]], budget=500)
    functions = watched(world.functions("gpt", "lee"), log)
    Path("calls.txt").touch()
    for kill in range(1, kills + 1):
        process = start(lambda: job.run(functions, threads, progress=False))
        while process.is_alive() and len(logged()) < 83 * kill:
            time.sleep(0.001)
        if process.is_alive():
            os.kill(process.pid, signal.SIGKILL)
        process.join()
        found = Job("job").status()
        assert 0 <= len(logged()) - found["answers"] <= threads * kill
        assert found["spent"] == pytest.approx(
            sum(PRICES[row["worker"]] * row["answers"] for row in found["workers"])
        )
        assert found["spent"] + found["pending"] + found["remaining"] == pytest.approx(500)
    found = job.run(functions, progress=False)
    assert (found["certified"], found["pending"]) == (True, 0)
    assert found["answers"] == len(set(logged())) >= len(logged()) - threads * kills


@needs_fork
@pytest.mark.filterwarnings(FORK)
def test_processes_that_ask_at_once_get_different_requests(world):
    job, gate = world.job(budget=5), multiprocessing.get_context("fork").Barrier(3)

    def ask():
        gate.wait()
        for row in job.ask(budget=2).itertuples():
            log(row.worker, row.item)

    for process in [start(ask) for _ in range(3)]:
        process.join()
        assert process.exitcode == 0
    assert len(logged()) == len(set(logged())) == job.status()["pending_labels"]
    assert 4 < sum(PRICES[line.split()[0]] for line in logged()) <= 5 + 1e-9


def test_a_free_pool_does_not_make_a_run_endless(make_world):
    world = make_world(2)
    job = world.job(budget=1, roster=world.roster[:1].assign(kind="pool", price=0))
    found = job.run(world.functions("gpt"), progress=False)
    assert (found["answers"], "crowd aggregate" in found["next"]) == (102, True)
