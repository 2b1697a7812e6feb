"""Online moving average reversion: forecast that each price returns to its mean over `window` rows.

The weights make the least move that would earn ε on that forecast, and are projected. As in the authors'
toolbox, they stay even for two periods, and the forecast is the last relative until a window has passed.
"""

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
    """Online moving average reversion: buy what is furthest below its moving average."""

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
