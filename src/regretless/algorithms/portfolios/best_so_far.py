"""The best stock so far."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.vectors import normalise, ring
from regretless.core.errors import whole
from regretless.core.state import Floats

TIE = 1e-11  # In log growth: more than rounding, and less than any tick.


class BestSoFarState(NamedTuple):
    weights: Floats
    totals: Floats
    recent: Floats  # A ring of log relatives; empty if there is no window.


@dataclass(frozen=True)
class BestSoFar(Portfolio):
    """The best stock so far, or over a window.

    All the weight goes to the asset with the largest Σ ln x. Ties share it.

    Parameters:
        window: How many recent rows count. By default, all.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.BestSoFar())
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.0, 1.0]
    """

    name = "best-so-far"

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            whole("best-so-far: window", self.window, 1)

    def start(self, universe: Universe) -> BestSoFarState:
        recent = ring(int(self.window or 0), universe.assets, 0.0)
        return BestSoFarState(universe.even(), np.zeros(universe.assets), recent)


@learn.register(BestSoFarState)
def _learn(state: BestSoFarState, row: Row) -> None:
    weights, totals, recent = state
    best, oldest = -math.inf, row.number % max(len(recent), 1)
    for i in range(len(weights)):
        gain = math.log(row.relatives[i])
        totals[i] += gain
        if len(recent):
            totals[i] -= recent[oldest, i]
            recent[oldest, i] = gain
        best = max(best, totals[i])
    for i in range(len(weights)):
        weights[i] = totals[i] >= best - TIE
    normalise(weights)
