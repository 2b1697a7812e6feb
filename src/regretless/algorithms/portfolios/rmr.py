"""Robust median reversion.

The median is a blend of the rows, so its search needs only the distances between them, and its steps cost
nothing per asset.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.algorithms.reversion import chase, slide
from regretless.algorithms.vectors import HUGE, capped, normalise, ring
from regretless.core.compiled import jitable
from regretless.core.errors import number, whole
from regretless.core.state import Floats


class RMRState(NamedTuple):
    weights: Floats
    prices: Floats  # Over the latest.
    levels: Floats  # The latest, rebased, in a unit that makes them sum to 1.
    squares: Floats  # Squared distances between the rows.
    blend: Floats
    scratch: Floats
    forecast: Floats
    eps: float


@dataclass(frozen=True)
class RMR(Portfolio):
    """Robust median reversion: buy what is furthest below a median that outliers hardly move.

    It is `OLMAR` with the window's mean price replaced by its L1 median: the point with the least summed
    Euclidean distance to the window's rows of prices. As in the OLPS toolbox, the prices are rebased to 1
    after the first period, and the forecast is the last relative until a window has passed.

    Parameters:
        window: The rows of prices in the median.
        eps: The growth ε that the step aims for. Far above 1, it stakes all on the best forecast.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [11, 10], [12, 10], [9, 10]], rl.RMR(window=2))
    >>> result.weights.iloc[-1].round(3).tolist()
    [1.0, 0.0]

    Reference: Huang, Zhou, Li, Hoi and Zhou (2013), "Robust median reversion strategy for on-line portfolio
    selection".
    """

    name = "rmr"
    source = "Huang, Zhou, Li, Hoi and Zhou (2013)"

    window: int = 5
    eps: float = 5.0

    def __post_init__(self) -> None:
        whole("rmr: window", self.window, 2)
        number("rmr: eps", self.eps, 0, 1e6)

    def start(self, universe: Universe) -> RMRState:
        window = int(self.window)
        return RMRState(
            weights=universe.even(),
            prices=ring(window, universe.assets, 1.0),
            levels=universe.even(),
            squares=ring(window, window, 0.0),
            blend=np.zeros(window),
            scratch=np.zeros(window),
            forecast=np.zeros(universe.assets),
            eps=float(self.eps),
        )


@learn.register(RMRState, reorder=True)
def _learn(state: RMRState, row: Row) -> None:
    weights, prices, levels, squares, blend, scratch, forecast, eps = state
    slide(prices, row.number, row.relatives, forecast)
    if row.number > 1:
        for i in range(len(levels)):
            levels[i] = levels[i] * capped(row.relatives[i]) + 1 / HUGE
        normalise(levels)
    ready = row.number > len(prices)
    for i in range(len(levels)):
        forecast[i] = 0.0 if ready else row.relatives[i]
    if ready:
        for j in range(len(prices)):
            for k in range(j):
                total = 0.0
                for i in range(len(levels)):
                    gap = levels[i] * (prices[j, i] - prices[k, i])
                    total += gap * gap
                squares[j, k] = squares[k, j] = total
        if not _median_on_a_row(squares, blend, scratch):
            _median_between_rows(squares, blend, scratch)
        for k in range(len(prices)):
            for i in range(len(levels)):
                forecast[i] += blend[k] * prices[k, i]
    chase(weights, forecast, eps)


@jitable(inline=False)
def _median_on_a_row(squares: Floats, blend: Floats, inverses: Floats) -> bool:
    """Try the most central row. It is the median if its copies outweigh the pull of the others."""
    central, least = 0, math.inf
    for j in range(len(blend)):
        total = 0.0
        for k in range(len(blend)):
            total += math.sqrt(squares[j, k])
        if total < least:
            central, least = j, total
    copies, pull = 0, 0.0
    for j in range(len(blend)):
        blend[j] = j == central
        copies += squares[central, j] == 0
        inverses[j] = 1 / math.sqrt(squares[central, j]) if squares[central, j] > 0 else 0.0
    for j in range(len(blend)):
        for k in range(len(blend)):
            pull += (
                (squares[central, j] + squares[central, k] - squares[j, k]) * inverses[j] * inverses[k] / 2
            )
    return pull < copies * copies - 1e-9


@jitable(inline=False)
def _median_between_rows(squares: Floats, blend: Floats, scratch: Floats) -> None:
    """Weiszfeld's iteration: weight each row by the inverse of its distance from the blend so far."""
    for j in range(len(blend)):
        blend[j] = 1 / len(blend)
    for _ in range(2000):
        variance = total = change = 0.0
        for j in range(len(blend)):
            mean_square = 0.0
            for k in range(len(blend)):
                mean_square += squares[j, k] * blend[k]
            scratch[j] = mean_square
            variance += blend[j] * mean_square / 2
        for j in range(len(blend)):
            scratch[j] = 1 / math.sqrt(max(scratch[j] - variance, 1e-14 * variance + 1e-300))
            total += scratch[j]
        for j in range(len(blend)):
            change += abs(scratch[j] / total - blend[j])
            blend[j] = scratch[j] / total
        if change < 1e-11:
            break
