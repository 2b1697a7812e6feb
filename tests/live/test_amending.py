"""Adding and retiring assets and strategies."""

import numpy as np
import pytest

import regretless as rl
from tests.live.markets import LIMITS, SAVED, assert_same, follow, history, market, targets, vector


def with_late_listing(prices):
    return prices.assign(D=market(seed=9)["A"][SAVED:])


def test_an_added_asset_is_one_that_lists_late(prices, path):
    mine, wider = targets(prices), with_late_listing(prices)
    follow(prices[:SAVED], mine, save=path, max_position=20)
    book = rl.Book.open(path)
    assert book.add(asset="D", fee=0.002) == ["After 2024-02-09, the asset D was added."]
    book.step(wider.fillna(50.0))  # Its prices from before it was added are not used.
    fees = dict.fromkeys("ABC", 0.001) | {"D": 0.002}
    live, batch = history(book), follow(wider, mine, max_position=20, fee=fees)
    assert live.positions["D"].any()
    assert_same(live.positions, batch.positions, 1e-9)
    assert_same(live.pnl, batch.pnl, 1e-9)


@pytest.mark.parametrize("algo", ["up", "olmar"])
def test_a_portfolio_keeps_its_account_and_its_learning_when_an_asset_is_added(prices, path, algo):
    wider, saved = with_late_listing(prices), rl.allocate(prices[:SAVED], algo, cash=True, save=path)
    book = rl.Book.open(path)
    book.add(asset="D")
    book.step(wider)
    live = history(book)
    assert_same(live.weights[:SAVED].drop(columns="D"), saved.weights)
    assert_same(live.log_wealth[:SAVED], saved.log_wealth)
    assert_same(live.weights[SAVED:], rl.allocate(wider, algo, cash=True).weights[SAVED:])


@pytest.mark.parametrize("adds", [True, False])
def test_changing_strategies_keeps_the_account_and_the_learning(prices, path, adds):
    mine, loose = targets(prices), {"max_trade": 1e6}
    before, after = (None, mine) if adds else (mine, None)
    saved = follow(prices[:SAVED], before, save=path, **loose)
    book = rl.Book.open(path)
    book.add(strategy={"mine": mine}, credit=True) if adds else book.retire(strategy="mine")
    assert book.status().positions == dict(saved.positions.iloc[-1])
    book.step(prices)
    live, batch = history(book), follow(prices, after, **loose)
    assert_same(live.pnl["book"][:SAVED], saved.pnl["book"])
    assert_same(live.positions[:SAVED], saved.positions)
    assert_same(live.pnl.drop(columns="book"), batch.pnl.drop(columns="book"))
    assert_same(live.positions[SAVED:], batch.positions[SAVED:], 1e-9)
    summary = live.summary()
    assert summary["selection_regret"] <= summary["selection_bound"]
    assert live.report().plot("leaders").data


def test_a_replay_repeats_dividends_splits_and_holdings(prices, path):
    follow(prices[:SAVED], targets(prices), save=path)
    book = rl.Book.open(path)
    book.step(prices[:35] * [0.99, 0.5, 1], split="B=2", holdings={"C": 3})
    book.retire(asset="C")
    book.step(prices * [0.99, 0.5, 1])
    before = history(book)
    book.add(strategy="flat")
    assert_same(history(book).pnl.drop(columns="flat"), before.pnl)
    assert_same(history(book).trades, before.trades)


def test_a_retired_asset_is_sold_within_the_limits_and_then_needs_no_prices(prices, path, refused):
    rl.follow(prices[:SAVED], {"mine": {"A": 2, "C": 10}}, save=path, **LIMITS | {"max_trade": 4})
    book = rl.Book.open(path)
    book.retire(asset="C")
    refused("no column for C", book.step, prices[["A", "B"]])
    sold = [book.step(prices.iloc[t]).orders["C"] for t in range(SAVED, SAVED + 4)]
    assert sold == pytest.approx([-4, -4, -2, 0])
    assert book.step(prices[["A", "B"]]).positions == pytest.approx({"A": 2, "B": 0, "C": 0})


def test_a_portfolio_sells_a_retired_asset_on_its_next_row(prices, path):
    rl.allocate(prices[:SAVED], "crp", save=path)
    book = rl.Book.open(path)
    book.retire(asset="B")
    step = book.step(prices[: SAVED + 1])
    assert_same(vector(step.weights), [0.5, 0, 0.5])
    assert step.orders["B"] == pytest.approx(-1 / 3, abs=0.02)
    assert np.isfinite(book.step(prices[["A", "C"]]).weights["A"])


def test_what_cannot_be_done_is_refused_with_the_reason(prices, path, refused):
    rl.follow(prices[:SAVED], ["hold"], save=path, **LIMITS | {"risk": "fixed"})
    book = rl.Book.open(path)
    refused("covariance was fixed", book.add, asset="D")
    refused("already has a", book.add, asset="a")
    refused("already has a strategy", book.add, strategy=["flat", "hold"])
    refused("sees the future", book.add, strategy="bcrp")
    refused("set capital", book.add, strategy="crp")
    refused("last strategy", book.retire, strategy="hold")
    refused("unknown strategy", book.retire, strategy="carry")
    refused("unknown asset", book.retire, asset="D")
    refused("either an asset or a strategy", book.retire)


def test_a_new_assets_terms_are_never_guessed(prices, path, refused):
    follow(prices[:SAVED], save=path, max_position={"A": 5})
    book = rl.Book.open(path)
    refused("differ in max_position", book.add, asset="D")
    refused("must be positive", book.add, asset="D", max_position=-1)
    refused("unknown term", book.add, asset="D", max_position=3, lot=1)
    book.add(asset="D", max_position=3)
    book.step(with_late_listing(prices))
    assert history(book).positions["D"].abs().max() == pytest.approx(3)
