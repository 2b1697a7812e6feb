"""`follow` and `play`, beside a fused loop, the slow transcription and cvxportfolio."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import regretless as rl
from benchmarks import fused
from benchmarks.harness import Case, best_time, peer_time, random_prices
from tests import transcription

CVXPORTFOLIO = """
    import cvxportfolio as cvx
    index = pd.bdate_range("2000-01-03", periods=len(returns), tz="UTC")
    table = pd.DataFrame(returns, index).rename(columns=str)
{risk}
    data = cvx.UserProvidedMarketData(table.assign(cash=0.0), cash_key="cash", min_history=pd.Timedelta(0))
    limits = [risk <= 1e-4, cvx.LeverageLimit(2), cvx.TurnoverLimit(0.05)]
    policy = cvx.SinglePeriodOptimization(cvx.ReturnsForecast(table.shift().fillna(0)), limits)
    simulator = cvx.MarketSimulator(market_data=data)
"""

FULL = "    risk = cvx.FullCovariance(table.cov())"
LEARNT_FACTORS = "    risk = cvx.FactorModelCovariance(num_factors=20)"  # On each row, as ours are.
GIVEN_FACTORS = """
    _, sizes, rows = np.linalg.svd(returns, full_matrices=False)
    loadings = pd.DataFrame(sizes[:20, None] * rows[:20] / len(returns) ** 0.5, columns=table.columns)
    risk = cvx.FactorModelCovariance(F=loadings, d=(table**2).mean() - (loadings**2).sum())
"""
PEER_ROWS = {FULL: 250, LEARNT_FACTORS: 3, GIVEN_FACTORS: 30}  # As many as it can do in seconds.


def cvxportfolio_row(assets, rows, risk):
    """Return the seconds that cvxportfolio takes for a row under variance, leverage and turnover limits."""
    returns = random_prices(303, assets).pct_change().dropna().to_numpy()
    statements = (f"simulator.backtest(policy, start_time=index[{-n}])" for n in (2, rows + 2))
    setup, repeat = CVXPORTFOLIO.format(risk=risk), 2 if assets < 1000 else 1
    start, whole = (peer_time(setup, each, repeat, returns=returns) for each in statements)
    return whole and (whole - start) / rows  # Less what it spends once, on compiling the problem.


def pressing(prices, count, size):
    """Targets that wander around `size` shares, and so press on the limits."""
    rng = np.random.default_rng(1)
    walks = (
        lfilter([0.2 * size], [1, -0.98], rng.standard_normal(prices.shape), axis=0) for _ in range(count)
    )
    return {f"s{i}": pd.DataFrame(walk, prices.index, prices.columns) for i, walk in enumerate(walks)}


def following(prices, strategies, **terms):
    return lambda: rl.follow(prices, strategies, **terms).trades


def transcribed(prices, strategies, rows=300):
    targets = np.stack([table[:rows] for table in strategies.values()], axis=1)
    arguments = "blend", prices.to_numpy()[:rows], targets, 1e-7 * np.eye(prices.shape[1]), 1.0, 3.0
    return best_time(lambda: transcription.follow(*arguments), budget=0.5) * len(prices) / rows


def fixed_risk():
    limits = {"max_vol": 1, "max_trade": 3, "risk": "fixed"}
    for rows, assets, count in [
        (1000, 2, 2),
        (10**5, 2, 2),
        (10**6, 2, 2),
        (10**5, 2, 20),
        (5000, 50, 10),
        (5000, 50, 100),
    ]:
        prices = random_prices(rows, assets, volatility=3e-4)
        strategies = pressing(prices, count, 20)
        name = f"fixed risk, {rows:,} rows, {assets} assets, {count} strategies"
        run = following(prices, strategies, **limits)
        yield Case(name, run, rows, "slow transcription", lambda p=prices, s=strategies: transcribed(p, s))
        for follower in ("blend", "pewr") if rows == 10**6 else ():
            run = following(prices, strategies, follower=follower, **limits)
            yield Case(
                f"{name}, {follower}", run, rows, "fused loop", lambda: fused.seconds_per_row() * 10**6
            )


def desk():
    for rows, assets, count, more in [
        (5000, 2, 8, {}),
        (50_000, 2, 8, {}),
        (5000, 36, 8, {}),
        (5000, 36, 8, {"lot": 10, "max_position": 2000, "max_asset_trade": 100, "delay": 1}),
        (2500, 300, 20, {}),
        (2500, 3000, 20, {}),
        (2500, 3000, 1, {}),
    ]:
        prices = random_prices(rows, assets, volatility=0.01 * (5000 / rows) ** 0.5, freq="h")
        limits = {
            "max_vol": 1e4 * prices.pct_change().std().mean() * 100,
            "max_gross": 2e6,
            "max_trade_value": 5e4,
        }
        run = following(prices, pressing(prices, count, 3e4 / assets**0.5), fee=1e-4, **limits, **more)
        name = (
            f"rolling risk, {rows:,} rows, {assets} assets, {count} strategies"
            + ", lots and delay" * bool(more)
        )

        models = (
            {"": FULL}
            if assets < 100
            else {", learning factors": LEARNT_FACTORS, ", given factors": GIVEN_FACTORS}
        )
        for label, risk in models.items():

            def peer(assets=assets, rows=rows, risk=risk):
                row = cvxportfolio_row(assets, PEER_ROWS[risk], risk)
                return row and row * rows

            yield Case(name, run, rows, f"cvxportfolio{label}", peer)


def mandate():
    """Weights on a capital at a volatility target, which is `combine`'s job, beside `blend` at the same."""
    for rows, assets, count in [(2500, 6, 4), (5000, 36, 12), (5000, 36, 100)]:
        prices = random_prices(rows, assets, freq="B")
        strategies = pressing(prices, count, 1 / assets)
        job = {"units": "weights", "capital": 1e7, "target_vol": 0.1, "fee": 1e-4}
        blend = following(prices, strategies, follower="blend", **job)
        name = f"combine, {rows:,} rows, {assets} assets, {count} strategies"
        yield Case(name, following(prices, strategies, **job), rows, "blend", lambda b=blend: best_time(b))


