"""Legal strategies, fixed in advance, that a follower loses to for ever if it heads straight for its goal."""

import numpy as np
import pandas as pd

ASSETS = ["A", "B", "C"]
START, RUN = 70, 60  # Rows of warm-up, and of running away.


def orbit(rows, limits=("max_trade",), lots=False, idlers=0):
    """One strategy runs away and wins once. Then it circles at full speed, and buys where the price is low.

    A pursuer that trails it by some angle buys at the wrong time. Returns prices, strategies and options.
    """
    rng, speed = np.random.default_rng(0), 10.0
    angles = np.arange(rows) * speed / 300
    heading = np.column_stack([np.cos(angles), np.sin(angles)])
    prices = np.full((START + RUN + rows, 3), 100.0)
    prices[:START] += rng.normal(size=(START, 3))
    prices[START + RUN - 3 :, 0] += 1e-3
    prices[START + RUN - 2 :, 0] += 30
    prices[START + RUN :, :2] += 8 * heading @ [[0, -1], [1, 0]] - heading
    moves = np.zeros_like(prices)
    moves[START : START + RUN, 0], moves[START + RUN :, :2] = 1, heading
    if lots:  # The nearest of the twelve moves in whole shares that are exactly at the limit.
        whole = np.array([(x, y) for x in range(-10, 11) for y in range(-10, 11) if x * x + y * y == 100])
        moves[START + RUN :, :2] = whole[(heading @ whole.T).argmax(axis=1)] / speed
    moving = moves[START:]
    paces = {
        "max_trade": np.linalg.norm(moving, axis=1),
        "max_trade_value": np.linalg.norm(moving * prices[START:], axis=1) / 100,
        "max_asset_trade": np.abs(moving).max(axis=1) * 1.2,
    }
    paces["max_participation"] = paces["max_asset_trade"]
    moving *= speed / np.max([paces[name] for name in limits], axis=0)[:, None]
    path = pd.DataFrame(moves.cumsum(axis=0), columns=ASSETS)
    prices = pd.DataFrame(prices, columns=ASSETS)
    strategies = {"orbit": path.round() if lots else path, "flat": "flat"}
    strategies |= {f"idle{i}": prices * 0 + 300 * rng.normal(size=3) * [0.2, 1, 0] for i in range(idlers)}
    levels = {"max_trade": speed, "max_trade_value": 100 * speed, "max_asset_trade": speed / 1.2}
    options = {name: levels.get(name, 0.01) for name in limits} | {"max_vol": 1e6}
    if "max_participation" in limits:
        options["volume"] = prices * 0 + 100 * speed / 1.2
    return prices, strategies, options | ({"lot": 1} if lots else {})


def fractions(rows, signs=(1, 1, 1)):
    """Each strategy holds one lot of an asset of its own, and all earn alike. An even mixture is under half a lot."""
    t, signs = np.arange(rows)[:, None], np.array(signs)
    wobble = 0.2 * np.sin(t + 2 * np.arange(3)) + np.random.default_rng(0).normal(0, 0.1, (rows, 1))
    prices = pd.DataFrame(100 + 0.02 * np.where(signs > 0, t, rows - t) + wobble, columns=ASSETS)
    strategies = {name: pd.DataFrame({name: float(sign)}, prices.index) for name, sign in zip(ASSETS, signs)}
    return prices, strategies, {"max_vol": 1e3, "max_trade": 5, "lot": 1, "fee": 1e-4}
