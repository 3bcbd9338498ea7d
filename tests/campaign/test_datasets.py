"""The catalogue and data set folders. Downloads come from a server on this machine."""

import functools
import hashlib
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from crowd_env import InputError, load_dataset
from crowd_env.labels.datasets import catalogue, conversions

LABELS = "item,worker,label\n1,a,x\n1,a,x\n2,b,y\n10,a,y\n"
TRUTH = "item,truth\n10,z\n1,x\n"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Handler(SimpleHTTPRequestHandler):
    """Fails first as the server's `faults` say: with a status, or with silence for None."""

    def do_GET(self):
        if not self.server.faults:
            super().do_GET()
        elif status := self.server.faults.pop(0):
            self.send_error(status)
        else:
            self.rfile.read()  # until the client gives up


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a small set as `rte`. Yields the server, whose `folder` holds the files."""
    folder = tmp_path / "served" / "data" / "a set"
    folder.mkdir(parents=True)
    (folder / "label.csv").write_bytes(LABELS.encode())
    (folder / "truth.csv").write_bytes(TRUTH.encode())
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.faults = folder, []
        monkeypatch.setattr(catalogue, "PAUSES", (0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        sources = shutil.copytree(catalogue.SOURCES, tmp_path / "sources")
        files = f"  {sha256(LABELS.encode())} label.csv\n  {sha256(TRUTH.encode())} truth.csv\n"
        (sources / "rte.txt").write_text(f"# files\ndata a set\n{files}")
        monkeypatch.setattr(catalogue, "SOURCES", sources)
        monkeypatch.setitem(catalogue.CATALOGUE, "rte", "A study")
        monkeypatch.setattr(catalogue, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("CROWD_DATA", raising=False)
        monkeypatch.setenv("CROWD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_set_downloads_once(server, capsys):
    table = load_dataset("rte")
    assert (len(table), table.credit) == (4, "A study")
    assert list(table.item_ids) == ["1", "2", "10"]
    assert (list(table.classes), list(table.truth)) == (["x", "y", "z"], [0, -1, 2])
    (server.folder / "label.csv").unlink()
    assert len(load_dataset("rte")) == 4
    assert capsys.readouterr().out == ""


def test_a_damaged_copy_is_fetched_again(server, tmp_path):
    load_dataset("rte")
    (tmp_path / "cache/data/rte/label.csv").write_text(LABELS[:-7])
    assert len(load_dataset("rte")) == 4


def test_a_changed_file_is_refused_and_not_kept(server, tmp_path):
    (server.folder / "label.csv").write_text(LABELS + "3,c,x\n")
    with pytest.raises(InputError, match=r"hash is wrong.*CROWD_DATA"):
        load_dataset("rte")
    assert list((tmp_path / "cache/data/rte").iterdir()) == []


def test_a_failed_download(server):
    (server.folder / "truth.csv").unlink()
    with pytest.raises(InputError, match=r"Could not download 'rte'.*truth\.csv.*CROWD_DATA"):
        load_dataset("rte")


def test_a_download_is_tried_three_times(server, monkeypatch):
    server.faults = [429] * 4
    with pytest.raises(InputError, match=r"too many requests .*429"):
        load_dataset("rte")
    assert server.faults == [429]
    monkeypatch.setattr(catalogue, "TIMEOUT", 0.5)
    server.faults = [503, None]
    assert len(load_dataset("rte")) == 4


def test_crowd_data_replaces_the_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWD_DATA", str(tmp_path))
    with pytest.raises(InputError, match="has no folder 'rte'"):
        load_dataset("rte")
    server.folder.rename(tmp_path / "rte")
    assert len(load_dataset("rte")) == 4


def test_an_unknown_set_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'bluebird'"):
        load_dataset("bluebirds")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("rte", (800, 164, 8_000, 2, 800)),
        ("bluebird", (108, 39, 4_212, 2, 108)),
        ("dog", (807, 109, 8_070, 4, 807)),
        ("web", (2_665, 177, 15_567, 5, 2_653)),
        ("trec", (19_033, 762, 88_385, 2, 2_275)),
        ("product", (8_315, 176, 24_945, 2, 8_315)),
        ("fact_eval", (42_624, 57, 216_725, 3, 576)),
    ],
)
def test_the_catalogue(real_data, name, counts):
    table = load_dataset(name)
    scored = (table.truth >= 0).sum()
    assert (table.n_items, table.n_workers, len(table), table.n_classes, scored) == counts


@pytest.mark.parametrize("name", [n for n in catalogue.CATALOGUE if not hasattr(conversions, n)])
def test_the_hashes_of_the_sets_that_need_no_conversion(real_data, name):
    pinned = {path: digest for _, path, digest in catalogue.pinned_files(name)}
    files = "label.csv", "truth.csv"
    assert pinned == {file: sha256((real_data / name / file).read_bytes()) for file in files}


def test_a_converted_set(server, tmp_path, monkeypatch):
    header = "subj,object_response,category,imagename\n"
    files = {
        "net.csv": header + "net,cat,cat,1_dnn_a.png\nnet,cat,dog,2_dnn_b.png\n",
        "subject-7.csv": header + "subject-7,dog,dog,1_s7_b.png\nsubject-7,na,cat,2_s7_a.png\n",
    }
    lines = ["# files", "data ."]
    for name, text in files.items():
        (server.folder.parent / name).write_bytes(text.encode())
        lines.append(f"  {sha256(text.encode())} {name}")
    (tmp_path / "sketch.txt").write_text("\n".join(lines))
    monkeypatch.setattr(catalogue, "SOURCES", tmp_path)
    load_dataset("sketch")
    (tmp_path / "cache/data/sketch/label.csv").write_text("damaged")
    table = load_dataset("sketch")
    assert (list(table.worker_ids), list(table.roster.kind)) == (["net", "w0"], [1, 0])
    assert np.column_stack([table.item, table.worker, table.label]).tolist() == [
        [0, 1, 1],
        [1, 0, 0],
        [0, 0, 0],
    ]
    assert list(table.truth) == [1, 0]


def unnumbered(table):
    """Each item's truth and answers, in which a person is known by their class counts."""
    tally = np.zeros((table.n_workers, table.n_classes), int)
    np.add.at(tally, (table.worker, table.label), 1)
    who = [
        f"{name if kind else ''} {counts}"
        for name, kind, counts in zip(table.worker_ids, table.roster.kind, tally)
    ]
    items = [[str(truth)] for truth in table.truth]
    for item, worker, label in np.column_stack([table.item, table.worker, table.label]).tolist():
        items[item].append(f"{who[worker]} {table.classes[label]}")
    return hash(tuple(sorted(tuple(sorted(answers)) for answers in items)))


