"""Small inputs in the shapes of real files, each with its right result."""

import json

import pytest


@pytest.mark.parametrize("kind", ["cases", "layouts"])
def test_the_cases(crowd, real_exports, kind):
    folder = real_exports / kind
    wrong = {}
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        files = [folder / file for file in case["files"]]
        done = crowd("aggregate", *files, *case["flags"], "--aggregator=majority", "--json")
        found = json.loads(done.out or '{"classes": []}')
        found["classes"] = len(found["classes"])
        if (
            done.status != (2 if case.get("refused") else 0)
            or case.get("stderr_has", "") not in done.err
            or not case.get("counts", {}).items() <= found.items()
        ):
            wrong[name] = done.err
    assert wrong == {}
