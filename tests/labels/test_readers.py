"""Prodigy, Prolific, Argilla and Label Studio."""

import json

import numpy as np
import pandas as pd
import pytest

from crowd_env import InputError


def prodigy(text, worker, answer, task=None, **more):
    hashes = {"_input_hash": ord(text), "_task_hash": task or -ord(text)}
    return {"text": text, **hashes, "_session_id": worker, "answer": answer, **more}


def test_prodigy_choices(read, save):
    options = [{"id": "cat"}, {"id": "dog"}]
    records = [
        prodigy("a", "u", "accept", accept=["cat"], options=options),
        prodigy("a", "v", "accept", task=5, accept=["dog"], options=options[::-1]),
        prodigy("b", "u", "reject", accept=["cat"]),
        prodigy("b", "v", "ignore", accept=[]),
        prodigy("b", "w", "accept", accept=["cat", "dog"]),
        prodigy("b", "x", "accept", accept=[]),
    ]
    found = read(save("a.jsonl", records))
    assert found.said == ["97 u cat", "97 v dog"]
    assert found.dropped == {"rejected": 1, "ignored": 1, "several_choices": 1, "empty": 1}


def test_prodigy_binary_questions_about_one_text(read, save):
    records = [
        prodigy("a", "u", answer, task=task, label=str(task), _view_id="classification")
        for task, answer in [(1, "accept"), (2, "reject"), (3, "ignore")]
    ]
    assert read(save("a.jsonl", records)).said == ["1 u accept", "2 u reject"]
    with pytest.raises(InputError, match="interface 'ner_manual'"):
        read(save("a.jsonl", [prodigy("a", "u", "accept", _view_id="ner_manual", spans=[])]))
    with pytest.raises(InputError, match="worker_from_file"):
        read(save("a.jsonl", [prodigy("a", None, "accept")]))


PROLIFIC = (
    "DataPoint_ID,Task_Type,Task_Question,text,"
    "Annotator1_ID,Annotator1_Response,Annotator2_ID,Annotator2_Response\n"
    "d1,multiple_choice,Pet?,a,u,cat,v,dog\nd2,multiple_choice,Pet?,b,v,dog,,\n"
)


def test_prolific(read, save):
    said = ["d1 u cat", "d1 v dog", "d2 v dog"]
    assert read(save("a.csv", PROLIFIC)).said == said
    assert read(save("a.csv", PROLIFIC + "d1,free_text,Why?,a,u,fur,v,bark\n")).said == said
    later = PROLIFIC.replace("\nd", "\ne").replace(",v,", ",w,")
    assert "d2 w dog" in read([save("a.csv", PROLIFIC), save("b.csv", later)]).said


def test_prolific_with_several_questions(read, save):
    path = save("a.csv", PROLIFIC + "d1,multiple_choice,Size?,a,u,big,v,big\n")
    with pytest.raises(InputError, match=r"several questions: 'Pet\?', 'Size\?'"):
        read(path)
    found = read(path, label_col="Size?")
    assert (found.said, found.dropped) == (["d1 u big", "d1 v big"], {"other_question": 4})
    assert read(path, item_col=["DataPoint_ID", "Task_Question"]).table.n_items == 3


GIVEN = [
    {"user_id": "u", "value": "cat", "status": "submitted"},
    {"user_id": "v", "value": "dog", "status": "submitted"},
    {"user_id": "w", "value": "dog", "status": "discarded"},
]
LISTS = {key: [response[key] for response in GIVEN] for key in GIVEN[0]}
ARGILLA = {
    "2, nested": {"id": "r", "fields": {"text": "a"}, "responses": {"pet": GIVEN}},
    "2, flat": {
        "id": "r",
        "text": "a",
        "status": "completed",
        "pet.responses": LISTS["value"],
        "pet.responses.users": LISTS["user_id"],
        "pet.responses.status": LISTS["status"],
        "pet.suggestion": "cow",
    },
    "1, nested": {
        "external_id": "r",
        "fields": {"text": "a"},
        "responses": [{**r, "values": {"pet": {"value": r["value"]}}} for r in GIVEN],
    },
    "1, flat": {"external_id": "r", "text": "a", "pet": GIVEN, "pet-suggestion": "cow"},
    "1, lists": {"external_id": "r", "text": "a", "pet": LISTS, "pet-suggestion": None},
}


