"""Legal strategies, fixed in advance, that a follower loses to for ever if it heads straight for its goal."""

import functools
import math

import numpy as np
import pandas as pd

ASSETS = ["A", "B", "C"]
START, RUN = 70, 60  # Rows of warm-up, and of running away.
SPEED, RADIUS = 10.0, 300.0
WHOLE = [complex(x, y) for x in range(-10, 11) for y in range(-10, 11) if x * x + y * y == 100]


def full_move(limit, heading, price):
    """Return the move that gets furthest along a heading within a limit. Points of the plane are complex."""
    if limit == "lot":
        return max(WHOLE, key=lambda move: (move / heading).real)
    if limit == "max_trade":
        return SPEED * heading / abs(heading)
    if limit == "max_trade_value":
        money = complex(heading.real / price.real, heading.imag / price.imag)
        return 100 * SPEED * complex(money.real / price.real, money.imag / price.imag) / abs(money)
    return complex(math.copysign(SPEED, heading.real), math.copysign(SPEED, heading.imag))


@functools.cache
def orbit(rows, limit="max_asset_trade", idlers=0):
    """One strategy runs away and wins once. Then it circles at full speed, and buys where the price is low.

    A pursuer that trails it by some angle buys at the wrong time. Returns prices, strategies and options.
    """
    rng = np.random.default_rng(0)
    prices = [complex(*each) for each in rng.normal(100, 1, (START, 2))] + [100 + 100j] * (RUN - 3)
    prices += [100.001 + 100j, 130 + 100j, 130 + 100j]
    path = [0j] * START + [SPEED * min(t + 1, RUN - 3) + 0j for t in range(RUN)]
    centre, swing = path[-1] + RADIUS * 1j, 5 - 5j if limit == "max_trade_value" else 0
    for t in range(rows):
        out = (path[-1] - centre) / abs(path[-1] - centre)
        prices.append(130 + 100j + (8 - 1j) * out + swing * (-1) ** t)
        heading = out * (1j - 3 * (abs(path[-1] - centre) / RADIUS - 1))
        path.append(path[-1] + full_move(limit, heading, prices[-1]))
    prices, path = (pd.DataFrame({"A": np.real(each), "B": np.imag(each)}) for each in (prices, path))
    prices["C"] = 100 + rng.normal(size=len(prices))
    strategies = {"flat": "flat", "orbit": path}
    strategies |= {f"idle{i}": prices * 0 + rng.normal(size=3) * [50, 300, 0] for i in range(idlers)}
    options = {
        "lot": {"lot": 1, "max_trade": SPEED},
        "max_trade_value": {limit: 100 * SPEED},
        "max_participation": {limit: 0.01, "volume": prices * 0 + 100 * SPEED},
        "several": {"max_asset_trade": SPEED, "max_trade": 1.42 * SPEED, "max_trade_value": 180 * SPEED},
    }.get(limit, {limit: SPEED})
    return prices, strategies, options


def fractions(rows, signs=(1, 1, 1)):
    """Each strategy holds one lot of an asset of its own, and all earn alike. An even mixture is under half a lot."""
    t, signs = np.arange(rows)[:, None], np.array(signs)
    wobble = 0.2 * np.sin(t + 2 * np.arange(3)) + np.random.default_rng(0).normal(0, 0.1, (rows, 1))
    prices = pd.DataFrame(100 + 0.02 * np.where(signs > 0, t, rows - t) + wobble, columns=ASSETS)
    strategies = {
        name: pd.DataFrame({name: float(sign)}, prices.index)
        for name, sign in zip(ASSETS, signs, strict=True)
    }
    return prices, strategies, {"max_vol": 1e3, "max_trade": 5, "lot": 1, "fee": 1e-4}
