"""OLMAR with an exponential moving average."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import chase
from regretless.algorithms.vectors import capped
from regretless.core.errors import number
from regretless.core.state import Floats


class OLMAR2State(NamedTuple):
    weights: Floats
    average: Floats  # Over the latest price.
    forecast: Floats
    alpha: float
    eps: float


@dataclass(frozen=True)
class OLMAR2(Portfolio):
    """Buy what is furthest below its exponential moving average.

    After relatives x, the forecast becomes x̃ ← α + (1 − α)·x̃/x. The weights make the least move after which
    b·x̃ ≥ ε, and are projected onto the simplex.

    Parameters:
        alpha: The weight α of the latest price in the average.
        eps: The growth ε that the step aims for. Far above 1, it stakes all on the best forecast.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.OLMAR2())
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Li, Hoi, Sahoo and Liu (2015), "Moving average reversion strategy for on-line portfolio
    selection".
    """

    name = "olmar2"
    source = "Li, Hoi, Sahoo and Liu (2015)"

    alpha: float = 0.5
    eps: float = 10.0

    def __post_init__(self) -> None:
        number("olmar2: alpha", self.alpha, 0, 1)
        number("olmar2: eps", self.eps, 0, 1e6)

    def start(self, universe: Universe) -> OLMAR2State:
        average, forecast = np.ones(universe.assets), np.zeros(universe.assets)
        return OLMAR2State(universe.even(), average, forecast, float(self.alpha), float(self.eps))


@learn.register(OLMAR2State)
def _learn(state: OLMAR2State, row: Row) -> None:
    weights, average, forecast, alpha, eps = state
    for i in range(len(weights)):
        forecast[i] = average[i] = capped(alpha + (1 - alpha) * average[i] / row.relatives[i])
    chase(weights, forecast, eps)
