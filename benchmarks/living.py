"""Going live: a learner's row beside one of cvxportfolio, and stored books, young and old."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import regretless as rl
from benchmarks.harness import Case, peer_time, random_prices

LIMITS = {"max_vol": 1000, "max_trade": 50, "fee": 0.0005}
ROWS, PEER_ROWS = 2000, 200

# One optimisation a row under a risk limit and a trade limit, with its forecasts and covariance ready made.
CVXPORTFOLIO = """
    import cvxportfolio as cvx

    days = pd.bdate_range("2020-01-01", periods=len(prices) - 1, tz="UTC")
    returns = pd.DataFrame(prices[1:] / prices[:-1] - 1, days).add_prefix("A")
    data = cvx.UserProvidedMarketData(
        returns=returns.assign(cash=0.0), cash_key="cash", min_history=pd.Timedelta(0)
    )
    limits = [cvx.FullCovariance(returns.cov()) <= 1e-4, cvx.TurnoverLimit(0.05)]
    policy = cvx.SinglePeriodOptimization(cvx.ReturnsForecast(returns.rolling(20, 1).mean().shift()), limits)

    def run(rows):
        cvx.MarketSimulator(market_data=data).backtest(policy, days[-rows - 1], days[-1])
"""


def cvxportfolio(prices):
    """Time a short run and a longer one, so that setting up does not count."""
    short, long = (
        peer_time(CVXPORTFOLIO, f"run({rows})", repeat=3, prices=prices[: 2 * PEER_ROWS])
        for rows in (10, 10 + PEER_ROWS)
    )
    return short and (long - short) * ROWS / PEER_ROWS


def signals(count):
    return [f"{('momentum', 'mean-reversion')[i % 2]}:window={10 + 5 * i}" for i in range(count)]


def feed(learner, *columns):
    for row in zip(*columns, strict=True):
        learner.step(*row)


def learners():
    for assets, count in [(2, 3), (10, 10), (100, 10), (10, 100)]:
        prices, size = random_prices(ROWS, assets).to_numpy(), f"{assets} assets, {count} strategies"
        targets = np.random.default_rng(0).normal(0, 10, (ROWS, count, assets)).cumsum(axis=0)
        peer = "cvxportfolio", partial(cvxportfolio, prices)
        for follower in ("blend", "pewr") if assets == count else ("blend",):
            start = partial(rl.FollowLearner, assets, follower=follower, **LIMITS)
            given, built_in = start(dict.fromkeys(range(count))), start(signals(count))
            yield Case(
                f"learner, {follower}, {size}, given", partial(feed, given, prices, targets), ROWS, *peer
            )
            yield Case(f"learner, {follower}, {size}, built in", partial(feed, built_in, prices), ROWS, *peer)
    prices = random_prices(ROWS, 10).to_numpy()
    for algo in ("eg", "olmar", "up"):
        yield Case(
            f"learner, {algo}, 10 assets", lambda algo=algo: feed(rl.AllocateLearner(10, algo), prices), ROWS
        )


def step(book, row, times):
    time = next(times)
    book.step(row.rename(time) if row.ndim == 1 else row.set_axis([time]), accept=True)


def step_back(book, row, times):
    """`undo` replays the journal, as the first step after an upgrade does."""
    step(book, row, times)
    book.undo()


def books(folder):
    path, file = folder / "book", folder / "prices.csv"
    runs = {
        "follow": lambda prices, **save: rl.follow(prices, signals(10), **LIMITS, **save),
        "olmar": lambda prices, **save: rl.allocate(prices, "olmar", **save),
        "up, a pair": lambda prices, **save: rl.allocate(prices, "up", **save),
        "forecast": lambda prices, **save: rl.forecast(prices, target="A0", **save),
    }
    for (name, run), rows in itertools.product(runs.items(), (1_000, 100_000, 1_000_000)):
        prices = random_prices(rows, 2 if "pair" in name else 10, volatility=0.001)

        def save(run=run, prices=prices):
            path.unlink(missing_ok=True)
            run(prices, save=path)

        yield Case(f"{name}, run and save {rows:,} rows", save, rows)
        save()
        book, times = rl.Book.open(path), iter(pd.date_range(prices.index[-1], periods=1000, freq="min")[1:])
        row = prices[-1:] if name == "forecast" else prices.iloc[-1]
        yield Case(f"{name}, a step after {rows:,} rows", partial(step, book, row, times), 1)
        yield Case(
            f"{name}, a step and its undo after {rows:,} rows", partial(step_back, book, row, times), 1
        )
        if name == "follow":
            row.rename(next(times)).to_frame().T.to_csv(file)
            yield Case(
                f"command, a step with a seen row after {rows:,} rows", ["step", path, file, "--accept"], 1
            )


def features(folder):
    """A daily job at a volatility target, which gives three seen rows with each new one."""
    for assets in (10, 3000):
        prices = random_prices(800, assets, freq="B")
        weights, volume, caps = prices / prices.sum(axis=1).to_numpy()[:, None], 1e4 * prices, 1e3 * prices
        job = {"capital": 1e7, "target_vol": 0.1, "fee": 0.0005, "units": "weights"}
        for name, (options, tables) in {
            "targets": ({}, {}),
            "holdings": ({}, {}),
            "fills": ({}, {}),
            "orders": ({}, {}),
            "volume": ({"max_participation": 0.01}, {"volume": volume}),
            "a dated limit": ({}, {"max_value": caps}),
        }.items():
            path, past = folder / f"{name} {assets}", {key: table[:300] for key, table in tables.items()}
            rl.follow(
                prices[:300], {"own": weights[:300], "trend": "momentum"}, save=path, **job, **options, **past
            )
            days = daily_job(rl.Book.open(path), name, prices, weights, tables)
            yield Case(f"a step with {name}, {assets:,} assets", partial(next, days), 1)


def daily_job(book, name, prices, weights, tables):
    given = {"orders": book.path.with_suffix(".baskets")} if name == "orders" else {}
    for t in range(301, len(prices)):
        given |= {key: table[t - 1 : t] for key, table in tables.items()}
        done = book.step(prices[t - 4 : t], {"own": weights[t - 1 : t]}, **given)
        if name == "holdings":
            given["holdings"] = done.positions
        elif name == "fills":
            traded = {"asset": [*done.orders], "quantity": [*done.orders.values()]}
            given["fills"] = pd.DataFrame(
                {"time": done.time, **traded, "price": prices.iloc[t - 1].to_numpy()}
            )
        yield


def cases():
    yield from learners()
    with tempfile.TemporaryDirectory() as folder:
        yield from books(Path(folder))
        yield from features(Path(folder))
