import numpy as np
import pytest

from regretless.algorithms.log_optimal import log_optimal


def market(periods, assets, volatility=0.02, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0, volatility, (periods, assets)))


def assert_optimal(relatives):
    """Check the Kuhn–Tucker conditions, which for this concave problem prove optimality."""
    weights, gap = log_optimal(relatives)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert (relatives / (relatives @ weights)[:, None]).mean(axis=0).max() <= 1 + 1e-11
    assert 0 <= gap <= 1e-12 * len(relatives)
    return weights


@pytest.mark.parametrize("volatility", [1e-5, 0.02, 0.5, 3, 30])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (3, 10), (1, 2), (3, 2), (50, 2), (200, 30), (40, 200)])
def test_random_markets(shape, volatility):
    for seed in range(5):
        assert_optimal(market(*shape, volatility, seed))


@pytest.mark.parametrize("shape", [(1_000_000, 2), (1_000_000, 3), (2000, 500)])
def test_large_markets(shape):
    assert_optimal(market(*shape))


@pytest.mark.parametrize("outlier", [1e3, 1e-3, 1e12, 1e200, 1e-200, 0])
@pytest.mark.parametrize("assets", [2, 6])
def test_an_outlier(outlier, assets):
    for asset in range(assets):
        relatives = market(500, assets)
        relatives[100, asset] = outlier
        assert_optimal(relatives)


def test_a_horse_race_is_bet_in_proportion_to_the_wins():
    winners = np.random.default_rng(0).choice(4, 1000, p=[0.6, 0.3, 0.09, 0.01])
    weights = assert_optimal(np.eye(4)[winners] * [2, 3, 50, 7])
    assert weights == pytest.approx(np.bincount(winners) / 1000, abs=1e-10)


def test_cash_and_an_asset_that_doubles_and_halves():
    assert assert_optimal(np.tile([[1, 2], [1, 0.5]], (15_000, 1))) == pytest.approx([0.5, 0.5])


def test_identical_assets_share_their_weight():
    relatives = market(300, 6, 0.2)
    alone = assert_optimal(relatives)
    assert assert_optimal(np.hstack([relatives, relatives])) == pytest.approx(np.tile(alone, 2) / 2, abs=1e-7)


@pytest.mark.parametrize("relatives", [np.ones((9, 4)), np.zeros((9, 4)), np.ones((0, 4))])
@pytest.mark.parametrize("assets", [2, 4])
def test_nothing_to_choose_between(relatives, assets):
    weights, gap = log_optimal(relatives[:, :assets])
    assert weights.tolist() == [1 / assets] * assets
    assert gap == 0


@pytest.mark.parametrize("assets", [2, 4])
def test_a_row_that_ruins_everyone_is_left_out(assets):
    relatives = market(100, assets, 0.2)
    weights, _ = log_optimal(np.vstack([relatives, np.zeros(assets)]))
    assert weights == pytest.approx(log_optimal(relatives)[0], abs=1e-9)
