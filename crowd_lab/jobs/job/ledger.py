"""A job's one SQLite file. It loads no pandas, so that `crowd status` is quick."""

import contextlib
import io
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from crowd_env.errors import InputError
from crowd_env.files import write_atomically

FILE = "job.sqlite"
FORMAT = 1
APPLICATION = 0x63726F77  # marks the file as a ledger
CHECKED_BYTES = 2**24  # a larger file shows its damage when that part is read

# An item's id is its position, and a class is its position in the setting `classes`.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE arrays (name TEXT PRIMARY KEY, npz BLOB NOT NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, gold INTEGER,
    predicted INTEGER NOT NULL DEFAULT 0, answered INTEGER NOT NULL DEFAULT 0);
CREATE TABLE cells (item INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE workers (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, listed INTEGER NOT NULL DEFAULT 0,
    kind TEXT NOT NULL, grouping INTEGER NOT NULL DEFAULT -1, price REAL,
    capacity INTEGER NOT NULL DEFAULT -1);
CREATE TABLE aliases (alias TEXT PRIMARY KEY, worker TEXT NOT NULL);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY, item INTEGER NOT NULL, worker INTEGER, price REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending');
CREATE INDEX pending ON requests (item) WHERE state = 'pending';
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, item INTEGER NOT NULL, worker INTEGER NOT NULL, label INTEGER,
    confidence REAL, key TEXT NOT NULL, reason TEXT NOT NULL, text TEXT, price REAL NOT NULL);
CREATE INDEX answers_by_item ON answers (item);
CREATE INDEX payments ON answers (worker, price);
CREATE INDEX unused ON answers (reason) WHERE label IS NULL;
CREATE TABLE told (digest TEXT PRIMARY KEY);
CREATE TABLE audits (name TEXT PRIMARY KEY, basis TEXT NOT NULL);
CREATE TABLE checks (audit TEXT, item INTEGER, truth TEXT NOT NULL, PRIMARY KEY (audit, item));
"""
AMONG = "IN (SELECT value FROM json_each(?))"  # for a list of any length, given as JSON


class Ledger:
    """Rows by SQL, settings by `ledger[name]`, and named sets of arrays."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.execute, self.execute_many = connection.execute, connection.executemany
        self._connection, self._path = connection, path

    def value(self, query: str, *parameters: Any) -> Any:
        """The first cell of the result, or None."""
        return (self.execute(query, parameters).fetchone() or [None])[0]

    def __getitem__(self, name: str) -> Any:
        return json.loads(self.value("SELECT json FROM settings WHERE name = ?", name) or "null")

    def __setitem__(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def note_change(self) -> None:
        """Count a change to what the labels rest on."""
        self["revision"] = (self["revision"] or 0) + 1

    def arrays(self, name: str) -> dict[str, np.ndarray] | None:
        stored = self.value("SELECT npz FROM arrays WHERE name = ?", name)
        return stored and dict(np.load(io.BytesIO(stored), allow_pickle=False))

    def store_arrays(self, name: str, **arrays: Any) -> None:
        np.savez(buffer := io.BytesIO(), **arrays)
        self.execute("INSERT INTO arrays VALUES (?, ?)", (name, buffer.getvalue()))

    @contextlib.contextmanager
    def transaction(self, write: bool = False) -> Iterator["Ledger"]:
        """All of it happens or none. A writer waits for any other, however long that takes."""
        with _plain_errors(self._path), self._connection:
            while not self._connection.in_transaction:
                try:
                    self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        raise
            yield self


def _damaged(path: Path, sign: object) -> InputError:
    return InputError(f"{path} is damaged, or is no job's ledger ({sign}). Restore it from a copy.")


@contextlib.contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise _damaged(path, error) from None
        raise InputError(f"Cannot use {path}: {error}.") from None


@contextlib.contextmanager
def connected(folder: Path) -> Iterator[Ledger]:
    """The ledger of the job in `folder`, for several transactions."""
    if not (path := folder / FILE).is_file():
        raise InputError(f"{folder} is not a job: it has no {FILE}. Make one with crowd init.")
    with _plain_errors(path):
        connection = sqlite3.connect(path, isolation_level=None)
    with contextlib.closing(connection):
        ledger = Ledger(connection, path)
        with _plain_errors(path):
            if ledger.value("PRAGMA application_id") != APPLICATION:
                raise _damaged(path, "it lacks the mark of one")
            if (found := ledger.value("PRAGMA user_version")) != FORMAT:
                raise InputError(
                    f"{path} has format {found}, from a newer release. This one reads format "
                    f"{FORMAT}. Upgrade crowd-env."
                )
            # With a write-ahead log, readers never wait, and an answer is stored without a flush.
            ledger.execute("PRAGMA journal_mode = WAL")
            ledger.execute("PRAGMA synchronous = NORMAL")
        yield ledger


@contextlib.contextmanager
def opened(folder: Path, write: bool = False) -> Iterator[Ledger]:
    """That ledger, in one transaction."""
    with connected(folder) as ledger, ledger.transaction(write):
        yield ledger


def check_ledger(folder: Path) -> None:
    """Refuse a ledger that is missing, newer or damaged."""
    with opened(folder) as ledger:
        is_small = (folder / FILE).stat().st_size <= CHECKED_BYTES
        if is_small and ledger.value("PRAGMA quick_check(1)") != "ok":
            raise _damaged(folder / FILE, "its pages do not fit together")


@contextlib.contextmanager
def created(folder: Path) -> Iterator[Ledger]:
    """A new ledger to fill. It is built in memory, so a refusal leaves nothing behind."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and is not an empty folder. Give the job a new one.")
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.executescript(SCHEMA)
        with Ledger(connection, folder / FILE).transaction(write=True) as ledger:
            yield ledger
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / FILE, connection.serialize())