@pytest.mark.parametrize("record", ARGILLA.values(), ids=ARGILLA)
def test_argilla(read, save, tmp_path, record):
    frame = pd.DataFrame([record])
    frame.to_parquet(tmp_path / "a.parquet")
    for path in (save("a.json", [record]), save("a.csv", frame.to_csv()), tmp_path / "a.parquet"):
        found = read(path)
        assert (found.said, found.dropped) == (["r u cat", "r v dog"], {"discarded": 1})
        assert list(found.table.inputs["text"]) == ["a"]
    assert read(frame.rename(columns=str.upper)).said == found.said


def test_argilla_with_several_questions(read, save):
    stars = [{"user_id": "u", "value": 4}]
    records = [
        {"id": "r", "fields": {"text": "a"}, "responses": {"pet": GIVEN, "stars": stars}},
        {"id": "s", "fields": {"text": "b"}, "responses": {}},
    ]
    with pytest.raises(InputError, match=r"'responses.pet', 'responses.stars'"):
        read(save("a.json", records))
    assert read(save("a.json", records), label_col="stars").said == ["r u 4"]


def task(number, data, *answers, kind="choices", **more):
    key = {"pairwise": "selected"}.get(kind, kind)
    annotations = [
        {"completed_by": who, "result": [{"type": kind, "from_name": "q", "value": {key: value}}]}
        for who, value in answers
    ]
    annotations[0] |= more
    return {"id": number, "data": data, "annotations": annotations}


def test_label_studio_pairwise(read, save):
    tasks = [task(1, {"a": "x"}, (1, "left"), (2, "right"), (3, "none"), kind="pairwise")]
    for source in (save("a.json", tasks), pd.DataFrame(tasks)):
        assert read(source).said == ["1 1 left", "1 2 right"]


def test_our_upload_comes_back_as_the_same_items(read, save):
    tasks = [task(n, {"text": text}, (1, ["cat"])) for n, text in ((1, "a"), (2, "b"))]
    tasks.append(task(3, {"text": "b", "item": "2"}, (2, ["dog"])))
    flat = "id,annotator,lead_time,item,text,choice\n1,1,,,a,cat\n2,1,,,b,cat\n3,2,,2,b,dog\n"
    for path in (save("a.json", tasks), save("a.csv", flat)):
        found = read(path)
        assert found.said == ["1 1 cat", "2 1 cat", "2 2 dog"]
        assert list(found.table.inputs) == ["text"]


def test_imported_annotations(read, save):
    answers = (1, ["cat"]), (2, ["dog"]), (3, ["dog"])
    path = save("a.json", [task(1, {"text": "a"}, *answers, ground_truth=True)])
    assert "contradict most workers on 1 of 1 items" in read(path).warnings
    found = read(path, platform_gold=False)
    assert found.table.gold is None and len(found.table) == 3


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ([{"rating": 4}], "4"),
        ([{"taxonomy": [["a", "b"]]}], "a > b"),
        ([{"selected": "left"}], "left"),
    ],
)
def test_label_studio_csv_and_json_min(read, save, cell, label):
    rows = [
        {"id": 1, "question": "same", "n": 1, "q": cell, "annotator": 1},
        {"id": 2, "question": "same", "n": 2, "q": cell, "annotator": 1},
        {"id": 2, "question": "same", "n": 2, "q": {"choices": ["a", "b"]}, "annotator": 2},
    ]
    csv = pd.DataFrame(rows).assign(q=[json.dumps(row["q"]) for row in rows]).to_csv(index=False)
    for path in (save("a.json", rows), save("a.csv", csv)):
        found = read(path)
        assert found.said == [f"1 1 {label}", f"2 1 {label}"]
        assert found.dropped == {"several_choices": 1}


def test_uploaded_files_are_known_by_their_names(read, save):
    def export(name, *images):
        rows = [f"{n},1,0,/data/upload/{image},x\n" for n, image in enumerate(images)]
        return save(name, "id,annotator,lead_time,image,choice\n" + "".join(rows))

    files = [export("u.csv", "3/0000aaaa-a.png"), export("v.csv", "4/1111bbbb-a.png")]
    assert read(files, worker_from_file=True).said == ["0 u x", "0 v x"]
    assert read(export("u.csv", "3/0000aaaa-a.png", "3/1111bbbb-a.png")).table.n_items == 2


