"""Rounds of asking and telling, with the requester's functions as the workers."""

import contextlib
import functools
import itertools
import json
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock

from crowd_env.errors import InputError, unknown
from crowd_env.labels.campaign import OTHER_ANSWER
from crowd_env.labels.sheet import as_ids
from crowd_env.labels.spelling import match_classes
from crowd_lab.jobs.job.asking import ask, cancel
from crowd_lab.jobs.job.booking import Answer, book
from crowd_lab.jobs.job.certifying import note_progress
from crowd_lab.jobs.job.ledger import AMONG, Ledger, connected
from crowd_lab.jobs.job.status import status
from crowd_lab.jobs.prices import money
from crowd_lab.jobs.summary import counted
from crowd_lab.reporting.terminal import notes, progress

Function = Callable[[dict[str, Any]], Any]
LOCK = "run.lock"
MAX_THREADS = 1000


class Call(NamedTuple):
    request: int
    item: int
    worker: int
    name: str
    price: float
    cells: str


def _worker_functions(ledger: Ledger, functions: Any) -> dict[str, Function]:
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError("run takes a dict that has a function for each worker's name.")
    if ledger["budget"] is None and ledger["max_error"] is None:
        raise InputError("run needs a job with a --budget or a --max-error, to know when to stop.")
    listed = [name for (name,) in ledger.execute("SELECT name FROM workers WHERE listed")]
    if not listed or not functions:
        raise InputError("run needs a job with a --roster, and a function for some of its workers.")
    named = dict(zip(as_ids(pd.Series(list(functions), dtype=object)), functions.values()))
    for name in named:
        if name not in listed:
            raise unknown("worker", name, listed)
    return named


def _pending_calls(ledger: Ledger, names: Iterable[str]) -> list[Call]:
    query = (
        "SELECT requests.id, item, worker, name, requests.price, json FROM requests "
        "JOIN workers ON workers.id = worker JOIN cells USING (item) "
        f"WHERE state = 'pending' AND name {AMONG} ORDER BY requests.id"
    )
    return [Call(*row) for row in ledger.execute(query, [json.dumps(list(names))])]


def _call_all(
    calls: Iterator[Call],
    make: Callable[[Call], Any],
    store: Callable[[Call, Any], None],
    threads: int,
) -> None:
    """Store each result as it comes. After an error or Ctrl-C, those in flight are still stored."""
    if threads == 1:  # on this thread, where a function may read the keyboard
        for call in calls:
            store(call, make(call))
        return
    flying: dict[Future[Any], Call] = {}
    failure = None
    with ThreadPoolExecutor(threads) as pool:
        while True:
            try:
                for call in itertools.islice(calls, 0 if failure else threads - len(flying)):
                    flying[pool.submit(make, call)] = call
                if not flying:
                    break
                for done in wait(flying, return_when=FIRST_COMPLETED).done:
                    store(flying.pop(done), done.result())
            except BaseException as error:
                failure = failure or error
    if failure:
        raise failure


class _Run:
    def __init__(self, ledger: Ledger, functions: Any, threads: int) -> None:
        self.ledger, self.threads = ledger, threads
        with ledger.transaction():
            self.functions = _worker_functions(ledger, functions)
            self.columns, classes = ledger["columns"], ledger["classes"]
        self.class_of = functools.lru_cache(lambda text: int(match_classes([text], classes)[0]))

    def call(self, call: Call) -> Any:
        def attempt() -> Any:
            return self.functions[call.name](dict(zip(self.columns, json.loads(call.cells))))

        with contextlib.suppress(Exception):
            return attempt()
        try:
            return attempt()
        except Exception as error:
            item = json.loads(call.cells)[self.columns.index("item")]
            error.add_note(f"The function for {call.name!r} failed twice on the item {item!r}.")
            raise

    def is_pending(self, call: Call) -> bool:
        """Another process may have answered or cancelled it."""
        with self.ledger.transaction() as ledger:
            return (
                ledger.value("SELECT state FROM requests WHERE id = ?", call.request) == "pending"
            )

    def store(self, call: Call, result: Any) -> None:
        given, sure = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        is_valid = isinstance(sure, numbers.Real) and 0 <= float(sure) <= 1
        text = "" if given is None else str(given).encode(errors="replace").decode()
        label, confidence = (
            self.class_of(text),
            float(sure) if is_valid and sure is not None else None,
        )
        answer = Answer(
            call.item, call.worker, label, confidence, f"request {call.request}", "", None
        )
        if label < 0:
            answer = answer._replace(label=None, reason=OTHER_ANSWER, text=text)
        with self.ledger.transaction(write=True) as ledger:
            book(ledger, [answer])
        if sure is not None and not is_valid:
            raise InputError(
                f"The function for {call.name!r} gave the confidence {sure!r}. Return a class, or "
                "a class and a number from 0 to 1."
            )

    def play_round(self, calls: list[Call], spent: float, title: str, show: bool) -> None:
        bar = progress(title, len(calls)) if show else contextlib.nullcontext(lambda *_: None)
        with bar as advance:

            def store(call: Call, result: Any) -> None:
                nonlocal spent
                self.store(call, result)
                spent += call.price
                advance(1, f"{title}, {money(spent)} spent")

            _call_all(filter(self.is_pending, calls), self.call, store, self.threads)
        if show:
            notes.print(f"{title}: {counted(len(calls), 'answer')}. {money(spent)} spent so far.")


def run(folder: Path, functions: Any, threads: int, show: bool) -> list[str]:
    """Go on until there is nothing to ask these workers, and return the last batch's notes.

    Pending requests come first, since a run that was killed leaves its own. So that those are
    never another run's, a second run waits for the first.
    """
    with connected(folder) as ledger, FileLock(folder / LOCK):
        own = _Run(ledger, functions, threads)
        for number in itertools.count(1):
            with ledger.transaction(write=True):
                calls, asked = _pending_calls(ledger, own.functions), []
                if not calls:
                    why = ask(ledger, only=own.functions).notes
                    calls = _pending_calls(ledger, own.functions)
                    asked = [call.request for call in calls]
                spent = status(ledger)["spent"]
            if not calls:
                break
            try:
                own.play_round(calls, spent, f"Round {number}", show)
            finally:  # what will not be answered holds no money
                with ledger.transaction(write=True):
                    cancel(ledger, asked)
                    note_progress(ledger)
    return why
