"""Correlation-driven learning."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless.algorithms.patterns import Patterns, back_matches, enlarged, measure, no_patterns
from regretless.algorithms.portfolios.base import Portfolio, Row, Universe, learn
from regretless.core.errors import number, whole
from regretless.core.state import Floats


class CORNState(NamedTuple):
    weights: Floats
    patterns: Patterns
    means: Floats  # Of the window that ends on each row.
    lengths: Floats  # Of that window, less its mean.
    rho: float


@dataclass(frozen=True)
class CORN(Portfolio):
    """Pattern matching: what did best after the windows that correlate with the latest.

    A window is its rows of relatives laid end to end, and is alike if its correlation with the latest is at
    least ρ. The weights maximise Σ ln(b·x) over the rows that followed such windows, and are even if there
    are none. A window in which all relatives are equal has correlation 0.

    Parameters:
        window: The rows in a window.
        rho: The least correlation, ρ.

    >>> import regretless as rl
    >>> result = rl.allocate([[10, 10], [20, 10]] * 10, rl.CORN(window=1))
    >>> result.weights.iloc[-1].round(3).tolist()
    [0.0, 1.0]

    Reference: Li, Hoi and Gopalkrishnan (2011), "CORN: correlation-driven nonparametric learning approach for
    portfolio selection".
    """

    name = "corn"
    source = "Li, Hoi and Gopalkrishnan (2011)"
    remembers = True

    window: int = 5
    rho: float = 0.1

    def __post_init__(self) -> None:
        whole("corn: window", self.window, 1, 1e6)
        number("corn: rho", self.rho, -1, 1)

    def start(self, universe: Universe) -> CORNState:
        patterns = no_patterns(int(self.window), universe.assets)
        return CORNState(universe.even(), patterns, np.zeros(0), np.zeros(0), float(self.rho))

    def enlarge(self, state: CORNState, rows: int) -> CORNState:
        means, lengths = (np.pad(known, (0, rows - len(known))) for known in (state.means, state.lengths))
        return state._replace(patterns=enlarged(state.patterns, rows), means=means, lengths=lengths)


@learn.register(CORNState, reorder=True)
def _learn(state: CORNState, row: Row) -> None:
    weights, patterns, means, lengths, rho = state
    past, window, now = row.past, len(patterns.pairs), row.number - 1
    measure(patterns.pairs, patterns.distances, past)
    if row.number < window:
        return
    cells = window * len(weights)
    mean = square = 0.0
    for t in range(row.number - window, row.number):
        for i in range(len(weights)):
            mean += past[t, i]
    mean /= cells
    for t in range(row.number - window, row.number):
        for i in range(len(weights)):
            square += (past[t, i] - mean) * (past[t, i] - mean)
    means[now], lengths[now] = mean, math.sqrt(square) if square > 1e-24 * cells * mean * mean else 0.0
    count = 0
    for t in range(window, row.number):
        shift, length = means[t - 1] - mean, lengths[t - 1]
        # The law of cosines, for the two centred windows. The margin keeps rounding from deciding a tie.
        product = (square + length * length + cells * shift * shift - patterns.distances[t]) / 2
        scale = length * lengths[now]
        patterns.matches[count] = t
        count += product >= (rho - 1e-10) * scale if scale > 0 else rho <= 0
    back_matches(patterns, count, past, weights)
