import pytest


@pytest.fixture
def discrete_case(case):
    """A small problem of each id that has neither batches nor prices."""
    if case.env_id == "SpammerHammer-v0":
        pytest.skip("its action is a Box")
    if case.env_id == "CrowdMarket-v0":
        pytest.skip("it has prices")
    return case
