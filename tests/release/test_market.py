"""The market draws the crowds and answers that release 898da53 drew, and suite 2 has its cells."""

import pytest
from gymnasium.envs.registration import EnvSpec

from crowd_lab.benchmark.suite.cells import find_suite

from . import market
from .compare import assert_kept, recorded

MARKETS, CELLS = recorded("markets", "898da53"), recorded("suite_2", "898da53")


@pytest.mark.parametrize("name", market.CASES)
def test_a_single_market(name):
    assert_kept(market.single(market.MARKET, market.CASES[name]), MARKETS[f"single {name}"])


@pytest.mark.parametrize("name", market.CASES)
def test_a_vector_market(name):
    assert_kept(market.vector(market.CASES[name]), MARKETS[f"vector {name}"])


def test_the_spec_in_a_minari_data_set_makes_the_same_market():
    assert_kept(market.single(EnvSpec.from_json(MARKETS["spec"]), {}), MARKETS["single rounds"])


def test_suite_2_has_the_same_cells_and_fitted_crowds():
    assert_kept(dict(market.suite_cells()), CELLS)
    assert {cell.name: cell.description for cell in find_suite(2).cells.values()} == {
        name: cell for name, cell in CELLS.items() if not name.endswith(".json")
    }
