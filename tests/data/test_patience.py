"""By default an asset is settled once it has missed both 30 days and three rows."""

import numpy as np
import pandas as pd
import pytest

import regretless as rl

# The most rows in a row that may be missed.
GAPS = [("ME", 2), ("QE", 2), ("W", 4), ("D", 29)]


def rising(freq, gap):
    """A rises all along, and has no price on some rows."""
    prices = pd.DataFrame(
        {"A": np.linspace(100, 178, 40), "B": 50.0}, pd.date_range("2010", periods=40, freq=freq)
    )
    prices.iloc[5 : 5 + gap, 0] = np.nan
    return prices


@pytest.mark.parametrize(("freq", "gap"), GAPS)
def test_buy_and_hold_outlasts_a_gap(freq, gap):
    kept, settled = (rl.allocate(rising(freq, rows), "bah") for rows in (gap, gap + 1))
    assert np.exp(kept.log_wealth.iloc[-1]) == pytest.approx((1.78 + 1) / 2)
    assert np.exp(settled.log_wealth.iloc[-1]) == pytest.approx((1.08 + 1) / 2)
    assert [result.summary()["missing"]["delistings"] for result in (kept, settled)] == [0, 1]


@pytest.mark.parametrize(("freq", "gap"), GAPS)
def test_a_strategy_keeps_its_position_through_a_gap(freq, gap):
    options = {"covariance": np.eye(2) * 1e-4, "max_vol": 1e6, "max_trade": 1e6}
    kept, settled = (rl.follow(rising(freq, rows), {"long": {"A": 10}}, **options) for rows in (gap, gap + 1))
    assert kept.positions["A"].iloc[4:].to_numpy() == pytest.approx(10)
    assert settled.positions["A"].iloc[5 + gap] == 0


def test_a_stated_wait_counts_days_alone():
    assert rl.allocate(rising("ME", 1), "bah", delist_after=20).summary()["missing"]["delistings"] == 1
