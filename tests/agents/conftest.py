import pytest


@pytest.fixture
def discrete_case(case):
    """A small problem of each id that the networks fit."""
    if case.env_id == "SpammerHammer-v0":
        pytest.skip("its action is a Box")
    return case
