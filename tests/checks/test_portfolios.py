import itertools

import numpy as np
import pandas as pd
import pytest

import regretless as rl
from regretless.algorithms.portfolios import PORTFOLIOS
from regretless.checks.ledger import replay_in_shares
from tests.markets import market


@pytest.mark.parametrize("name", PORTFOLIOS.members)
def test_every_algorithm_passes(name):
    spec = "bnn-mix:window=2,shares=2" if name == "bnn-mix" else name  # Its 50 members take long.
    rl.check_portfolio(spec, margin=True)


@pytest.mark.parametrize(("spec", "assets"), [("up", 2), ("up:prior=0.5", 7), ("up", 14), ("up:grid=6", 3)])
def test_up_passes_with_each_kind_of_points(spec, assets):
    rl.check_portfolio(spec, assets)


def test_every_algorithm_is_a_strategy():
    prices, names, moved = market(), list(PORTFOLIOS.members), market().diff().shift(-1)
    result = rl.follow(prices, names, capital=1e3, max_vol=1e9, max_trade=1e9, covariance=1e-4 * np.eye(3))
    for name in names:
        shares = 1e3 * rl.allocate(prices, name).weights / prices
        assert result.summary()["strategies"][name] == pytest.approx((shares * moved).sum().sum()), name


def test_a_function_passes():
    def lean_to_losers(past, holdings):
        wanted = 1 / past[-5:].prod(axis=0) + holdings
        return wanted / wanted.sum()

    rl.check_portfolio(lean_to_losers)


def test_a_favourite_column_fails():
    with pytest.raises(AssertionError, match="order of the columns"):
        rl.check_portfolio(lambda past, holdings: np.eye(len(holdings))[0])


def test_peeking_fails():
    def peek(past, holdings):
        ahead = np.lib.stride_tricks.as_strided(past, (len(past) + 1, past.shape[1]))[-1] + 1e-9
        return ahead / ahead.sum()

    with pytest.raises(AssertionError, match="later prices"):
        rl.check_portfolio(peek)


def test_memory_outside_the_state_fails():
    calls = itertools.count()

    def forgetful(past, holdings):
        wanted = past[-1] ** (next(calls) % 7)
        return wanted / wanted.sum()

    with pytest.raises(AssertionError):
        rl.check_portfolio(forgetful)


def test_the_slow_ledger_refuses_a_trade_without_a_price():
    prices = pd.DataFrame({"a": [1.0, 1.0], "b": [1.0, np.nan]})
    with pytest.raises(AssertionError, match="row 1 trades"):
        replay_in_shares(prices, pd.DataFrame({"a": [1.0, 0.5], "b": [0.0, 0.5]}), 0.0, 30)
