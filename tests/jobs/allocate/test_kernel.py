import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regretless as rl
from regretless.checks.ledger import replay_in_shares

NAN = np.nan


def run(columns, algo="crp", **options):
    return rl.allocate(pd.DataFrame(columns, dtype=float), algo, kind="prices", **options)


def wealth(result):
    return np.exp(result.log_wealth).tolist()


def test_the_first_trade_and_a_full_switch_pay_exactly():
    still = {"a": [5, 5, 5], "b": [7, 7, 7]}
    assert wealth(run(still, "bah", fee=0.01)) == pytest.approx([1 / 1.01] * 3, rel=1e-14)
    switched = wealth(run(still, lambda past, holdings: np.eye(2)[len(past) - 1], fee=0.01))
    assert switched[2] / switched[1] == pytest.approx(0.99 / 1.01, rel=1e-14)


def test_cash_costs_nothing_to_trade():
    result = run({"a": [5, 5]}, "crp", fee=0.01, cash=True)
    assert list(result.weights.columns) == ["a", "cash"]
    assert wealth(result) == pytest.approx([1 / 1.005] * 2, rel=1e-14)


def test_an_asset_without_a_price_keeps_its_value_and_its_move_is_booked_later():
    result = run({"a": [1, 2, 2], "b": [1, NAN, 3]})
    assert result.weights["b"].tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 2])
    assert wealth(result) == pytest.approx([1, 1.5, 2.5])


def test_an_asset_lists_late_is_settled_free_of_fees_and_lists_again():
    result = run({"a": [1] * 7, "b": [NAN, 4, 4, NAN, NAN, NAN, 9]}, delist_after=2)
    assert result.weights["b"].tolist() == [0, 0.5, 0.5, 0.5, 0, 0, 0.5]
    assert wealth(result) == pytest.approx([1] * 7)
    assert result.summary()["missing"] == {"prices": 4, "late_listings": 1, "delistings": 1}
    charged = wealth(run({"a": [1] * 3, "b": [4, NAN, NAN]}, fee=0.01, delist_after=2))
    assert charged[2] / charged[1] == pytest.approx(0.5 + 0.5 / 1.01)


def test_dated_prices_are_settled_by_the_calendar():
    prices = pd.DataFrame(
        {"a": 10.0, "b": [10] + [NAN] * 6}, pd.date_range("2024-01-01", periods=7, freq="7D")
    )
    assert rl.allocate(prices, "bah").weights["b"].tolist() == [0.5] * 5 + [0, 0]


def test_given_weights_keep_their_proportions_while_an_asset_is_unlisted():
    result = run({"a": [1, 1], "b": [NAN, 1], "c": [1, 1]}, rl.CRP({"a": 0.6, "b": 0.4}))
    assert result.weights.to_numpy().tolist() == [[1, 0, 0], [0.6, 0.4, 0]]


def test_money_lies_idle_while_nothing_is_listed():
    result = run({"a": [1, 2, NAN, NAN, NAN], "b": [NAN, NAN, NAN, 5, 10]}, delist_after=1)
    assert wealth(result) == pytest.approx([1, 2, 2, 2, 4])


def test_a_bankruptcy_loses_what_was_held():
    assert wealth(run({"a": [1, 1, 1], "b": [1, 0, 1]}, zero="bankrupt")) == [1, 0.5, 0.5]
    assert wealth(run({"a": [1, 1, 1], "b": [1, 0, 1]}, zero="missing")) == [1, 1, 1]


def test_ruin_is_a_wealth_of_zero_and_no_nan():
    result = run({"a": [1, 1, 1, 2], "b": [1, 2, 0, 0]}, "bah:weights=b=1", zero="bankrupt")
    summary = result.summary()
    assert (summary["wealth"], summary["log_wealth"], summary["drawdown"]) == (0, None, 1)
    assert result.weights.notna().all(axis=None)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 5), st.floats(0, 0.7), st.floats(0, 0.3), st.booleans())
def test_the_ledger_equals_one_in_shares(seed, assets, holes, fee, cash):
    rng = np.random.default_rng(seed)
    prices = pd.DataFrame(rng.lognormal(3, 0.5, (25, assets)))
    prices.iloc[1:-1] = prices.iloc[1:-1].mask(rng.random((23, assets)) < holes)

    def erratic(past, holdings):
        return rng.dirichlet(np.full(len(holdings), 0.05))

    result = rl.allocate(prices, erratic, fee, cash, delist_after=3)
    earned = replay_in_shares(prices, result.weights, fee, 3)
    assert result.log_wealth.to_numpy() == pytest.approx(earned, abs=1e-11)


@pytest.mark.parametrize("algo", ["up", "bcrp"])
def test_wealth_past_the_range_of_a_float(algo):
    result = rl.allocate(np.tile([[2], [0.5]], (15_000, 1)), algo, cash=True, kind="relatives")
    summary = result.summary()
    assert summary["wealth"] is None
    assert summary["log_wealth"] + summary["regret"] == pytest.approx(15_000 * math.log(9 / 8))
    assert list(summary["next_weights"].values()) == pytest.approx([0.5, 0.5], abs=1e-6)
    assert np.isfinite(result.weights).all(axis=None)
