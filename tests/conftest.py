import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from crowd_lab.cli import run

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    """The folder of real label sets."""
    return folder_from("CROWD_DATA")


@pytest.fixture(scope="session")
def real_exports():
    """The folder of real platform exports."""
    return folder_from("CROWD_EXPORTS")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Crowd:
    """The `crowd` command, run in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *self.capsys.readouterr())

    def json(self, *arguments):
        outcome = self(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def refusal(self, *arguments):
        """The one line with which the command refuses."""
        outcome = self(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.splitlines()[-1].startswith("crowd: ")
        return outcome.err.splitlines()[-1]


@pytest.fixture
def crowd(capsys):
    return Crowd(capsys)
