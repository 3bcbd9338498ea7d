"""The suites by version."""

from crowd_env.errors import InputError
from crowd_lab.benchmark.suite import suite_1, suite_2
from crowd_lab.benchmark.suite.cells import Suite

SUITES = {suite.version: suite for suite in (suite_1.SUITE, suite_2.SUITE)}


def find_suite(version: int) -> Suite:
    if version not in SUITES:
        known = " and ".join(map(str, SUITES))
        raise InputError(f"There is no suite {version}. This release has versions {known}.")
    return SUITES[version]
