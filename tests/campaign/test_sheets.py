"""Plain tables as people save them, and the tables that we write."""

import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_env import InputError, read_labels
from crowd_env.labels.frames import table_from_frame
from crowd_env.labels.items import read_items
from crowd_lab.reporting.sheets import FORMATS, write_table

# The ids are awkward on purpose, and the tables tiny.
pytestmark = pytest.mark.filterwarnings("ignore:(All labels|No item has two|.* the same number)")
ROWS = [("007", "ann", "NA"), ("7", "ann", "café"), ("7", "01", "NA"), ("a b", "1", "None")]
CLEAN = "item,worker,label\n" + "".join(",".join(row) + "\n" for row in ROWS)
FRAME = pd.DataFrame(ROWS, columns=["item", "worker", "label"])


def triples(table):
    parts = table.item_ids[table.item], table.worker_ids[table.worker], table.classes[table.label]
    return list(zip(*parts))


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line break": CLEAN.rstrip(),
    "capitals": CLEAN.replace("item,worker,label", "ITEM,Worker,Label"),
    "usual names": CLEAN.replace("item,worker,label", "Task ID,annotator_id,Answer"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Pets, round 1, all of it, final\nTask,pets\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "joined files": CLEAN.replace("7,01", "item,worker,label\n7,01"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_file_reads_like_a_clean_one(save, kind):
    table = read_labels(save("labels.csv", SAVED[kind]))
    assert (triples(table), table.dropped) == (ROWS, {})


def test_workbook_parquet_and_json(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Labels", startrow=2, startcol=1, index=False)
    FRAME.set_index("item").to_parquet(tmp_path / "a.parquet")
    FRAME.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for name in ("a.xlsx", "a.parquet", "a.jsonl"):
        assert triples(read_labels(tmp_path / name)) == ROWS


def test_two_sheets_of_labels_are_not_chosen_between(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("May", "June"):
            FRAME.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"'May', 'June'"):
        read_labels(tmp_path / "a.xlsx")


def test_numbers_keep_their_spelling_beside_missing_values(tmp_path):
    frame = pd.DataFrame({"item": [2**60 + 1, 2, 3], "worker": 1, "label": [1, None, 2]})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert triples(read_labels(source)) == [(str(2**60 + 1), "1", "1"), ("3", "1", "2")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "item,worker,label\n", "table is empty"),
        ("a.csv", CLEAN.encode("latin-1"), "not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("a.csv", CLEAN + "8,an", "truncated: its last row has 2 of 3"),
        ("a.csv", CLEAN + '8,ann,"two\nli', "truncated: a quote that opens in row 6"),
        ("a.csv", CLEAN + "8,ann,caf", "truncated: it ends in 'caf'"),
        ("a.csv", (CLEAN + "8,ann,café").encode()[:-1], "truncated"),
        ("a.csv", CLEAN + "8,ann,yes, sir\n", "Row 6 has more fields"),
        ("a.csv", CLEAN + "9,a,NA\n" * 60 + "8,ann,yes, sir\n", "Row 66 has more fields"),
        ("a.csv", "item,worker\n1,a\n", "no 'label' column.*label_col"),
        ("a.csv", "item,ann,bob\n1,a,b\n", "worker_col, or give wide"),
        ("a.csv", "item,worker,label,answer\n1,a,b,c\n", "'label', 'answer'.*label_col"),
        ("a.csv", "item,worker,label,label\n1,a,b,c\n", "2 columns are called 'label'"),
        ("a.json", '[{"id": 1, "annotations": [', "truncated"),
        ("a.json", "[1, 2]", "not a list of objects"),
        ("a.xlsx", b"PK\x03\x04 cut", "truncated"),
        ("a.parquet", b"PAR1 cut", "truncated"),
        ("a.xls", b"old", "Give CSV"),
    ],
)
def test_a_bad_file_is_named_as_such(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read_labels(save(name, content))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: There is no such file"):
        read_labels(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_labels(tmp_path)


def test_free_text_is_past_the_limit_of_classes():
    frame = pd.DataFrame({"item": range(1001), "worker": "a", "label": range(1001)})
    with pytest.raises(InputError, match="limit of 1,000"):
        read_labels(frame)


def test_an_accent_is_one_class_however_it_is_stored(save):
    table = read_labels(save("a.csv", "item,worker,label\n1,a,caf\u00e9\n1,b,cafe\u0301\n"))
    assert list(table.classes) == ["café"]


def test_a_frame_keeps_its_types_and_repeats():
    frame = pd.DataFrame({"task": [10, 2, 2, 3], "worker": "a", "label": ["x", "y", "y", None]})
    table = table_from_frame(frame)
    assert triples(table) == [(10, "a", "x"), (2, "a", "y"), (2, "a", "y")]
    assert table.dropped == {"empty": 1}
    with pytest.raises(InputError, match="no 'worker' column"):
        table_from_frame(frame.drop(columns="worker"))
    with pytest.raises(InputError, match="empty"):
        table_from_frame(frame[:0])


def test_items(save):
    items = read_items(save("a.csv", "My items\n\nID;text\n007;a, b\n7;NA\n"))
    assert items.to_dict("list") == {"item": ["007", "7"], "text": ["a, b", "NA"]}
    with pytest.raises(InputError, match="'a' is repeated, in rows 2 and 4"):
        read_items(save("a.csv", "item\na\nb\na\n"))
    with pytest.raises(InputError, match="Row 3 has no item"):
        read_items(save("a.csv", "item,text\na,b\n,c\n"))


FORMULAS, HARMLESS = ["=1+1", "@SUM(A1)", "-2+347", "+cmd55"], ["-1", "+.5", "-", "@ann", "#N/A"]
RISKY = pd.DataFrame({"item": FORMULAS + HARMLESS, "=n": range(9)})


def test_formulas_stay_text(tmp_path, capsys):
    write_table(RISKY, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.data_type for cell in [*sheet["A"], sheet["B1"], sheet["B2"]]] == [*"s" * 11, "n"]
    write_table(RISKY, None)
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out)))
    assert rows[0] == ["item", "'=n"]
    assert [row[0] for row in rows[1:]] == [f"'{text}" for text in FORMULAS] + HARMLESS


@pytest.mark.parametrize("suffix", FORMATS)
def test_what_we_write_we_read(tmp_path, suffix):
    write_table(RISKY, tmp_path / f"a{suffix}")
    assert read_items(tmp_path / f"a{suffix}").equals(RISKY.astype("str"))


@given(st.lists(st.text('a,;\t|"\n\r =é0', max_size=6), min_size=1, max_size=8))
def test_any_text_survives_a_csv_file(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(pd.DataFrame({"item": range(len(texts)), "text": texts}), path)
    assert list(read_items(path)["text"]) == texts


@pytest.mark.parametrize("text", ["a\uffff", "\ufffe", "\x01"])
def test_text_that_would_spoil_a_workbook_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"cannot hold .* Write a \.csv"):
        write_table(pd.DataFrame({"item": [text]}), tmp_path / "a.xlsx")