def far_outside():
    """Three trade limits and holdings at many times the risk limit, beside the same rows from flat."""
    for rows, assets in [(5000, 3), (2000, 36), (160, 500), (160, 3000)]:
        prices = random_prices(rows, assets, volatility=0.003, freq="D")
        strategies = pressing(prices, 5, 100)
        limits = {
            "max_vol": 100 * assets**0.5,
            "max_trade": 5 * assets**0.5,
            "max_trade_value": 480 * assets**0.5,
        }
        limits |= {"max_asset_trade": 8, "warmup": 20}
        holdings = np.random.default_rng(2).normal(0, 20 * rows, assets)
        usual = following(prices, strategies, **limits)
        run = following(prices, strategies, holdings=holdings, **limits)
        yield Case(
            f"far outside the limits, {assets:,} assets", run, rows, "from flat", lambda u=usual: best_time(u)
        )


def game():
    for rounds, experts in [(1000, 2), (10_000, 2), (1000, 20)]:
        turns = np.arange(rounds + 1)[:, None] * np.linspace(-0.05, 0.05, experts)
        paths = np.stack([np.sin(turns), np.cos(turns)], axis=-1)

        def payoff(t, state, action):
            return state[t % 2]

        def calls(paths=paths):
            return best_time(lambda: [payoff(1, state, state) for row in paths for state in row], budget=0.3)

        name = f"play, {rounds:,} rounds, {experts} experts"
        yield Case(
            name,
            lambda p=paths: rl.play(p, payoff, rl.Ball(1, 2), 0.1),
            rounds,
            "the payoff calls alone",
            calls,
        )


def command():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1000, 10**5, 10**6):
            file = Path(folder, "prices.csv")
            random_prices(rows, 2, volatility=3e-4).round(4).to_csv(file)
            run = ["follow", file, "--strategy=momentum", "--strategy=hold", "--max-vol=1", "--max-trade=3"]
            yield Case(f"command, {rows:,} rows", run, rows)
        yield Case(f"command, {rows:,} rows, with --out", [*run, "--out", Path(folder, "out")], rows)


def cases():
    for area in (fixed_risk, desk, mandate, far_outside, game, command):
        yield from area()
