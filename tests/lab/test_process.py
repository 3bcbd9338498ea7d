"""The `crowd` process: its arguments, output streams, Ctrl-C, progress and write errors."""

import io
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core

from crowd_lab import cli
from crowd_lab.reporting import terminal


def main(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["crowd", *arguments])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


@pytest.fixture
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day, item in enumerate(["猫", "été"]):
        rows = f"item,worker,label\n{item},ann,yes\n{item},bo,yes\n"
        Path(f"day{day}.csv").write_text(rows, encoding="utf-8")


def test_wildcards_are_expanded_on_windows(exports, monkeypatch, capsys):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert main(monkeypatch, "aggregate", "day*.csv", "--aggregator", "majority") == 0
    assert {"猫", "été"} < {line.split(",")[0] for line in capsys.readouterr().out.splitlines()}


def test_redirected_csv_is_the_file_that_o_writes(exports, monkeypatch):
    as_on_windows = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", as_on_windows)
    command = "aggregate", "day0.csv", "day1.csv", "--aggregator", "majority"
    assert main(monkeypatch, *command) == main(monkeypatch, *command, "-o", "labels.csv") == 0
    as_on_windows.flush()
    assert "猫".encode() in as_on_windows.buffer.getvalue() == Path("labels.csv").read_bytes()


def test_a_ctrl_c_that_wakes_no_waiting_thread_is_heard():
    """`interrupt_main` is Ctrl-C as Windows delivers it."""
    program = (
        "import _thread, signal, time; from crowd_lab import cli\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        "cli.run = lambda: (time.sleep(0.5), _thread.interrupt_main(), time.sleep(600))\n"
        "cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr.strip()) == (130, b"crowd: Interrupted.")


def test_a_long_job_prints_lines_of_progress_without_a_terminal(monkeypatch):
    lines, printed = [], threading.Event()
    monkeypatch.setattr(terminal, "PROGRESS_INTERVAL", 0.01)
    monkeypatch.setattr(terminal.notes, "print", lambda line: (lines.append(line), printed.set()))
    with terminal.progress("Playing", 8) as advance:
        advance(2)
        for _ in range(2):  # the first line may have been begun before the step
            printed.clear()
            assert printed.wait(60)
    assert re.fullmatch(r"Playing: 25% after \d+ s", lines[-1])


def test_a_short_job_prints_no_progress(capsys):
    with terminal.progress("Playing", 1) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")
