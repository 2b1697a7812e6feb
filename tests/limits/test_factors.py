import numpy as np
import pandas as pd
import pytest

import regretless as rl
from regretless.limits import covariance as forms
from tests.markets import constant, market, wandering


def industries(rows, assets, count, seed=0, size=0.5):
    """Return prices with a market factor and one for each industry, and the assets' industries."""
    rng = np.random.default_rng(seed)
    members = np.eye(count)[np.arange(assets) % count]
    returns = rng.normal(size=(rows, 1)) * rng.normal(1, 0.3, assets)
    returns += size * rng.normal(size=(rows, count)) @ members.T
    returns += 1.5 * rng.normal(size=(rows, assets)) * np.exp(rng.normal(0, 0.3, assets))
    prices = pd.DataFrame(
        100 * np.cumprod(1 + 0.01 * returns, axis=0), columns=[f"A{j}" for j in range(assets)]
    )
    return prices, pd.DataFrame(members, prices.columns, [f"industry {k}" for k in range(count)])


def realised(prices, values, **options):
    strategies = {name: 1e9 * value / prices for name, value in values.items()}
    return rl.follow(prices, strategies, max_vol=1.0, **options).pnl.diff()[251:].std()


def test_each_operation_agrees_with_the_full_matrix():
    rng = np.random.default_rng(0)
    factors, position, product = rng.uniform(0.1, 1, (7, 9)), rng.normal(size=9), np.ones(9)
    matrix = factors[:6].T @ factors[:6] + np.diag(factors[6] ** 2)
    scale = np.where(np.arange(9) == 2, 0.25, 1)
    for covariance in (factors, matrix.copy()):
        forms.multiply(covariance, position, product)
        assert product == pytest.approx(matrix @ position)
        assert forms.variance(covariance, position) == pytest.approx(position @ matrix @ position)
        assert forms.own_variance(covariance, 5) == pytest.approx(matrix[5, 5])
        assert 0 < forms.least_variance(covariance) <= np.linalg.eigvalsh(matrix)[0] * (1 + 1e-9)
        forms.split_shares(covariance, 2, 4.0)
        assert forms.as_matrix(covariance) == pytest.approx(matrix * np.outer(scale, scale))


def test_a_wide_book_trades_after_250_rows_and_realises_its_risk():
    prices, members = industries(900, 1000, 40)
    past = np.log(prices).diff(20).fillna(0)
    values = {
        "long": np.ones(1000),
        "random": np.random.default_rng(1).normal(size=1000),
        "two industries": (members["industry 0"] - members["industry 1"]).to_numpy(),
        "momentum": past.sub(past.mean(axis=1), axis=0),
    }
    assert realised(prices, values)[[*values]].between(0.75, 1.15).all()
    held = rl.follow(prices[:252], "hold", max_vol=1.0).positions
    assert held.any(axis=1).to_numpy().argmax() == 250