def serve_sources(real_data, tmp_path, name):
    sources = real_data.parent / "sources"
    if not sources.is_dir():
        pytest.skip("The published files are not in sources/, beside CROWD_DATA.")
    for pinned in {repository for repository, _, _ in catalogue.pinned_files(name)}:
        served = tmp_path / "served" / pinned
        served.parent.mkdir(parents=True)
        served.symlink_to(sources / pinned.rpartition("/")[0])


@pytest.mark.parametrize("name", ["dbpedia", "llmjudge", "sketch"])
def test_the_conversions_of_the_published_files(real_data, server, tmp_path, name):
    serve_sources(real_data, tmp_path, name)
    assert unnumbered(load_dataset(name)) == unnumbered(load_dataset(real_data / name))


@pytest.mark.parametrize("name", ["summeval", "arena"])
def test_the_conversions_of_the_judges_files(real_data, server, tmp_path, name):
    serve_sources(real_data, tmp_path, name)
    folder = catalogue.download(name)
    for file in (real_data / name).glob("*.csv"):
        ours, theirs = (path.read_text().splitlines() for path in (folder / file.name, file))
        assert (ours[0], sorted(ours)) == (theirs[0], sorted(theirs)), file.name


def test_features_follow_the_items(save, tmp_path):
    save("label.csv", LABELS)
    save("features.csv", "item,a,b\n10,5,1\n99,,\n1,0.5,1\n2,-1e3,1\n")
    table = load_dataset(tmp_path)
    assert table.features.tolist() == [[0.5, 1], [-1000, 1], [5, 1]]
    assert table.truth is None


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("item,a\n1,0\n2,NaN\n10,0\n", "Row 3 has the feature 'NaN' under 'a'"),
        ("item,a\n1,0\n2,\n10,0\n", "Row 3 has the feature '' under 'a'"),
        ("item,a\n1,inf\n2,0\n10,0\n", "Row 2 has the feature 'inf'"),
        ("item,a,b\n1,0,0\n2,0,0\n10,0,loud\n", "Row 4 has the feature 'loud' under 'b'"),
        ("item,a\n1,0\n10,0\n", "no row for item '2'"),
        ("item,a\n1,0\n1,0\n", "'1' is repeated"),
        ("item\n1\n2\n10\n", "no column beside 'item'"),
        (",item,a\n0,1,0\n1,2,0\n2,10,0\n", "first column has no name"),
    ],
)
def test_bad_features_are_named(save, tmp_path, features, message):
    save("label.csv", LABELS)
    save("features.csv", features)
    with pytest.raises(InputError, match=rf"features\.csv: .*{message}"):
        load_dataset(tmp_path)
