"""Online moving average reversion."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import chase, slide
from regretless.algorithms.vectors import copy, ring
from regretless.core.errors import number, whole
from regretless.core.state import Floats


class OLMARState(NamedTuple):
    weights: Floats
    prices: Floats
    forecast: Floats
    eps: float


@dataclass(frozen=True)
class OLMAR(Portfolio):
    """Online moving average reversion: buy what is furthest below its moving average.

    The forecast x̃ is each asset's mean price over the window, divided by its latest. The weights make the
    least move after which b·x̃ ≥ ε, and are projected onto the simplex. As in the authors' toolbox, they stay
    even for two periods, and the forecast is the last relative until a window has passed.

    Parameters:
        window: The prices in the average.
        eps: The growth ε that the step aims for. Far above 1, it stakes all on the best forecast.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.OLMAR(window=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Li and Hoi (2012), "On-line portfolio selection with moving average reversion".
    """

    name = "olmar"
    source = "Li and Hoi (2012)"

    window: int = 5
    eps: float = 10.0

    def __post_init__(self) -> None:
        whole("olmar: window", self.window, 2)
        number("olmar: eps", self.eps, 0, 1e6)

    def start(self, universe: Universe) -> OLMARState:
        prices = ring(int(self.window), universe.assets, 1.0)
        return OLMARState(universe.even(), prices, np.zeros(universe.assets), float(self.eps))


@learn.register(OLMARState)
def _learn(state: OLMARState, row: Row) -> None:
    weights, prices, forecast, eps = state
    slide(prices, row.number, row.relatives, forecast)
    if row.number <= len(prices):
        copy(row.relatives, forecast)
    if row.number > 1:
        chase(weights, forecast, eps)