def test_a_column_that_splits_items_is_pointed_out(read, save):
    header = "id,annotator,lead_time,text,note,choice\n"
    files = [
        save(f"{n}.csv", f"{header}1,{n},0,a,,x\n2,{n},0,b,{note},y\n3,{n},0,c,,y\n")
        for n, note in enumerate(["", "unsure"])
    ]
    assert "To join them, give item_col='text'" in read(files).warnings


def flat_record(number, text, given, **metadata):
    keys = {"pet.responses": "value", "pet.responses.users": "user_id"}
    keys["pet.responses.status"] = "status"
    lists = {name: np.array([r[key] for r in given], object) for name, key in keys.items()}
    return {"id": number, "text": text, **metadata, **lists}


def test_argilla_as_the_datasets_library_writes_it(read, save):
    found = read(save("a.csv", pd.DataFrame([flat_record("r", "a", GIVEN)]).to_csv(index=False)))
    assert (found.said, found.dropped) == (["r u cat", "r v dog"], {"discarded": 1})
    assert "drafts" not in found.warnings


def test_argilla_without_a_status(read, save):
    record = {"id": "r", "fields": {}, "responses": {"pet": [{"user_id": "u", "value": "cat"}]}}
    assert "drafts and discarded ones count too" in read(save("a.json", [record])).warnings


def test_two_downloads_are_one_project_if_their_answers_are(read):
    draft = {"user_id": "w", "value": "cow", "status": "draft"}
    early = pd.DataFrame(flat_record(n, f"t{n}", GIVEN[:2], batch=1, old=n) for n in range(3))
    late = pd.DataFrame(flat_record(n, f"t{n}", [*GIVEN[:2], draft], batch=2) for n in range(4))
    for files in ([early, late], [late, early]):
        found = read(files)
        assert (found.table.n_items, found.dropped) == (4, {"repeated": 6, "draft": 4})
    other = [{**response, "value": "dog"} for response in GIVEN[:2]]
    late = pd.DataFrame(flat_record(n, f"t{n}", other, batch=2, old=n) for n in range(3))
    assert read([early, late]).table.n_items == 6


def test_one_label_studio_project_as_json_and_csv(read, save):
    talk = [{"who": "Zo\u00eb", "text": "hi"}]
    first = task(1, {"talk": talk}, ({"id": 7, "email": "u@x.org"}, ["cat"]), id=5)
    row = {"id": 1, "annotation_id": 5, "annotator": "u@x.org", "lead_time": 1, "q": "cat"}
    csv = pd.DataFrame([row | {"talk": json.dumps(talk, separators=(",", ":"))}])
    found = read([save("a.json", [first]), save("a.csv", csv.to_csv(index=False))], label_col="q")
    assert (found.said, found.dropped) == (["1 7 cat"], {"repeated": 1})


def test_prodigy_sessions_of_two_data_sets(read, save):
    def data_set(name, text):
        sessions = [f"{name}-ann-lee", f"{name}-bo-lee", f"{name}-2030-01-01_10-00-00"]
        return save(f"{text}.jsonl", [prodigy(text, session, "accept") for session in sessions])

    files = [data_set("pets-v1", "a"), data_set("pets-v2", "b")]
    assert [n for n in read(files).table.worker_ids if "2030" not in n] == ["ann-lee", "bo-lee"]
    assert read(files).table.n_workers == 4
    assert "pets-v1-bo-lee" in read(files[0]).table.worker_ids
    listed = read(files, roster=pd.DataFrame({"worker": ["pets-v1-bo-lee"]}))
    assert "-98 pets-v1-bo-lee accept" in listed.said


def test_a_prodigy_review_settles_its_item(read, save):
    votes = [prodigy("a", f"pets-{name}", "accept") for name in "uv"]
    review = prodigy("a", "gold-w", "reject", _view_id="review", view_id="text", versions=votes)
    files = [save("a.jsonl", votes), save("b.jsonl", [review])]
    found = read(files)
    assert found.table.classes[found.table.gold[0]] == "reject" and "review" in found.warnings
    assert read(files, platform_gold=False).table.gold is None


def test_the_csv_of_our_upload_has_a_task_for_each_label(read, save):
    rows = [f"{n},{n % 2},0,i{n // 2},text {n // 2},{mood}\n" for n, mood in enumerate("xyxxyy")]
    found = read(save("a.csv", "id,annotator,lead_time,item,text,mood\n" + "".join(rows)))
    assert (found.said[:2], found.table.n_items) == (["i0 0 x", "i0 1 y"], 3)
