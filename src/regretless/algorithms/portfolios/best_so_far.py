"""Hold the asset that has grown most so far, or over the last `window` rows. Ties share the weight."""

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
    """The best stock so far, or over a window."""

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
