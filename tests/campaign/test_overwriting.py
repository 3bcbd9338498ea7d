"""No output replaces a file that may hold someone's work."""

import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crowd_env import InputError, read_labels
from crowd_lab.jobs.next.uploads import UPLOADS, write_uploads
from crowd_lab.jobs.overwriting import protect
from crowd_lab.reporting.sheets import FORMATS, write_table
from crowd_policies.voi.batch import Requests

LABELS = pd.DataFrame(
    {
        "item": [1, 1, 2, 2],
        "worker": [*"uvuv"],
        "label": [*"aabb"],
        "text": ["=x", "=x", "y\rz", "y\rz"],
    }
).assign(note="")
TABLE = read_labels(LABELS)
SAMPLE = pd.DataFrame({"item": [1, 2], **TABLE.inputs, "truth": None, "audit_id": ["a1", "a2"]})
CHECKED = SAMPLE.assign(truth=["a", None])


def workbook(path, change):
    write_table(SAMPLE, path)
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(path)


WORK = {
    **{f"checked{suffix}": lambda path: write_table(CHECKED, path) for suffix in FORMATS},
    "utf-16.csv": lambda path: CHECKED.to_csv(path, index=False, encoding="utf-16"),
    "semicolons.csv": lambda path: CHECKED.to_csv(path, index=False, sep=";"),
    "renamed.csv": lambda path: write_table(CHECKED.rename(columns={"truth": "mine"}), path),
    "without-ids.csv": lambda path: write_table(CHECKED.drop(columns="audit_id"), path),
    "own-column.csv": lambda path: write_table(SAMPLE.assign(mine=["a", "b"]), path),
    "in-an-empty-input.csv": lambda path: write_table(SAMPLE.assign(note=["a", ""]), path),
    "spilt.csv": lambda path: path.write_text("item,truth,audit_id\n1,,a1,a\n"),
    "second-sheet.xlsx": lambda path: workbook(
        path, lambda book: book.create_sheet().append(["a"])
    ),
    "comment.xlsx": lambda path: workbook(
        path, lambda book: setattr(book.active["A2"], "comment", openpyxl.comments.Comment("a", ""))
    ),
    "damaged.xlsx": lambda path: path.write_bytes(b"PK\x03\x04"),
    "damaged.parquet": lambda path: path.write_bytes(b"PAR1"),
    "prose.csv": lambda path: path.write_text("My notes\n"),
}


@pytest.mark.parametrize("name", WORK)
def test_work_in_any_form_is_kept_from_every_output(tmp_path, name):
    WORK[name](tmp_path / name)
    for kind in ("sample", "labels", "workers", "batch", "upload", "report", "crowd"):
        with pytest.raises(InputError, match="--force"):
            protect(tmp_path / name, kind, TABLE)
        protect(tmp_path / name, kind, TABLE, force=True)


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_file_or_an_unchecked_sample_is_replaced_and_keeps_its_mode(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.touch(0o640)
    mode = path.stat().st_mode
    for _ in range(2):
        protect(path, "sample", TABLE)
        write_table(SAMPLE, path)
    assert path.stat().st_mode == mode
    with pytest.raises(InputError, match="is not an output of this command"):
        protect(path, "labels", TABLE)


def upload(folder, layout, workers, name="up", inputs=(), table=None):
    roster = pd.DataFrame({"worker": ["u", "v", "w/x"]})
    requests = Requests(*np.array([[0] * len(workers), workers, [1] * len(workers)]))
    path = folder / f"{name}{UPLOADS[layout].suffix}"
    return write_uploads(
        table or read_labels(LABELS, roster=roster), requests, UPLOADS[layout], path, inputs
    )


@pytest.mark.parametrize("layout", UPLOADS)
def test_a_second_batch_leaves_no_upload_of_the_first(tmp_path, layout):
    upload(tmp_path, layout, [0], table=TABLE)
    upload(tmp_path, layout, [0], name="up-2")
    (tmp_path / f"up-notes{UPLOADS[layout].suffix}").write_text("mine")
    first = upload(tmp_path, layout, [0, 2])
    with pytest.raises(InputError, match="is an input file"):
        upload(tmp_path, layout, [1], inputs=list(first))
    assert sorted(path.stem for path in tmp_path.iterdir()) == [
        "up-2-u",
        "up-notes",
        "up-u",
        "up-w_x",
    ]
    upload(tmp_path, layout, [0, 1])
    assert sorted(path.stem for path in tmp_path.iterdir()) == [
        "up-2-u",
        "up-notes",
        "up-u",
        "up-v",
    ]


def test_an_upload_that_was_filled_in_is_not_removed(tmp_path):
    (path,) = upload(tmp_path, "mturk", [0])
    pd.read_csv(path).assign(answer="a").to_csv(path, index=False)
    with pytest.raises(InputError, match="has the column 'answer'"):
        upload(tmp_path, "mturk", [1])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("cell", ['[{"who":"A","at":1}]', "[{'who': 'A', 'at': 1}]"])
def test_label_studio_gets_lists_as_lists(tmp_path, cell):
    table = read_labels(LABELS.assign(text=cell, note="[1,2]"))
    (path,) = upload(tmp_path, "labelstudio", [0], table=table)
    data = {"item": "1", "text": [{"who": "A", "at": 1}], "note": "[1,2]"}
    assert json.loads(path.read_text()) == [{"data": data}]


def test_the_commands_replace_their_own_outputs_and_no_checks(crowd, save, tmp_path):
    labels, sample = save("labels.csv", LABELS), tmp_path / "sample.csv"
    commands = [
        ["aggregate", "--aggregator=majority"],
        ["next", "--count=1"],
        ["audit", "--count=1"],
    ]
    for name, flag in commands:
        for _ in range(2):
            assert crowd(name, labels, flag, "-o", tmp_path / f"{name}.csv").status == 0
        write_table(CHECKED, sample)
        before = sample.read_bytes()
        refused = crowd(name, labels, flag, "-o", sample)
        assert (refused.status, sample.read_bytes()) == (2, before) and "--force" in refused.err
        assert crowd(name, labels, flag, "-o", sample, "--force").status == 0
        assert sample.read_bytes() == (tmp_path / f"{name}.csv").read_bytes()


FULL_DISK = """
import gc, pathlib, resource, sys, pandas
from crowd_lab.reporting.sheets import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        write_table(pandas.DataFrame({"item": range(2000)}), path)
    except OSError as error:
        print(path.name in str(error))
    gc.collect()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_full_disk_leaves_the_old_file_and_no_traceback(tmp_path):
    for suffix in FORMATS:
        (tmp_path / f"a{suffix}").write_text("old")
    done = subprocess.run(
        [sys.executable, "-Bc", FULL_DISK, tmp_path], capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == (["True"] * 4, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * 4
