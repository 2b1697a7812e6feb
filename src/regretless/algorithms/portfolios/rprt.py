"""Reweighted price relative tracking: OLMAR-2 with a smoothing factor of its own for each asset.

The forecast is φ ← γ + (1 − γ)·φ/x, with γ = θx/(θx + φ), starting from φ = x. Each asset's part of the
step toward earning ε is scaled by its moving average over its price.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import centre, move, slide
from regretless.algorithms.vectors import capped, dot, ring
from regretless.core.errors import number, positive, whole
from regretless.core.state import Floats


class RPRTState(NamedTuple):
    weights: Floats
    prices: Floats
    average: Floats
    forecast: Floats
    direction: Floats
    theta: float
    eps: float


@dataclass(frozen=True)
class RPRT(Portfolio):
    """Reweighted price relative tracking: reversion to an average that adapts to each asset."""

    name = "rprt"
    source = "Lai, Yang, Fang and Wu (2018)"

    window: int = 5
    eps: float = 50.0
    theta: float = 0.8

    def __post_init__(self) -> None:
        whole("rprt: window", self.window, 2)
        number("rprt: eps", self.eps, 0, 1e6)
        positive("rprt: theta", self.theta)

    def start(self, universe: Universe) -> RPRTState:
        prices = ring(int(self.window), universe.assets, 1.0)
        average, forecast, direction = (np.zeros(universe.assets) for _ in range(3))
        return RPRTState(
            universe.even(), prices, average, forecast, direction, float(self.theta), float(self.eps)
        )


@learn.register(RPRTState)
def _learn(state: RPRTState, row: Row) -> None:
    weights, prices, average, forecast, direction, theta, eps = state
    slide(prices, row.number, row.relatives, average)
    for i in range(len(weights)):
        carried = capped(forecast[i] / row.relatives[i]) if row.number > 1 else 1.0
        direction[i] = forecast[i] = (theta + carried * carried) / (theta + carried)
    shortfall = eps - dot(weights, forecast)
    spread = centre(direction)
    if shortfall > 0 and spread > 0:
        for i in range(len(weights)):
            direction[i] *= average[i]
        move(weights, shortfall / spread, direction)
