import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regretless as rl
from regretless.algorithms.margin import Margin, margin_growth
from regretless.checks.ledger import replay_in_shares
from tests.markets import market


def run(columns, algo, **options):
    return rl.allocate(pd.DataFrame(columns, dtype=float), algo, kind="prices", **options)


def wealth(result):
    return np.exp(result.log_wealth).tolist()


@pytest.mark.parametrize("algo", ["up", "olmar", "eg", "bah", "bcrp", "best-stock"])
def test_it_is_the_algorithm_on_cover_s_longer_list(algo):
    x = (market(200, 2, volatility=0.03).pct_change()[1:] + 1).to_numpy()
    longer = rl.allocate(np.hstack([x, 3 * x - 2 * 1.001]), algo, kind="relatives")
    result = rl.allocate(x, algo, kind="relatives", leverage=3, rate=0.001)
    copies = longer.weights.to_numpy()
    assert result.weights.to_numpy() == pytest.approx(copies[:, :2] + 3 * copies[:, 2:], abs=1e-6)
    assert result.log_wealth.to_numpy() == pytest.approx(longer.log_wealth.to_numpy(), abs=1e-6)
    assert (result.regret, result.bound) == (
        pytest.approx(longer.regret, abs=1e-6),
        pytest.approx(longer.bound),
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.integers(1, 4),
    st.floats(0, 0.5),
    st.floats(0, 0.1),
    st.booleans(),
    st.booleans(),
)
def test_the_ledger_equals_one_in_shares(seed, assets, holes, fee, cash, short):
    rng = np.random.default_rng(seed)
    prices = pd.DataFrame(rng.lognormal(3, 0.15, (25, assets)))
    prices.iloc[1:-1] = prices.iloc[1:-1].mask(rng.random((23, assets)) < holes)

    def erratic(past, holdings):
        return rng.dirichlet(np.full(len(holdings), 0.1))

    result = rl.allocate(prices, erratic, fee, cash, delist_after=3, leverage=2.5, short=short, rate=0.01)
    alive = np.isfinite(result.log_wealth.to_numpy())
    earned = replay_in_shares(prices, result.weights, fee, 3, 0.01)
    assert result.log_wealth.to_numpy() == pytest.approx(earned, abs=1e-9)
    assert not cash or result.weights[alive].sum(axis=1).to_numpy() == pytest.approx(1)
    assert short or result.weights[prices.columns].min(axis=None) >= 0


def test_fees_are_on_the_net_trade():
    # Even weights in an asset and its short copy are no position at all.
    assert wealth(run({"a": [1, 2, 1]}, lambda *_: [0.5, 0.5], short=True, fee=0.01)) == [1, 1, 1]
    assert wealth(run({"a": [1, 1]}, "crp:weights=a=2", leverage=2, fee=0.01)) == pytest.approx(
        [1 / 1.02] * 2
    )


@pytest.mark.parametrize("algo", ["bah", "crp"])
@pytest.mark.parametrize("options", [{}, {"cash": True}, {"leverage": 2, "rate": 0.05}])
def test_even_weights_sell_nothing_short(algo, options):
    prices = market(50, 3)
    prices.iloc[:10, 0] = np.nan
    allowed, plain = (rl.allocate(prices, algo, 0.001, short=short, **options) for short in (True, False))
    pd.testing.assert_frame_equal(allowed.weights, plain.weights)


def test_the_leverage_holds_after_the_fee_while_an_asset_has_no_price():
    prices = {"a": [1, np.nan, 1], "b": [1, 0.8, 1]}
    result = run(prices, "crp:weights=a=1+b=1", leverage=2, fee=0.02)
    assert result.weights.sum(axis=1).tolist() == pytest.approx([2, 2, 2], abs=1e-12)


def test_interest_is_for_a_year_where_there_are_dates():
    prices = pd.DataFrame({"a": 5.0}, pd.to_datetime(["2020-01-01", "2020-01-04", "2020-07-01"]))
    result = rl.allocate(prices, "crp:weights=a=2", leverage=2, rate=0.06)
    owed = 1.06 ** (np.array([0, 3, 179]) / 365.25) - 1
    assert wealth(result) == pytest.approx(np.cumprod(1 - owed), rel=1e-12)
    learner = rl.AllocateLearner(["a"], "crp:weights=a=2", leverage=2, rate=0.06)
    for time in prices.index:
        learner.step([5], time)
    assert learner.log_wealth == pytest.approx(result.log_wealth.iloc[-1], rel=1e-12)


def test_a_short_pays_borrow_on_its_net_value():
    still = {"a": [5, 5, 5], "b": [7, 7, 7]}
    result = run(still, "crp:weights=a=0.5+b=-0.5", short=True, borrow=0.1)
    assert wealth(result) == pytest.approx([1, 0.95, 0.95**2])
    assert "Short sales paid 10" in str(result.summary()["notes"])
    # An asset and its short copy cancel, so the account pays less than its copies, and no bound is proved.
    assert wealth(run(still, lambda *_: [0.25] * 4, short=True, borrow=0.1)) == [1, 1, 1]
    assert run(still, "eg", short=True, borrow=0.1).bound is None
    dated = pd.DataFrame(still, pd.to_datetime(["2020-01-01", "2020-01-04", "2020-07-01"]))
    owed = 1.1 ** (np.array([0, 3, 179]) / 365.25) - 1
    result = rl.allocate(dated, "crp:weights=b=-1", short=True, borrow=0.1)
    assert wealth(result) == pytest.approx(np.cumprod(1 - owed), rel=1e-12)


