import numpy as np
import pytest

import regretless as rl
from tests import classic
from tests.markets import constant, market
from tests.transcription import covariance_in_shares

LOOSE = {"max_vol": 10.0, "max_trade": 1e6}


def test_rolling_risk_is_exponentially_weighted_at_current_prices():
    prices = market()
    weights = 0.5 ** (np.arange(len(prices) - 1)[::-1] / 30)
    wanted = covariance_in_shares(prices.to_numpy(), weights)
    np.testing.assert_allclose(rl.follow(prices, "hold", **LOOSE).covariance, wanted, rtol=1e-10)


def test_fixed_risk_comes_from_the_warm_up_at_the_first_traded_prices():
    prices = market()
    result = rl.follow(prices, "hold", risk="fixed", warmup=40, **LOOSE)
    wanted = covariance_in_shares(prices.to_numpy()[:41], np.ones(39))
    np.testing.assert_allclose(result.covariance, wanted, rtol=1e-10)
    assert not result.positions[:40].any(axis=None)
    held = result.positions.iloc[40]
    assert held @ wanted @ held == pytest.approx(100)
    # No position looks safer than it did in the sample.
    sample = prices[:40].pct_change().cov() * np.outer(prices.iloc[40], prices.iloc[40])
    assert np.linalg.eigvalsh(result.covariance - sample).min() > 0


@pytest.mark.parametrize("risk", ["fixed", "rolling"])
def test_the_region_is_bounded_with_few_rows_or_identical_assets(risk):
    few, twins = market(6, 10), market(100).assign(A1=lambda table: table.A0)
    for prices, warmup in ((few, 3), (twins, 60)):
        target = constant(prices, [1e9, -1e9] + [0] * (prices.shape[1] - 2))
        result = rl.follow(prices, {"spread": target}, risk=risk, warmup=warmup, **LOOSE)
        assert np.linalg.eigvalsh(result.covariance).min() > 0
        assert 0 < result.positions.abs().max(axis=None) < 1e3


def test_each_asset_has_its_own_warm_up():
    prices = market()
    prices.iloc[:100, 0] = np.nan
    first_held = (rl.follow(prices, "hold", **LOOSE).positions != 0).to_numpy().argmax(axis=0)
    assert first_held.tolist() == [160, 60, 60]
    with pytest.raises(rl.InputError, match="cannot measure the risk of A0"):
        rl.follow(prices, "hold", risk="fixed", **LOOSE)


def test_a_price_that_stops_moving_does_not_open_the_limit():
    prices = market(1000)
    prices.iloc[200:, 0] = prices.iloc[200, 0]
    held = rl.follow(prices, "hold:asset=A0", **LOOSE).positions["A0"]
    assert held.iloc[-1] < 20 * held.iloc[200]


def test_realised_volatility_stays_near_the_limit_for_twenty_years():
    prices = classic.prices("nyse_o")
    for strategy in ("hold", "momentum", "mean-reversion", "momentum:window=250"):
        pnl = rl.follow(prices, strategy, max_vol=1.0, max_trade_value=30.0).pnl["book"]
        realised = pnl[300:].diff().rolling(1008).std().dropna()
        assert realised.min() > 0.4 and realised.max() < 1.3
