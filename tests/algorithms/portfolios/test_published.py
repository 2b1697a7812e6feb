"""Final wealth without fees on the classic data sets."""

import math

import numpy as np
import pytest

import regretless as rl
from tests import classic

# From the OLPS toolbox (Li, Sahoo and Hoi), or universal-portfolios 0.4.17 with the first day restored.
FIGURES = {
    "eg": {"nyse_o": 27.095, "djia": 0.81003, "msci": 0.92602},
    "ons": {"nyse_o": 109.3, "djia": 1.532, "msci": 0.8564},
    "pamr": {"nyse_o": 5.1384e15, "djia": 0.68005, "msci": 15.232},
    "olmar": {"nyse_o": 7.2149e16, "djia": 2.5372, "msci": 14.935},
    "olmar2": {"nyse_o": 1.022e18, "djia": 1.1611, "msci": 22.514},
    "cwmr": {"nyse_o": 6.5136e15, "djia": 0.68812, "msci": 17.265},
    "rprt": {"djia": 1.879},  # By the rule of its authors' code.
    "tco": {"djia": 1.5483, "msci": 9.6823},
    "wmamr": {"msci": 6.3786},
}

# universal-portfolios again, to three figures.
OTHER_SETS = {
    "eg": {"nyse_n": 31.00, "tse": 1.59, "sp500": 1.63},
    "pamr": {"nyse_n": 1.25e6, "tse": 264.86, "sp500": 5.09},
}
CASES = [(spec, *cell) for table in (FIGURES, OTHER_SETS) for spec in table for cell in table[spec].items()]


def wealth(prices, spec):
    return math.exp(rl.allocate(prices, spec).log_wealth.iloc[-1])


@pytest.mark.parametrize(("spec", "name", "figure"), CASES)
def test_wealth(spec, name, figure):
    # Half a unit of the third figure is up to 0.4%.
    tolerance = 0.002 if name in FIGURES.get(spec, ()) else 0.004
    assert wealth(classic.prices(name), spec) == pytest.approx(figure, rel=tolerance)


def test_cover_s_portfolio_on_margin():
    """Cover (1991), table 8.4."""
    pair = classic.prices("nyse_o")[["comme", "kinar"]]
    result = rl.allocate(pair, "up:grid=11", leverage=2, rate=0.000233)
    assert result.summary()["wealth"] == pytest.approx(98.4240, abs=5e-5)


@pytest.mark.parametrize(
    "spec", [*FIGURES, "rmr", "anticor:window=3", "anticor", "best-so-far", "ftl:window=3", "corn", "bnn"]
)
def test_ties_in_real_prices_do_not_make_column_order_matter(spec):
    prices = classic.prices("nyse_o")[: 1000 if spec == "corn" else None]
    shuffled = prices[np.random.default_rng(0).permutation(prices.columns)]
    assert wealth(shuffled, spec) == pytest.approx(wealth(prices, spec), rel=1e-6)