def test_the_user_s_factors_give_each_asset_s_regression_on_them(tmp_path):
    prices, members = industries(300, 200, 10)
    moves, weights = prices.pct_change().to_numpy()[1:], 0.5 ** (np.arange(299)[::-1] / 125)
    sample = (moves.T * weights) @ moves / (weights.sum() - 1)
    across = sample @ members.to_numpy()
    wanted = across @ np.linalg.solve(members.to_numpy().T @ across, across.T)
    added = 10 / (11 + 2 * weights.sum()) * np.maximum(np.diag(sample), (moves**2).mean(axis=0))
    np.fill_diagonal(wanted, np.diag(sample) + added)
    file = tmp_path / "loadings.csv"
    members[::-1].rename_axis("ticker").assign(again=3 * members["industry 0"]).replace(0, np.nan).to_csv(
        file
    )
    for loadings in (members, members.T, members.to_numpy(), file):
        covariance = rl.follow(prices, "hold", max_vol=1.0, loadings=loadings, factors=0).covariance
        np.testing.assert_allclose(
            covariance / np.outer(prices.iloc[-1], prices.iloc[-1]), wanted, atol=1e-12
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loadings": pd.DataFrame({"size": [1, 2]}, ["A0", "A1"])}, "lacks an asset.*A2"),
        ({"loadings": np.ones((2, 1))}, "a row for each of 3 assets"),
        ({"loadings": np.zeros((3, 1))}, "not all 0"),
        ({"factors": 1, "covariance": np.eye(3)}, "used in full"),
    ],
)
def test_bad_factors_are_refused(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.follow(market(), "hold", max_vol=1.0, **options)


def test_late_listings_stale_prices_and_bad_ticks_among_many_assets():
    clean, _ = industries(700, 200, 5)
    prices = clean.copy()
    prices.iloc[:300, :50], prices.iloc[:300, 50:60] = np.nan, prices.iloc[300, 50:60]
    prices.iloc[600] /= 100
    prices.iloc[650, 70] *= 100
    position = np.random.default_rng(0).normal(size=(20, 200)) + np.linspace(0, 1, 20)[:, None]
    ours, normal = (rl.follow(table, "hold", max_vol=1.0).covariance for table in (prices, clean))
    ratios = np.sqrt(np.diag(position @ ours @ position.T) / np.diag(position @ normal @ position.T))
    assert np.abs(ratios - 1).max() < 0.1


def test_a_stored_book_goes_on_as_the_backtest_does(tmp_path):
    prices = market(80, 130)
    prices.iloc[69, 3] /= 100  # The book is saved while the tick is in doubt.
    strategies, options = ["hold", "momentum:window=5"], {"max_vol": 50.0, "max_trade": 30.0, "warmup": 40}
    options["loadings"] = np.arange(130) % 2
    rl.follow(prices[:70], strategies, save=tmp_path / "wide.book", **options)
    backtest = rl.follow(prices, strategies, **options).positions
    for stop in (71, 80):
        step = rl.Book.open(tmp_path / "wide.book").step(prices[:stop], accept=True)
        assert step.positions == dict(backtest.iloc[stop - 1])


@pytest.mark.parametrize(
    "limits", [{"max_trade": 400}, {"max_trade": 400, "max_trade_value": 35e3, "max_asset_trade": 30}]
)
def test_a_wide_book_far_outside_gets_back_no_slower_than_by_selling_everything_alike(limits):
    prices, _ = industries(400, 400, 5)
    holdings = 10 * np.random.default_rng(0).integers(-200, 200, 400)
    strategies = wandering(prices, 1) | {"stay": constant(prices, holdings)}
    result = rl.follow(prices, strategies, holdings=holdings, max_vol=5e3, **limits)
    used, trades = result.activity["risk_used"][250:].to_numpy(), result.trades[250:]
    spans = np.linalg.norm(holdings), np.linalg.norm(holdings * prices.iloc[250]), np.abs(holdings).max()
    rows = max(span / limit for span, limit in zip(spans, limits.values(), strict=False))
    assert used[0] > 5 and 10 < (used <= 1).argmax() < rows
    assert np.linalg.norm(trades, axis=1).max() <= 400 * (1 + 1e-9)
    assert trades.abs().max(axis=None) <= limits.get("max_asset_trade", 400) * (1 + 1e-9)


def test_a_large_full_matrix_is_checked_against_pnl_too():
    """Risk that keeps rising outruns the estimate, which weighs 60 rows."""
    moves = np.random.default_rng(0).normal(size=(900, 60)) * np.geomspace(1e-6, 1e-2, 900)[:, None]
    prices = pd.DataFrame(100 * np.cumprod(1 + moves, axis=0))
    checked, few = (realised(prices.iloc[:, :n], {"long": np.ones(n)}, warmup=120)["long"] for n in (60, 50))
    assert checked < 1.1 and few > 1.3