def test_an_algorithm_sees_what_a_short_costs():
    falling = {"a": 100 * 0.99 ** np.arange(9)}
    free, dear = (run(falling, "best-so-far", cash=True, short=True, borrow=cost) for cost in (0, 0.02))
    assert (free.weights["a"].iloc[-1], dear.weights["a"].iloc[-1]) == (-1, 0)


def test_the_account_bears_the_debt_of_a_copy_that_is_wiped_out():
    result = run({"a": [10, 4, 8]}, "crp", leverage=2)
    assert wealth(result) == pytest.approx([1, 0.1, 0.25])
    assert run({"a": [10, 4, 8]}, "up", leverage=2).bound is None


@pytest.mark.parametrize(
    ("prices", "weight"), [([10, 4, 8, 20], 2), ([10, 16, 5, 1], -2), ([10, 5, 9, 9], 2)]
)
def test_ruin_is_final_and_is_said(prices, weight):
    result = run({"a": prices}, rl.CRP({"a": weight}), leverage=2, short=True, fee=0.001)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert (summary["wealth"], summary["drawdown"], result.ruin) == (0, 1, 1)
    assert result.weights["a"].tolist() == pytest.approx([weight, 0, 0, 0])
    assert summary["notes"][0] in str(result)
    assert "lost all its wealth on row 1" in summary["notes"][0]
    assert all(chart.draw() for chart in result.report().charts.values())


def test_a_rate_that_changes_nothing_is_said():
    assert "Cash earns no interest" in run({"a": [4, 5]}, "crp", cash=True, rate=0.05).summary()["notes"][0]


def test_a_short_gains_from_a_bankruptcy():
    result = run({"a": [4, 0, 0], "b": [1, 1, 1]}, "crp:weights=a=-1", short=True, zero="bankrupt")
    assert wealth(result) == pytest.approx([1, 2, 2])


@pytest.mark.parametrize(
    ("fee", "crash", "borrow"), [(0, 1, 0), (0, 0.3, 0), (0.003, 1, 0), (0.003, 2.5, 0), (0, 1, 0.001)]
)
def test_no_constant_exposures_beat_the_best(fee, crash, borrow):
    terms, rates = (
        {"leverage": 3, "short": True, "rate": 0.0005, "borrow": borrow},
        np.tile([0.0005, borrow], (299, 1)),
    )
    prices = market(300, 2, volatility=0.03).reset_index(drop=True)
    prices *= np.exp(np.outer(prices.index, [0.006, -0.002]))
    prices.iloc[150:, int(crash > 1)] *= crash
    best = rl.allocate(prices, "bcrp", fee, **terms)
    x = (prices.pct_change()[1:] + 1).to_numpy()
    grid = [w for w in itertools.product(np.linspace(-3, 3, 41), repeat=2) if np.abs(w).sum() <= 3]
    top = max(grid, key=lambda w: margin_growth(x, rates, np.array(w), fee)[0])
    rival = rl.allocate(prices, rl.CRP(top), fee, **terms)
    assert 0 <= rival.regret + 1e-9 < 0.05
    assert best.regret == pytest.approx(0, abs=1e-9)
    planned = margin_growth(x, rates, np.array(top), fee)[0]
    assert rival.log_wealth.iloc[-1] == pytest.approx(planned, abs=1e-8)


@pytest.mark.parametrize(("cash", "leverage"), [*itertools.product([False, True], [1.0, 2.5])])
def test_any_exposures_within_the_leverage_can_be_given(cash, leverage):
    margin, rng = Margin(3, cash, leverage, True, 0.0), np.random.default_rng(0)
    for wanted in rng.dirichlet(np.ones(4), 50)[:, :3] * rng.choice([-leverage, leverage], (50, 3)):
        weights = margin.spread(wanted)
        assert (weights.min() >= 0, weights.sum()) == (True, pytest.approx(1))
        assert margin.net(weights) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"leverage": 0.5}, "leverage must be at least 1"),
        ({"leverage": 2, "rate": 6}, "0.06 is 6%"),
        ({"leverage": 2, "rate": -0.1}, "rate must be at least 0"),
        ({"leverage": 10, "fee": 0.1}, "takes all the wealth"),
        ({"leverage": 2, "borrow": 0.1}, "needs short"),
        ({"leverge": 2}, "Did you mean 'leverage'"),
        ({"leverage": 2, "algo": "crp:weights=a=3"}, "above the leverage"),
        ({"leverage": 2, "algo": "crp:weights=a=-1"}, "without the option short"),
        ({"leverage": 2, "algo": "crp:weights=a=0.5"}, "cash option"),
        ({"leverage": 2, "cash": True, "algo": "crp:weights=a=2+cash=1"}, "must sum to 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.allocate(pd.DataFrame({"a": [10, 20]}), **options)
    with pytest.raises(rl.InputError, match=message):
        rl.AllocateLearner(["a"], **options)
