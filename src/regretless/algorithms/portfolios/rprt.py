"""Reweighted price relative tracking."""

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
    """Reweighted price relative tracking: reversion to an average that adapts to each asset.

    The forecast starts at 1, and after relatives x becomes φ ← γ + (1 − γ)·φ/x, with γ = θx/(θx + φ). The
    step is OLMAR's, toward b·φ ≥ ε, with each asset's part scaled by its moving average over its price. As in
    the authors' code, that scale is the last relative until a window has passed.

    Parameters:
        window: The prices in the moving average.
        eps: The growth ε that the step aims for. Far above 1, it stakes all on the best forecast.
        theta: The mixing parameter θ. A larger one forgets sooner.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.RPRT())
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Lai, Yang, Fang and Wu (2018), "Reweighted price relative tracking system for automatic
    portfolio optimization".
    """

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
        average, forecast, direction = (np.ones(universe.assets) for _ in range(3))
        return RPRTState(
            universe.even(), prices, average, forecast, direction, float(self.theta), float(self.eps)
        )


@learn.register(RPRTState)
def _learn(state: RPRTState, row: Row) -> None:
    weights, prices, average, forecast, direction, theta, eps = state
    slide(prices, row.number, row.relatives, average)
    for i in range(len(weights)):
        carried = capped(forecast[i] / row.relatives[i])
        direction[i] = forecast[i] = (theta + carried * carried) / (theta + carried)
    shortfall = eps - dot(weights, forecast)
    spread = centre(direction)
    if shortfall > 0 and spread > 0:
        for i in range(len(weights)):
            direction[i] *= average[i] if row.number > len(prices) else capped(row.relatives[i])
        move(weights, shortfall / spread, direction)
