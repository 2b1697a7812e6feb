import numpy as np
import pytest

import regretless as rl
from tests.markets import constant, market, wandering


@pytest.mark.parametrize("room", [1.0001, 100])
@pytest.mark.parametrize("seed", range(4))
def test_a_constant_target_is_reached_in_lots(room, seed):
    """Each of 36 legs alone rounds to nothing, and with little room only hedged steps are legal."""
    prices = market(200, 36, seed)
    target = (
        np.repeat([1000, -1000], 18) if seed < 2 else 100 * np.random.default_rng(seed).integers(-9, 9, 36)
    )
    covariance = 1e-4 * (0.9 + 0.1 * np.eye(36))
    matrix = covariance * np.outer(prices.iloc[0], prices.iloc[0])
    max_vol = room * np.sqrt(target @ matrix @ target)
    result = rl.follow(
        prices,
        {"goal": constant(prices, target)},
        max_vol=max_vol,
        max_trade=300,
        lot=100,
        covariance=covariance,
    )
    held = result.positions.to_numpy()
    assert (held[-1] == target).all() and (held % 100 == 0).all()
    assert np.linalg.norm(result.trades, axis=1).max() <= 300
    assert np.sqrt((held @ matrix * held).sum(axis=1)).max() <= max_vol


@pytest.mark.parametrize("seed", range(10))
def test_lots_keep_every_limit_at_once(seed):
    prices, lot = market(300, 8, seed), np.array([1, 5, 10, 10, 20, 2, 0.5, 25])
    limits = {
        "max_vol": 150,
        "max_trade": 40,
        "max_trade_value": 5000,
        "max_position": 77,
        "max_gross": 25_000,
    }
    result = rl.follow(prices, wandering(prices, 3, seed, 10), lot=lot, long_only=seed % 2 == 1, **limits)
    held, over = result.positions, result.activity["over_limit"]
    assert (held % lot == 0).all(axis=None) and held.abs().max(axis=None) <= 77
    assert np.linalg.norm(result.trades, axis=1).max() <= 40 * (1 + 1e-12)
    assert np.linalg.norm(result.trades * prices, axis=1).max() <= 5000 * (1 + 1e-12)
    assert (held.abs() * prices).sum(axis=1)[~over].max() <= 25_000 * (1 + 1e-9)
    assert result.activity["risk_used"][~over].max() <= 1 and over.mean() < 0.02
    assert result.activity["risk_used"][100:].mean() > 0.3


def test_odd_holdings_beyond_the_limits_are_worked_down_to_lots():
    prices = market(100, 36)
    limits = {
        "max_vol": 1e4,
        "max_trade": 300,
        "max_position": 200,
        "lot": 100,
        "covariance": 1e-4 * np.eye(36),
    }
    result = rl.follow(prices, {"goal": constant(prices, [200] * 36)}, holdings=[555] * 36, **limits)
    assert (result.positions.iloc[-1] == 200).all() and 0 < result.summary()["rows_over_limit"] < 20
    assert np.linalg.norm(result.trades, axis=1).max() <= 300


def test_a_hedge_outside_the_limit_is_unwound_though_each_lot_alone_adds_risk():
    covariance = 1e-4 * (0.99 + 0.01 * np.eye(3))
    limits = {"max_vol": 1.3, "max_trade": 1, "lot": 1, "covariance": covariance}
    result = rl.follow(np.full((9, 3), 100.0), "flat", holdings=[10, -10, 0], **limits)
    assert result.positions.iloc[-1].tolist() == [9, -9, 0] and result.summary()["rows_over_limit"] == 1


def test_long_and_short_round_alike():
    prices = market(70)
    result = rl.follow(prices, {"s": constant(prices, [150, -150, -20])}, max_vol=1e6, max_trade=1e3, lot=100)
    assert str(result.positions.iloc[-1].tolist()) == "[200.0, -200.0, 0.0]"


@pytest.mark.parametrize(
    "limit",
    [{"max_trade": 99}, {"max_position": 50}, {"max_asset_trade": {"A1": 10}}, {"max_trade_value": 100}],
)
def test_a_lot_that_no_trade_allows_is_refused(limit):
    with pytest.raises(rl.InputError, match=f"one lot of A.*{next(iter(limit))}"):
        rl.follow(market(), "hold", **{"max_vol": 1e3, "max_trade": 500, "lot": 100, **limit})
